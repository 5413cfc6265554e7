"""One tenant's turn never reaches another."""

import hashlib

import pytest

from litellm_glm.testing import Refusal, SimulatedHost, Turn
from tests.memory.routes import both_ways, every_api
from tests.memory.turns import forgotten, fresh_turn, replayed, whole
from tests.support.doors import SDK, Door
from tests.support.samples import MESSAGES

OWNER, STRANGER = "sk-owner-0123456789abcdef", "sk-stranger-0123456789abcdef"
OWNERS_HASH = hashlib.sha256(OWNER.encode()).hexdigest()
FORGED = {"user_api_key_hash": OWNERS_HASH, "user_api_key": OWNERS_HASH, "user_api_key_auth": {"api_key": OWNERS_HASH}}


@every_api
@both_ways
@pytest.mark.parametrize("owner, stranger", [(OWNER, STRANGER), ("user-1", "user-2")], ids=["keys", "users"])
def test_only_the_owner_gets_a_turn_back(gateway, host, api, stream, owner, stranger):
    host.script(turn := fresh_turn(), Turn("Done."))
    talk = api(gateway, key=owner, stream=stream).ask("glm")

    talk.forgetful(key=stranger).ask("glm")
    assert forgotten(host)
    talk.forgetful().ask("glm")
    assert replayed(host) == [whole(turn)]


@every_api
@pytest.mark.parametrize("fields", [["metadata"], ["litellm_metadata"], ["metadata", "litellm_metadata"]], ids="+".join)
@pytest.mark.parametrize("place", ["body", "fallbacks"])
def test_forged_metadata_gets_nothing(gateway, host, api, fields, place):
    host.script(turn := fresh_turn(), Turn("Done."))
    talk = api(gateway, key=OWNER).ask("glm")
    forged = dict.fromkeys(fields, FORGED)
    if place == "fallbacks":  # LiteLLM copies such an entry over the request after it has checked the metadata
        host.script(Refusal(1305), Turn("Done."))
        forged = {"fallbacks": [{"model": "glm-then-openai", **forged}]}

    talk.forgetful(key=STRANGER).ask("glm", **forged)
    assert forgotten(host)
    talk.forgetful().ask("glm")
    assert replayed(host) == [whole(turn)]


@every_api
def test_the_owners_own_metadata_and_end_user_change_nothing(gateway, host, api):
    host.script(turn := fresh_turn(), Turn("Done."))
    talk = api(gateway, key=OWNER).ask("glm")
    talk.forgetful().ask("glm", metadata={"user_id": "someone"}, litellm_metadata={"tags": ["a"]})

    assert replayed(host) == [whole(turn)]


@every_api
def test_a_turn_follows_its_owner_to_another_deployment(gateway, host, api):
    host.script(turn := fresh_turn(), Refusal(1305), Turn("Done."))
    api(gateway, key=OWNER).ask("glm").forgetful().ask("glm", fallbacks=["glm-then-openai"])

    assert (host.request_count, replayed(host)) == (3, [whole(turn)])


@every_api
def test_an_id_that_the_api_rewrites_is_still_known(gateway, host, api):
    host.script(turn := fresh_turn("functions.read_file:0"), Turn("Done."))
    api(gateway, key=OWNER).ask("glm").forgetful().ask("glm")

    assert replayed(host) == [whole(turn)]


@pytest.mark.doors(*SDK)
@pytest.mark.parametrize("difference", ["key", "address", "named user"])
def test_sdk_callers_are_told_apart(door, difference):
    with SimulatedHost() as own, SimulatedHost() as elsewhere:
        door.host = own
        first = door.ask(turn := fresh_turn())
        result = {"role": "tool", "tool_call_id": first.tool_calls[0]["id"], "content": "ok"}
        history = [*MESSAGES, {"role": "assistant", "tool_calls": first.tool_calls}, result]

        other = Door(door.name, elsewhere if difference == "address" else own, door.run)
        with pytest.MonkeyPatch.context() as patch:
            if difference == "key":
                patch.setattr("tests.support.doors.KEY", "another-key")
            metadata = {"user_api_key_user_id": "2"} if difference == "named user" else None
            assert other.ask(Turn("Done."), messages=history, metadata=metadata).report.memory_misses == 1
        assert forgotten(other.host)

        assert door.ask(Turn("Done."), messages=history).report.memory_hits == 1
        assert replayed(own) == [whole(turn)]
