import asyncio
from pathlib import Path

import litellm
import pytest

from tests.plugin.ledger import FILE_VARIABLE, Ledger
from tests.plugin.routes import Gateway, group_config
from tests.support.peers import AnthropicPeer, OpenAIPeer
from tests.support.processes import proxy_process


@pytest.fixture(scope="package")
def running_peers():
    with OpenAIPeer() as gpt, AnthropicPeer() as claude:
        yield gpt, claude


@pytest.fixture
def peers(running_peers):
    yield running_peers
    for peer in running_peers:
        peer.reset()


@pytest.fixture(scope="package")
def ledger_file(tmp_path_factory):
    return tmp_path_factory.mktemp("ledger") / "entries"


@pytest.fixture
def ledger(ledger_file, run, monkeypatch):
    """What the loggers of this process and of `logging_proxy` hear of the requests that carry `ledger.mark`."""
    ledger = Ledger(ledger_file, pause=lambda seconds: run(asyncio.sleep(seconds)))
    for name in ("callbacks", "success_callback", "failure_callback", "input_callback"):
        monkeypatch.setattr(litellm, name, [each for each in getattr(litellm, name) if not isinstance(each, Ledger)])
    for name in ("_async_success_callback", "_async_failure_callback"):
        monkeypatch.setattr(litellm, name, [])
    litellm.callbacks.append(ledger)
    return ledger


@pytest.fixture(scope="package")
def logging_proxy(running_host, running_peers, ledger_file, tmp_path_factory):
    models, settings = group_config(running_host, *running_peers)
    config = {
        "model_list": models,
        "router_settings": settings,
        "litellm_settings": {"callbacks": ["tests.plugin.ledger.IN_PROXY"], "anthropic_sse_ping_interval_seconds": 1},
    }
    env = {FILE_VARIABLE: str(ledger_file), "PYTHONPATH": str(Path(__file__).parents[2])}
    with proxy_process(config, tmp_path_factory.mktemp("proxy"), env) as running:
        yield running


@pytest.fixture(scope="package")
def router(running_host, running_peers):
    models, settings = group_config(running_host, *running_peers)
    router = litellm.Router(models, **settings)
    yield router
    router.discard()


@pytest.fixture
def gateway(request, host, peers, run):
    """The proxy, unless a test asks for `router`, `sdk` or `sync`."""
    kind = getattr(request, "param", "proxy")
    fixture = {"proxy": "logging_proxy", "router": "router"}.get(kind)
    return Gateway(kind, host, run, fixture and request.getfixturevalue(fixture))
