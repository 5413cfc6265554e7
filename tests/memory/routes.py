"""A client that holds one conversation with a proxy, over any of its three APIs."""

import copy
import json

import httpx
import pytest

from tests.support.outcome import Outcome
from tests.support.processes import MASTER_KEY
from tests.support.samples import TOOLS

_FUNCTIONS = [tool["function"] for tool in TOOLS]


class Conversation:
    field = "messages"

    def __init__(self, proxy, *, key=MASTER_KEY, stream=False):
        self.proxy, self.key, self.stream = proxy, key, stream
        self.history = [{"role": "user", "content": "Fix the build."}]

    def ask(self, model, **extra):
        """Add the model's turn to the history, and after it a result for each call or a user's next message."""
        body = {"model": model, self.field: self.history, "stream": self.stream, **self.fields, **extra}
        headers = {"authorization": f"Bearer {self.key}"}
        response = httpx.post(self.proxy.url + self.path, json=body, headers=headers, timeout=60, trust_env=False)
        assert response.status_code == 200, response.text
        lines = response.text.splitlines()
        events = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
        assert not any(event.get("error") for event in events), response.text
        turn, results = self.read(events if self.stream else response.json())
        self.history = [*self.history, *turn, *(results or [{"role": "user", "content": "Go on."}])]
        return self

    def forgetful(self, **changes):
        """A copy that has kept nothing of the model's turns but their calls."""
        other = copy.copy(self)
        other.history = [kept for entry in self.history if (kept := self.calls_only(entry))]
        vars(other).update(changes)
        return other


class _Body(dict):
    def model_dump(self, **_):
        return json.loads(json.dumps(self), object_hook=lambda held: {k: v for k, v in held.items() if v is not None})


class Chat(Conversation):
    path, fields = "/v1/chat/completions", {"tools": TOOLS}

    def read(self, reply):
        if self.stream:
            outcome, blocks = Outcome(), []
            for event in reply:
                outcome.take(_Body(event))
                blocks += [b for choice in event["choices"] for b in choice["delta"].get("thinking_blocks") or ()]
            message = outcome.message
            if signature := "".join(block.get("signature") or "" for block in blocks):
                message["thinking_blocks"] = [
                    {"type": "thinking", "thinking": outcome.reasoning, "signature": signature}
                ]
        else:
            message = reply["choices"][0]["message"]
        calls = message.get("tool_calls") or ()
        return [message], [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]

    def calls_only(self, entry):
        return {"role": "assistant", "tool_calls": entry["tool_calls"]} if entry["role"] == "assistant" else entry


class Messages(Conversation):
    path = "/v1/messages"
    fields = {  # noqa: RUF012
        "max_tokens": 4000,
        "tools": [{"name": each["name"], "input_schema": each["parameters"]} for each in _FUNCTIONS],
    }

    def read(self, reply):
        blocks = _blocks(reply) if self.stream else reply["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": use["id"], "content": "ok"} for use in uses]
        return [{"role": "assistant", "content": blocks}], results and [{"role": "user", "content": results}]

    def calls_only(self, entry):
        if entry["role"] != "assistant":
            return entry
        return entry | {"content": [block for block in entry["content"] if block["type"] == "tool_use"]}


def _blocks(events):
    blocks = {}
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        for name in {"text", "thinking", "signature", "partial_json"} & event.get("delta", {}).keys():
            blocks[event["index"]][name] = blocks[event["index"]].get(name, "") + event["delta"][name]
    for block in blocks.values():
        if "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json") or "{}")
    return list(blocks.values())


class Responses(Conversation):
    path, field = "/v1/responses", "input"
    fields = {"tools": [{"type": "function", **each} for each in _FUNCTIONS]}  # noqa: RUF012

    def read(self, reply):
        items = _Body(reply[-1]["response"] if self.stream else reply).model_dump()["output"]
        calls = [item for item in items if item["type"] == "function_call"]
        return items, [{"type": "function_call_output", "call_id": call["call_id"], "output": "ok"} for call in calls]

    def calls_only(self, entry):
        return None if entry.get("type") == "reasoning" or entry.get("role") == "assistant" else entry


every_api = pytest.mark.parametrize("api", [Chat, Messages, Responses], ids=lambda api: api.__name__.lower())
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
