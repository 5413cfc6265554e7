"""What the drivers do with connections: reuse them, close them, wait for them and hold them back."""

import asyncio
import gc
import itertools
import threading
import time

import litellm
import openai
import pytest

import litellm_glm
from litellm_glm.testing import DONE, KEEP_ALIVE, Call, Events, Pause, Turn, Usage, chunk
from tests.support.doors import SDK, STREAMED, sdk_target
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY, MESSAGES

REQUEST = {"messages": MESSAGES, "stream": True}
STALLED = Events([chunk(reasoning_content="Hm."), Pause(60)])


@pytest.fixture(params=["litellm", "wrap", "proxy"])
def open_stream(request, host):
    if request.param == "litellm":
        return lambda: litellm.completion(**sdk_target(host), **REQUEST)
    if request.param == "wrap":
        client = litellm_glm.wrap(openai.OpenAI(base_url=host.url, api_key=KEY))
    else:
        client = openai.OpenAI(base_url=request.getfixturevalue("proxy").url, api_key=MASTER_KEY)
    return lambda: client.chat.completions.create(model="glm-5.2", **REQUEST)


@pytest.fixture(params=["litellm", "wrap"])
def open_async_stream(request, host):
    if request.param == "litellm":
        return lambda: litellm.acompletion(**sdk_target(host), **REQUEST)
    client = litellm_glm.wrap(openai.AsyncOpenAI(base_url=host.url, api_key=KEY))
    return lambda: client.chat.completions.create(model="glm-5.2", **REQUEST)


@pytest.mark.parametrize("read_first", [False, True])
def test_closing_a_stream_hangs_up(host, open_stream, read_first):
    host.script(STALLED)
    stream = open_stream()
    if read_first:
        next(stream)
    stream.close()
    assert host.wait_for_hangup() and host.request_count == 1


def test_dropping_a_stream_hangs_up_and_ends_its_thread(host):
    host.script(STALLED)
    before = set(threading.enumerate())
    next(litellm.completion(**sdk_target(host), **REQUEST))
    readers = [thread for thread in set(threading.enumerate()) - before if thread.name == "litellm-glm-reader"]
    gc.collect()
    assert host.wait_for_hangup()
    for reader in readers:
        reader.join(10)
        assert not reader.is_alive()


@pytest.mark.parametrize("read_first", [False, True])
def test_closing_an_async_stream_hangs_up(host, run, open_async_stream, read_first):
    async def use():
        stream = await open_async_stream()
        if read_first:
            await anext(stream)
        await (stream.aclose() if hasattr(stream, "aclose") else stream.close())

    host.script(STALLED)
    run(use())
    assert host.wait_for_hangup() and host.request_count == 1


@pytest.mark.parametrize(
    "reply", [STALLED, Events([Pause(60)]), Turn("Late.", delay=60)], ids=["mid", "head", "silent"]
)
def test_cancelling_hangs_up(host, run, open_async_stream, reply):
    async def read():
        async for _ in await open_async_stream():
            pass

    async def use():
        task = asyncio.ensure_future(read())
        while not host.request_count:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled(), await asyncio.to_thread(host.wait_for_hangup)

    host.script(reply)
    assert run(use()) == (True, True)
    assert host.request_count == 1


HALF = Events([chunk(content="Do not "), Pause(60)])


def test_reading_on_after_a_cancelled_read_does_not_finish_half_a_turn(host, run):
    async def use():
        stream = await litellm.acompletion(**sdk_target(host), **REQUEST)
        await anext(stream)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(stream), 0.05)
        with pytest.raises(litellm.BadGatewayError, match="closed or cancelled"):
            await anext(stream)

    host.script(HALF)
    run(use())


def test_a_stream_that_another_thread_closes_does_not_look_whole(host):
    host.script(HALF)
    client = litellm_glm.wrap(openai.OpenAI(base_url=host.url, api_key=KEY))
    stream = client.chat.completions.create(model="glm-5.2", **REQUEST)
    next(stream)
    threading.Timer(0.2, stream.close).start()
    with pytest.raises(litellm_glm.StreamAssemblyError, match="closed or cancelled"):
        next(stream)


@pytest.mark.doors(*SDK)
def test_a_connection_is_used_again(door, host):
    for _ in range(4):
        assert door.ask(Turn("Hi", reasoning="Hm.")).text == "Hi"
    assert host.connections <= 1


@pytest.mark.doors("sync-stream", "async-stream")
def test_a_reply_outlives_the_expiry_of_litellms_client(door, host):
    def expire(_so_far):
        litellm.in_memory_llm_clients_cache.flush_cache()

    reply = Events([chunk(content="Do not "), Pause(0.3), chunk(content="delete it."), chunk(finish="stop"), DONE])
    outcome = door.ask(reply, watch=expire, tools=None, timeout=5)
    assert (outcome.text, outcome.error, host.request_count) == ("Do not delete it.", None, 1)


@pytest.mark.doors(*STREAMED)
def test_a_host_that_never_ends_its_body_does_not_hold_the_turn_back(door):
    assert door.ask(Events([chunk(content="Hi"), chunk(finish="stop"), DONE, Pause(60)])).text == "Hi"


@pytest.mark.doors(*STREAMED)
def test_what_waits_goes_out_when_the_host_stalls(door):
    seen = threading.Event()
    in_time = []
    pieces = [chunk(reasoning_content=piece) for piece in ("a", "b", "c")]
    events = [pieces[0], Pause(0.02), *pieces[1:], lambda: in_time.append(seen.wait(10))]
    reply = Events([*events, chunk(content="Hi", finish="stop"), DONE])

    outcome = door.ask(reply, watch=lambda so_far: so_far.reasoning == "abc" and seen.set())

    assert (outcome.text, in_time) == ("Hi", [True])


@pytest.mark.doors("sync-stream", "async-stream", "wrap-stream", "async-wrap-stream", "sync", "async")
def test_keep_alives_run_into_the_timeout_and_no_second_ask(door, host):
    outcome = door.ask(Events(itertools.cycle([KEEP_ALIVE, Pause(0.02)])), timeout=0.3)
    assert isinstance(outcome.error, openai.APITimeoutError)
    assert host.wait_for_hangup() and host.request_count == 1


@pytest.mark.doors(*STREAMED)
@pytest.mark.parametrize("usage", [Usage(1, 1), None], ids=["counted", "uncounted"])
def test_a_finished_turn_does_not_wait_for_the_end_of_the_stream(door, host, usage):
    outcome = door.ask(Events([chunk(content="Hi"), chunk(finish="stop", usage=usage), Pause(60)]), timeout=50)
    assert (outcome.text, outcome.finish, host.wait_for_hangup()) == ("Hi", "stop", True)


@pytest.mark.doors("sync-stream", "async-stream", "wrap-stream", "async-wrap-stream", "sync", "async")
def test_silence_after_a_keep_alive_gets_only_the_rest_of_the_timeout(door):
    """The answer would come within one timeout of the keep-alive, and later than one after the request."""
    reply = Events([Pause(0.7), KEEP_ALIVE, Pause(0.8), chunk(content="Late.", finish="stop"), DONE])
    assert isinstance(door.ask(reply, timeout=1).error, openai.APITimeoutError)


@pytest.mark.doors(*STREAMED)
def test_a_loop_is_cut_and_asked_for_again_in_the_same_stream(door, host):
    endless = Events(itertools.cycle([chunk(reasoning_content="Once more. " * 20), Pause(0.001)]))
    outcome = door.ask(endless, Turn("Done."))
    assert (outcome.text, outcome.report.deltas, host.wait_for_hangup()) == ("Done.", ["loop"], True)


@pytest.mark.doors("sync-stream", "async-stream")
def test_a_plain_second_ask_that_is_too_slow_is_streamed_instead(door, host):
    cut = Turn(calls=[Call("read_file", '{"path":')])
    outcome = door.ask(cut, Turn("Never seen.", delay=60), Turn("Done."), timeout=2)
    assert (outcome.text, [body.get("stream") for body in host.bodies]) == ("Done.", [True, None, True])


class Flood:
    """An answer larger than all the buffers between the host and a client."""

    PIECES = 15_000

    def __init__(self):
        self.written = 0

    def __iter__(self):
        while self.written < self.PIECES:
            self.written += 1
            yield chunk(content=f"{self.written:1000}", padding="y" * 3000)
        yield from (chunk(finish="stop"), DONE)

    def stalls(self):
        while (before := self.written) < self.PIECES:
            time.sleep(0.5)
            if self.written == before:
                return True
        return False


def test_a_caller_that_does_not_read_holds_the_host_back_and_is_not_timed_out(host):
    host.script(Events(flood := Flood()))
    stream = litellm.completion(**sdk_target(host), **REQUEST, timeout=1)
    assert flood.stalls()
    time.sleep(1)
    assert sum(len(each.choices[0].delta.content or "") for each in stream) == flood.PIECES * 1000


def test_an_async_caller_that_does_not_read_holds_the_host_back(host, run):
    async def use():
        stream = await litellm.acompletion(**sdk_target(host), **REQUEST, timeout=1)
        stalled = await asyncio.to_thread(flood.stalls)
        await asyncio.sleep(1)
        return stalled, sum([len(each.choices[0].delta.content or "") async for each in stream])

    host.script(Events(flood := Flood()))
    assert run(use()) == (True, flood.PIECES * 1000)
