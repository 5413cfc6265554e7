import os
import socket

import pytest

from tests.agents.desk import Desk


@pytest.fixture
def desk(name, host, tmp_path):
    if "AGENTS_BIN" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("These tests run real agents, so they run only without a network: use `make test-agents`.")
    return Desk(name, host, tmp_path)
