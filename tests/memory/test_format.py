"""Stored records outlive an upgrade. The entries here are those that released versions wrote: never change them."""

import pytest

from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.memory.recall import Recall
from litellm_glm.memory.records import Record, mark_key
from litellm_glm.plugin.tenant import tenant_of

ASK = [{"role": "user", "content": "Fix the build."}]
CALLS = [
    {"id": id, "type": "function", "function": {"name": "read_file", "arguments": '{"path":  "é"}'}}
    for id in ("call_-7263702910662343394", "call_1")
]
MARK = "litellm_glm:v1:mark:c36095e179731604b3f3adc3f8bf81e1"
ENTRIES = {
    "litellm_glm:v1:turn:6eeed9679e42fde000add35e10ecfe62": (
        r'{"reasoning":"Read it.\n","text":"Let me look.","calls":{'
        r'"call_-7263702910662343394":["read_file","{\"path\":  \"é\"}"],"call_1":["read_file","{\"path\":  \"é\"}"]},'
        r'"shown":"litellm_glm:v1:mark:c36095e179731604b3f3adc3f8bf81e1"}'
    ).encode(),
    "litellm_glm:v1:turn:56771513ce0b0d9c3cef8a14059bae80": b"@litellm_glm:v1:turn:6eeed9679e42fde000add35e10ecfe62",
}


@pytest.mark.parametrize("calls", [CALLS, CALLS[::-1]], ids=["record", "pointer"])
def test_version_1_still_loads(calls):
    recall = Recall([*ASK, {"role": "assistant", "tool_calls": calls}], "tenant", "any address")
    while recall.wanted:
        recall.supply({key: ENTRIES[key] for key in recall.wanted if key in ENTRIES})

    turn = {"role": "assistant", "content": "Let me look.", "reasoning_content": "Read it.\n", "tool_calls": calls}
    assert recall.restored() == [*ASK, turn]


TURN_KEY = "litellm_glm:v1:turn:94edcb7b149f73466b46fc3b35a6326d"
WITH_ADDRESS = dict.fromkeys(ENTRIES, f"@{TURN_KEY}".encode()) | {
    TURN_KEY: next(iter(ENTRIES.values()))[:-1] + b',"address":"499add1bc1d44052f14c85d682a711dd"}'
}


def test_what_is_written():
    calls = {call["id"]: [*call["function"].values()] for call in CALLS}
    record = Record("Read it.\n", "Let me look.", calls, mark_key("Read it.\n"))
    entries = Recall(ASK, "tenant", "http://127.0.0.1:1/v1").entries_for(record, CALLS)
    assert ({key: bytes(stored) for key, stored in entries.items()}, record.shown) == (WITH_ADDRESS, MARK)


class Auth:
    api_key, team_id = "hash", "team"


def test_tenants_keep_their_names():
    endpoint = find_endpoint("generic", "http://127.0.0.1:1/v1", "key", {}.get)
    assert tenant_of({}, endpoint) == "f98faef384ce8b7adc0fcce6caeba29c"
    assert tenant_of({"metadata": {"user_api_key_auth": Auth}}, endpoint) == "83f9fe1baf55df231241750a85fe8c6c"
