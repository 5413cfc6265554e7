import asyncio

import litellm
import pytest
from hypothesis import HealthCheck, settings

import litellm_glm
from litellm_glm.testing import SimulatedHost
from tests.support.doors import DOORS, PROXY_MODELS, PROXY_SETTINGS, Door, deployment
from tests.support.processes import proxy_process
from tests.support.samples import KEY

settings.register_profile("ci", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("long", settings.get_profile("ci"), derandomize=False, max_examples=5000)
settings.load_profile("ci")

litellm.suppress_debug_info = True
litellm.telemetry = False
litellm_glm.register()


def pytest_configure(config):
    config.addinivalue_line("markers", "doors(*names): the doors that a test goes through, if not all")


def pytest_generate_tests(metafunc):
    if "door" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("doors")
        metafunc.parametrize("door", marker.args if marker else DOORS, indirect=True)


@pytest.fixture(scope="session")
def running_host():
    with SimulatedHost(key=KEY) as host:
        yield host


@pytest.fixture
def host(running_host):
    """The simulated Z.ai, with no script and nothing recorded."""
    yield running_host
    running_host.play("zai")
    running_host.reset()


@pytest.fixture(scope="session")
def run():
    """Runs a coroutine. All share one loop, as LiteLLM's clients and logging worker are bound to theirs."""
    loop = asyncio.new_event_loop()
    yield loop.run_until_complete
    for task in (tasks := asyncio.all_tasks(loop)):
        task.cancel()
    if tasks:
        loop.run_until_complete(asyncio.wait(tasks, timeout=5))
    loop.close()


@pytest.fixture(scope="session")
def proxy(running_host, tmp_path_factory):
    """A real proxy in front of `host`, without retries or fallbacks. It starts while the host plays Z.ai."""
    config = {
        "model_list": [deployment(running_host, model, each) for model in PROXY_MODELS for each in PROXY_SETTINGS],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
    }
    with proxy_process(config, tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture
def door(request, host, run):
    proxy = request.getfixturevalue("proxy") if request.param.startswith("proxy") else None
    return Door(request.param, host, run, proxy)
