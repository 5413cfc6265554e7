"""Each file of fixtures/ goes through every door that fits it. An expected call without an id must get a new one."""

import json
import re
from pathlib import Path

import pytest

from litellm_glm import DELTAS
from litellm_glm.testing import Body, Events
from tests.support.doors import PLAIN, STREAMED

FIXTURES = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted((Path(__file__).parents[2] / "fixtures").glob("*.json"))
}


def kinds(*, streamed):
    return [kind for kind, fixture in FIXTURES.items() if fixture["request"].get("stream", False) == streamed]


def served(reply):
    status = reply.get("status", 200)
    return Events(reply["events"], status) if "events" in reply else Body(reply["body"], status)


def replay(door, fixture):
    outcome = door.ask(
        *map(served, fixture["replies"]), settings=fixture.get("settings"), **{"tools": None, **fixture["request"]}
    )
    expected = fixture["expected"]
    assert door.host.request_count == len(fixture["replies"])
    if "error" in expected:
        assert expected["error"] in str(outcome.error)
        assert (outcome.tool_calls, outcome.finish) == ([], None)
        if not door.name.startswith("proxy"):  # a proxy's client gets only the error's text
            assert outcome.report.deltas == expected["deltas"]
        return
    for call in outcome.tool_calls:
        if re.fullmatch("call_[0-9a-f]{24}", call["id"]):
            del call["id"]
    assert {"message": outcome.message, "finish_reason": outcome.finish, "deltas": outcome.report.deltas} == expected


def test_each_delta_has_one_fixture_that_shows_it_alone():
    shown = {kind: fixture["expected"]["deltas"] for kind, fixture in FIXTURES.items()}
    assert shown == {delta.kind: [delta.kind] for delta in DELTAS} | {"end_token": ["markup_in_text", "end_token"]}


@pytest.mark.doors(*PLAIN)
@pytest.mark.parametrize("kind", kinds(streamed=False))
def test_plain(door, kind):
    replay(door, FIXTURES[kind])


@pytest.mark.doors(*STREAMED)
@pytest.mark.parametrize("kind", kinds(streamed=True))
def test_streamed(door, kind):
    replay(door, FIXTURES[kind])
