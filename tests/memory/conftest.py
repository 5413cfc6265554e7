import pytest

from tests.support.doors import deployment
from tests.support.peers import AnthropicPeer, OpenAIPeer
from tests.support.processes import proxy_process

# Two keys, and two users who have no key of their own, as with JWTs.
AUTH = """
from litellm.proxy._types import UserAPIKeyAuth

async def check(request, api_key):
    return UserAPIKeyAuth(user_id=api_key) if api_key.startswith("user-") else UserAPIKeyAuth(api_key=api_key)
"""


@pytest.fixture(scope="package")
def running_peers():
    with OpenAIPeer() as openai, AnthropicPeer() as anthropic:
        yield {"openai": openai, "anthropic": anthropic}


def pytest_generate_tests(metafunc):
    chosen = any("peer" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "peer" in metafunc.fixturenames and not chosen:
        metafunc.parametrize("peer", ["openai", "anthropic"], indirect=True)


@pytest.fixture
def peer(request, running_peers):
    yield running_peers[request.param]
    running_peers[request.param].reset()


@pytest.fixture(scope="package")
def gateway(running_host, running_peers, tmp_path_factory):
    """A proxy with its own authentication. `a-then-b` is a, falling back to b."""
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "auth.py").write_text(AUTH)
    models, fallbacks = [deployment(running_host, name="glm")], []
    for name, peer in running_peers.items():
        models += [peer.deployment(name), peer.deployment(f"{name}-then-glm")]
        models.append(deployment(running_host, name=f"glm-then-{name}"))
        fallbacks += [{f"glm-then-{name}": [name]}, {f"{name}-then-glm": ["glm"]}]
    config = {
        "model_list": models,
        "router_settings": {"num_retries": 0, "disable_cooldowns": True, "fallbacks": fallbacks},
        "general_settings": {"custom_auth": "auth.check"},
    }
    with proxy_process(config, folder) as running:
        yield running
