import signal
from contextlib import closing

import pytest

from litellm_glm.core.servers import server_at
from tests.hosts.cases import ALL
from tests.hosts.relay import Relay
from tests.hosts.servers import INSTALLED, SERVERS
from tests.hosts.ways import WAYS, Way


def pytest_addoption(parser):
    parser.addoption("--save", action="store_true", help="save the exchanges that `make test` replays anew")


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    if not INSTALLED.exists():
        pytest.exit("The servers are not installed. Run `make test-hosts`.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no server outlives a run that is ended
    return lambda name, flags=None: SERVERS[name](tmp_path_factory.mktemp(name), flags)


@pytest.fixture(scope="session", params=ALL)
def server(request, start):
    with closing(start(request.param)) as server:
        server.start()
        yield server


@pytest.fixture
def relay(server):
    server_at.cache_clear()  # an earlier relay may have had this port
    with Relay(server) as relay:
        yield relay
        for ask, (status, content) in zip(relay.bodies, relay.replies, strict=False):
            print(ask, status, content.decode(errors="replace")[:20_000], sep="\n")  # shown if the test fails


@pytest.fixture(params=WAYS)
def glm(request, relay, run):
    return Way(request.param, relay, relay.server.model, run)
