"""What a strict client of each API is left with. Reading a stream checks that it is one well-formed response."""

import json
from dataclasses import dataclass, field

from openai.types.responses import ResponseReasoningItem

from tests.support.outcome import Outcome

_STOP_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}
_INCOMPLETE = {"max_output_tokens": "length", "content_filter": "content_filter"}


@dataclass
class Answer:
    text: str = ""
    reasoning: list = field(default_factory=list)  # one entry for each block or item
    calls: list = field(default_factory=list)  # id, name and parsed arguments
    finish: str | None = None  # in the words of chat completions; None if the response never finished
    tokens: tuple | None = None  # input, cached input, output
    output: list = field(default_factory=list)  # to be sent back
    error: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: str = ""  # as a proxy sent it
    stop_sequence: str | None = None


class _Dumped(dict):
    def model_dump(self, **_):
        return self


def read_chat(bodies):
    outcome, error = Outcome(), None
    for body in bodies:
        if "error" in body:
            error = body["error"]["message"]
        else:
            outcome.take(_Dumped(json.loads(json.dumps(body), object_hook=_without_nulls)))
    calls = [(call["id"], *parsed) for call, parsed in zip(outcome.tool_calls, outcome.calls, strict=True)]
    answer = Answer(outcome.content or "", [outcome.reasoning] * bool(outcome.reasoning), calls, outcome.finish)
    if usage := outcome.usage:
        cached = usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
        answer.tokens = (usage["prompt_tokens"], cached, usage["completion_tokens"])
    answer.error = error
    return answer


def _without_nulls(fields):
    return {name: value for name, value in fields.items() if value is not None}


def read_messages(bodies):
    message = bodies[0] if bodies[0]["type"] == "message" else _assembled_message(bodies)
    blocks, usage = message["content"], message["usage"]
    cached = usage.get("cache_read_input_tokens") or 0
    return Answer(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning=[block["thinking"] for block in blocks if block["type"] == "thinking"],
        calls=[(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
        finish=_STOP_REASONS.get(message.get("stop_reason")),
        tokens=(usage["input_tokens"] + cached, cached, usage["output_tokens"]),
        output=blocks,
        error=message.get("error"),
        stop_sequence=message.get("stop_sequence"),
    )


def _assembled_message(events):
    start, *events = (event for event in events if event["type"] != "ping")
    message, block = start["message"], None
    for event in events:
        kind = event["type"]
        if kind == "content_block_start":
            assert block is None and event["index"] == len(message["content"])
            message["content"].append(block := event["content_block"])
        elif kind == "content_block_delta":
            assert event["index"] == len(message["content"]) - 1
            for name in event["delta"].keys() - {"type"}:
                block[name] = block.get(name, "") + event["delta"][name]
        elif kind == "content_block_stop":
            assert event["index"] == len(message["content"]) - 1
            if arguments := block.pop("partial_json", None):
                block["input"] = json.loads(arguments)
            block = None
        elif kind == "message_delta":
            assert block is None
            message |= event["delta"] | {"usage": message["usage"] | event["usage"]}
        elif kind == "error":
            message["error"] = event["error"]["message"]
        else:
            assert kind == "message_stop" and event is events[-1]
    return message


def read_responses(bodies):
    response = bodies[0] if "output" in bodies[0] else _assembled_response(bodies)
    items = {kind: [item for item in response["output"] if item["type"] == kind] for kind in _ITEM_TYPES}
    answer = Answer(
        text="".join(part["text"] for item in items["message"] for part in item["content"]),
        reasoning=[part.text for item in items["reasoning"] for part in ResponseReasoningItem(**item).summary],
        calls=[(item["call_id"], item["name"], json.loads(item["arguments"])) for item in items["function_call"]],
        output=response["output"],
        error=(response.get("error") or {}).get("message"),
    )
    if response["status"] == "completed":
        answer.finish = "tool_calls" if answer.calls else "stop"
    elif response["status"] == "incomplete":
        answer.finish = _INCOMPLETE[response["incomplete_details"]["reason"]]
    if usage := response.get("usage"):
        cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
        answer.tokens = (usage["input_tokens"], cached, usage["output_tokens"])
    return answer


_ITEM_TYPES = ("message", "reasoning", "function_call")


def _assembled_response(events):
    assert [event["type"] for event in events].count("response.created") == 1
    numbers = [event["sequence_number"] for event in events]
    assert numbers == sorted(set(numbers))
    items, texts, done = [], {}, set()
    for event in events:
        if event["type"] == "response.output_item.added":
            assert event["output_index"] == len(items)
            items.append(event["item"])
        elif event["type"] == "response.output_item.done":
            done.add(event["output_index"])
        elif event["type"].endswith(".delta"):
            index = event["output_index"]
            assert index not in done and items[index]["id"] == event["item_id"]
            assert items[index]["type"] != "reasoning" or (event["summary_index"], items[index]["summary"]) == (0, [])
            texts[index] = texts.get(index, "") + event["delta"]
    last = events[-1].get("response", {"status": "cut"})
    if last["status"] in ("completed", "incomplete"):
        assert [item["id"] for item in last["output"]] == [item["id"] for item in items]
        assert len(done) == len(items)
        return last
    shown = [{"text": text} for index, text in texts.items() if items[index]["type"] == "message"]
    return last | {"output": [{"type": "message", "content": shown}]}
