"""What is asked, and what the host answers. Texts are seeded, so every process builds the same ones."""

import json
import random
from dataclasses import dataclass, field

from litellm_glm.testing import Call, Turn
from tests.support.samples import tool

PIECE = 4  # characters in a delta: about one token
LIVE = 0.01  # seconds between the deltas of a live stream
_WORDS = ["the", "build", "fails", "because", "a", "test", "reads", "config", "so", "I", "check", "`main.py`", "first"]
_WORDS += ["value", "<", "returns", "None", "when", "x", "is", "empty.", "\n", "Then", '"done"', "naïve", "缓存"]
_ASCII = [word for word in _WORDS if word.isascii()]  # the simulated vLLM splits others, at the cost of a second ask
_EDIT = {"type": "object", "properties": {"old": {"type": "string"}, "new": {"type": "string"}}, "required": ["old"]}


@dataclass(frozen=True)
class Workload:
    name: str
    turn: Turn
    request: dict
    at_once: int = 1
    repeats: int = 1  # requests, one after another, in each of the lanes
    remembered: list = field(default_factory=list)  # turns that the host gives first, so that memory holds them
    host: str = "zai"

    @property
    def streamed(self):
        return bool(self.request.get("stream"))


def prose(characters, seed=0, words=_WORDS):
    chance = random.Random(seed)
    return "So " + " ".join(chance.choices(words, k=characters // 3 + 1))[: characters - 4] + "."


def _tools(count):
    described = {"type": "string", "description": prose(160)}
    return [
        tool(f"tool_{n}", ["path"], path=described, text=described, line="integer", edits={"items": _EDIT})
        for n in range(count)
    ]


def _past_turn(n):
    call = Call("tool_1", {"path": f"src/module_{n}.py", "line": n}, id=f"call_{n:024x}")
    return Turn(reasoning=prose(600, n), calls=[call])


def _request(turns, result_size, tools, *, with_reasoning=True, **fields):
    messages = [{"role": "system", "content": prose(2000)}, {"role": "user", "content": prose(400, 1)}]
    for n in range(turns):
        turn = _past_turn(n)
        (call,) = turn.calls
        function = {"name": call.name, "arguments": call.argument_text}
        message = {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]}
        messages.append(message | {"reasoning_content": turn.reasoning} if with_reasoning else message)
        messages.append({"role": "tool", "tool_call_id": call.id, "content": prose(result_size, n)})
    return {"messages": messages, **({"tools": _tools(tools)} if tools else {}), **fields}


def _turn(reasoning, text, arguments=0, pace=0, words=_WORDS):
    """Sizes are in deltas."""
    written = {"path": "src/main.py", "text": prose(max(arguments * PIECE - 40, 8), 3, words)}
    calls = [Call("tool_0", written)] if arguments else []  # with an id, a server would not send its tokens
    text, reasoning = prose(text * PIECE, 2, words), prose(reasoning * PIECE, 1, words)
    return Turn(text, reasoning=reasoning, calls=calls, piece=PIECE, pace=pace)


_ROW = {"type": "object", "properties": {"id": {"type": "integer"}, "note": {"type": "string"}}, "required": ["id"]}
_TABLE = {"type": "object", "properties": {"rows": {"type": "array", "items": _ROW}}, "required": ["rows"]}
_FORMAT = {"type": "json_schema", "json_schema": {"name": "table", "schema": _TABLE}}


def _table(rows):
    answer = json.dumps({"rows": [{"id": n, "note": prose(40, n)} for n in range(rows)]})
    return Turn(answer, reasoning=prose(600), piece=PIECE)


_SMALL = _request(3, 1200, 8)
_STREAM = _SMALL | {"stream": True, "stream_options": {"include_usage": True}}
_CHAT = {name: value for name, value in _STREAM.items() if name != "tools"}
_AGENT_TURN = _turn(250, 20, 80)

WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("live-10", _turn(250, 20, 80, LIVE), _STREAM, at_once=10),
        Workload("live-50", _turn(250, 20, 80, LIVE), _STREAM, at_once=50),
        Workload("live-answer", _turn(150, 200, 0, LIVE), _STREAM, at_once=20),
        Workload("live-chat", _turn(150, 200, 0, LIVE), _CHAT, at_once=10),
        Workload("live-short", _turn(40, 20, 0, LIVE), _CHAT, at_once=10),
        Workload("live-vllm", _turn(250, 20, 80, LIVE, _ASCII), _STREAM, at_once=10, host="vllm"),
        Workload("plain-vllm", _turn(250, 20, 80, words=_ASCII), _SMALL, repeats=15, host="vllm"),
        Workload("burst-5000", _turn(3500, 20, 1480), _STREAM, repeats=2),
        Workload("burst-13000", _turn(8000, 5000), _STREAM),
        Workload("burst-10", _turn(5, 5), _STREAM, repeats=40),
        Workload("plain-14KB", _AGENT_TURN, _SMALL, repeats=30),
        Workload("plain-1MB", _AGENT_TURN, _request(149, 5400, 60), repeats=8),
        Workload("plain-tiny", Turn("Hello."), {"messages": [{"role": "user", "content": "Hi."}]}, repeats=30),
        Workload("plain-long-call", _turn(2000, 20, 60_000), _SMALL, repeats=10),
        Workload(
            "memory-hits",
            _AGENT_TURN,
            _request(200, 300, 8, with_reasoning=False),
            repeats=8,
            remembered=[_past_turn(n) for n in range(200)],
        ),
        Workload("schema-small", _table(5), _request(0, 0, 0, response_format=_FORMAT), repeats=30),
        Workload("schema-large", _table(1500), _request(0, 0, 0, response_format=_FORMAT), repeats=15),
    )
}
