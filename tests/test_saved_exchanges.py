"""What the real servers sent, played again. `make test-hosts` runs the servers themselves."""

import pytest

from litellm_glm.core.servers import server_at
from tests.hosts.cases import CASES
from tests.hosts.saving import SAVED_CASES, Replay
from tests.hosts.servers import SERVERS
from tests.hosts.ways import Way


@pytest.mark.parametrize("way", ["unnamed-sync", "unnamed-async-stream"])
@pytest.mark.parametrize("name", SAVED_CASES)
@pytest.mark.parametrize("server", SERVERS.values(), ids=SERVERS)
def test_the_caller_gets_what_the_model_wrote(run, server, name, way):
    server_at.cache_clear()
    with Replay(server.name, name) as replay:
        outcome = Way(way, replay, server.model, run).ask(**CASES[name].fields(server.tokens_of))
    CASES[name].check(outcome)
    assert replay.request_count == 1
