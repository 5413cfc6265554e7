"""Work that grows with a request is kept off the event loop, and little work is not worth a thread."""

import asyncio
import gc
import json
import threading
import time
from collections import Counter, defaultdict
from itertools import count

import fastapi
import httpx
import litellm
import pytest

from litellm_glm.core.exchange import Exchange
from litellm_glm.core.reply.quoting import Quoting
from litellm_glm.core.request.plan import Plan
from litellm_glm.drive import awaiting
from litellm_glm.drive.job import Job
from litellm_glm.memory.store import Store
from litellm_glm.plugin.patches import encoding
from litellm_glm.plugin.patches.costs import Account
from litellm_glm.testing import Call, Turn, chunk
from tests.replies.playing import begin, call, stream
from tests.support.doors import sdk_target
from tests.support.samples import MESSAGES, TOOLS, tool

MANY_MESSAGES = [{"role": role, "content": "a"} for _ in range(2500) for role in ("assistant", "user")]
MANY_PARTS = [{"role": "user", "content": [{"type": "text", "text": "a"}] * 5000}]
LONG_CALL = Turn(calls=[Call("write_file", {"path": "a", "text": " ".join(map(str, range(20_000)))})], piece=4000)
LONG_PAST_CALL = [
    {"role": "assistant", "tool_calls": [call("write_file", json.dumps({"rows": list(range(50_000))}))]},
    {"role": "tool", "tool_call_id": "call_1", "content": "Done."},
]
LONG_PAST_ID = [
    {"role": "assistant", "tool_calls": [call("run_tests", id="a:" * 150_000)]},
    {"role": "tool", "tool_call_id": "a:" * 150_000, "content": "Done."},
]


@pytest.fixture
def on_the_loop(monkeypatch):
    steps = set()

    def watch(name, step):
        def watched(*args):
            if asyncio._get_running_loop():
                steps.add(name)
            return step(*args)

        monkeypatch.setattr(Exchange, name, watched)

    for name in ("__init__", "next_ask", "conclude"):
        watch(name, getattr(Exchange, name))
    return steps


@pytest.mark.doors("async", "async-stream")
@pytest.mark.parametrize(
    ("messages", "turn", "steps"),
    [
        (MESSAGES, Turn("Hi"), {"next_ask", "conclude"}),
        (MESSAGES, LONG_CALL, {"next_ask"}),
        (MANY_MESSAGES, Turn("Hi"), set()),
        (MANY_PARTS, LONG_CALL, set()),
        (LONG_PAST_CALL, Turn("Hi"), set()),
        (LONG_PAST_ID, Turn("Hi"), set()),
    ],
    ids=["small", "long call", "many messages", "many parts", "long past call", "long past id"],
)
def test_only_little_work_is_done_on_the_loop(door, on_the_loop, messages, turn, steps):
    outcome = door.ask(turn, messages=messages)
    assert (outcome.error, outcome.finish, on_the_loop) == (None, "tool_calls" if turn.calls else "stop", steps)


@pytest.mark.doors("async", "async-stream")
def test_large_schemas_are_not_compiled_on_the_loop(door, on_the_loop):
    tools = [tool("read_file", strict=True, **{f"key_{n}": "string" for n in range(4000)})]
    assert (door.ask(Turn("Hi"), tools=tools).text, on_the_loop) == ("Hi", set())


@pytest.mark.doors("async-stream")
def test_a_large_event_is_not_parsed_on_the_loop(door, monkeypatch):
    fed, feed = [], Exchange.feed

    def watched(exchange, data):
        if pieces := feed(exchange, data):
            fed.append((sum(len(piece.text) for piece in pieces), asyncio._get_running_loop()))
        return pieces

    monkeypatch.setattr(Exchange, "feed", watched)
    text = " ".join(map(str, range(100_000)))
    assert (door.ask(Turn(text, piece=len(text)), tools=None).text, fed) == (text, [(len(text), None)])


@pytest.mark.doors("async-stream")
def test_a_long_text_is_not_searched_for_quotes_on_the_loop(door, monkeypatch):
    loops, quoted = set(), Quoting.quoted
    monkeypatch.setattr(Quoting, "quoted", lambda quoting: loops.add(asyncio._get_running_loop()) or quoted(quoting))
    text = "".join(f"`{n}`\n" for n in range(40_000)) + "See `<tool_call>`."
    assert (door.ask(Turn(text, piece=4000)).text, loops) == (text, {None})


def test_the_loop_gets_turns_while_a_buffered_reply_is_read(run):
    events = stream(*[chunk() for _ in range(4000)], chunk(content="Hi"), finish="stop")
    turns, fed_by_turn = count(), Counter()

    async def body():
        for event in events:
            fed_by_turn[turn] += len(event)
            yield event

    async def send(ask):
        return httpx.Response(200, content=body())

    async def beside():
        nonlocal turn
        reading = asyncio.create_task(awaiting.complete(Job(begin(), send, httpx, Store())))
        while not reading.done():
            turn = await asyncio.sleep(0, result=next(turns))
        return reading.result()

    turn = None
    assert run(beside())["choices"][0]["message"]["content"] == "Hi"
    assert max(fed_by_turn.values()) < 70_000 < fed_by_turn.total() / 4


@pytest.mark.doors("sync", "async", "sync-stream", "async-stream")
def test_a_finished_request_is_not_left_to_the_collector(door):
    """A cycle would keep each conversation until a full collection, and so bring those on."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert door.ask(LONG_CALL).finish == "tool_calls"
        gc.collect()
        assert [each for each in gc.garbage if isinstance(each, Plan)] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_a_call_that_is_cancelled_during_its_verdict_is_billed(host, run, monkeypatch):
    billed, conclude = [], Exchange.conclude

    async def cancelled():
        def slow(exchange):
            loop.call_soon_threadsafe(task.cancel)
            time.sleep(0.1)
            return conclude(exchange)

        monkeypatch.setattr(Exchange, "conclude", slow)
        loop = asyncio.get_running_loop()
        task = loop.create_task(litellm.acompletion(**sdk_target(host), messages=MESSAGES, tools=TOOLS))
        await asyncio.wait([task])
        return task.cancelled()

    monkeypatch.setattr(Account, "enter_failure", lambda account: billed.append(account.bill.tokens))
    host.script(LONG_CALL)
    assert run(cancelled())
    assert [tokens["completion_tokens"] for tokens in billed] == [host.usages[0].completion]


def test_a_long_call_reaches_the_responses_bridge_in_parts(host, run):
    async def events():
        tools = [{"type": "function", **each["function"]} for each in TOOLS]
        stream = await litellm.aresponses(**sdk_target(host), input="Write.", tools=tools, stream=True)
        return [event async for event in stream]

    host.script(LONG_CALL)
    *earlier, last = run(events())
    parts = [event.delta for event in earlier if event.type == "response.function_call_arguments.delta"]
    (made,) = [item for item in last.response.output if item.type == "function_call"]
    assert (made.name, made.arguments) == ("write_file", LONG_CALL.calls[0].argument_text)
    assert ("".join(parts), max(map(len, parts))) == (made.arguments, 16 * 1024)


@pytest.mark.parametrize(
    ("reasoning", "spread"), [("Hm.", False), (LONG_CALL.calls[0].argument_text, True)], ids=["short", "long"]
)
def test_the_loop_gets_a_turn_before_each_event_that_repeats_a_long_output(host, run, reasoning, spread):
    async def turns_at_events():
        turns, loop = count(), asyncio.get_running_loop()

        def beat():
            nonlocal turn, handle
            turn, handle = next(turns), loop.call_soon(beat)

        turn, handle = None, loop.call_soon(beat)
        stream = await litellm.aresponses(**sdk_target(host), input="Write.", stream=True)
        seen = [turn async for event in stream if event.type.endswith(("done", "completed"))]
        handle.cancel()
        return seen

    host.script(Turn("Hi", reasoning=reasoning, piece=4000))
    seen = run(turns_at_events())
    assert (len(set(seen)) == len(seen), len(seen)) == (spread, 7)


@pytest.mark.parametrize(
    ("rows", "kind", "apart"), [(50_000, "message", True), (9, "message", False), (50_000, "", False)]
)
def test_only_a_message_with_a_large_call_is_encoded_off_the_loop(run, monkeypatch, rows, kind, apart):
    body = {"type": kind, "content": [{"type": "text", "text": "Hi"}, {"input": {"rows": list(range(rows))}}]}
    app, threads, encode = fastapi.FastAPI(), [], fastapi.routing.jsonable_encoder
    app.get("/")(lambda: body)

    def watched(content):
        threads.append(threading.get_ident())
        return encode(content)

    async def served():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return (await client.get("http://app/")).json(), threading.get_ident()

    monkeypatch.setattr(fastapi.routing, "jsonable_encoder", watched)
    encoding.APART.install()
    answer, loop_thread = run(served())
    assert (answer, [thread != loop_thread for thread in threads]) == (body, [apart])


def test_long_text_and_long_calls_reach_the_messages_bridge_in_parts(host, run):
    async def events():
        tools = [{"name": each["function"]["name"], "input_schema": each["function"]["parameters"]} for each in TOOLS]
        request = {"messages": MESSAGES[1:], "tools": tools, "max_tokens": 120_000, "stream": True}
        frames = [frame async for frame in await litellm.anthropic.messages.acreate(**sdk_target(host), **request)]
        return [json.loads(line[5:]) for line in b"".join(frames).splitlines() if line.startswith(b"data:")]

    long = LONG_CALL.calls[0].argument_text
    host.script(Turn(long[1:], reasoning=long[2:], calls=LONG_CALL.calls * 2, piece=len(long)))
    parts = defaultdict(list)
    for event in run(events()):
        if event["type"] == "content_block_delta":
            delta = event["delta"]
            parts[event["index"]].append(delta.get("thinking") or delta.get("text") or delta.get("partial_json", ""))
    assert ["".join(each) for each in parts.values()] == [long[2:], long[1:], long, long]
    assert {max(map(len, each)) for each in parts.values()} == {16 * 1024}
