"""The caller gets what the model wrote, or a named error."""

import pytest

from tests.hosts.cases import CASES
from tests.hosts.saving import SAVED_CASES, save
from tests.hosts.ways import Way


@pytest.fixture(scope="module", params=CASES)  # the scope runs a script's ways in a row, so that it is loaded once
def case(request, server):
    return CASES[request.param]


def test_turn(case, glm, server):
    if server.name == "ollama" and "response_format" in case.request:
        pytest.skip("it starts the model again after the reasoning, and these weights would repeat that")
    case.check(glm.ask(*case.scripts, **case.fields(server.tokens_of)))


@pytest.mark.parametrize("name", SAVED_CASES)
def test_what_is_saved_takes_one_ask(server, relay, run, name, pytestconfig):
    case = CASES[name]
    case.check(Way("named-sync", relay, server.model, run).ask(*case.scripts, **case.fields(server.tokens_of)))
    assert relay.request_count == 1
    if pytestconfig.getoption("save"):
        save(relay, name)
