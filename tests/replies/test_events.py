"""Framing, splices, and the ways in which a reply ends."""

import json

import pytest

from litellm_glm.errors import HostError, HostTimeout, StreamAssemblyError
from litellm_glm.testing import KEEP_ALIVE, chunk, completion
from tests.replies.playing import DONE, begin, fragment, frames, play, stream

HI, END = json.dumps(chunk(content="Hi")).encode(), json.dumps(chunk(finish="stop")).encode()


def once(reads):
    return play(reads, stream=True, settings={"reasks": 0})


@pytest.mark.parametrize(
    "wire",
    [
        b"\xef\xbb\xbfdata:%b\r\rdata:%b\r\r" % (HI, END),
        b"data: %b\ndata: %b" % (HI, END),
        b": data: %b\n\nid: 1\nevent: message\ndata: %b\n\nevent: ping\ndata: 1\n\ndata: %b\n\n" % (HI, HI, END),
        b"data: %b\r\n\r\ndata: %b\r\n\r\n" % (HI.replace(b", ", b",\r\ndata: "), END),
        b"data: %b\n\ndata: %b\n\n%bdata: %b\n\n" % (HI, END, DONE, HI),
        b'data: %b\n\ndata: %b\n\ndata: {"usa' % (HI, END),
        b"\n \n" + json.dumps(completion(content="Hi"), indent=1).encode(),
    ],
)
def test_any_framing_is_read_whole_and_byte_by_byte(wire):
    assert once([wire]).text == once([bytes([byte]) for byte in wire]).text == "Hi"


def test_a_message_counts_once_beside_deltas():
    body = completion(content="Hi")
    body["choices"][0]["delta"] = {"role": "assistant", "content": ""}
    assert once([json.dumps(body).encode()]).text == "Hi"
    assert once(frames(chunk(content="Hi"), body)).text == "Hi"


def test_a_finish_reason_on_every_chunk_does_not_end_the_text():
    chunks = frames(*[chunk(content=text, finish="stop") for text in ("", "H", "", "i", "")])
    assert once([*chunks, DONE]).text == "Hi"
    assert type(once(chunks).error) is StreamAssemblyError, "only the end of the stream says that it is whole"


def under(ids, *events):
    return frames(*[event | {"id": id} for id, event in zip(ids, events, strict=True)])


WORD, STOP = chunk(content="a"), chunk(finish="stop")
SPLICES = {
    "after several chunks": under("AABB", WORD, WORD, WORD, STOP),
    "after one chunk": under("ABB", WORD, WORD, STOP),
    "after the finish": under("ABCD", WORD, STOP, WORD, STOP),
    "under the same id": under("AAAA", WORD, STOP, WORD, STOP),
    "in reasoning of another name": under("AABB", *[chunk(reasoning="a")] * 3, STOP),
    "that repeats a call": under("AABB", WORD, *[fragment("{}", "run_tests", index=0, id=id) for id in "xy"], STOP),
    "of a line without its beginning": stream(WORD, b"ta: %b\n\n" % HI, finish="stop"),
    "of two events": stream(b"data: %bdata: %b\n\n" % (HI[:30], HI), finish="stop"),
}


@pytest.mark.parametrize("splice", SPLICES)
def test_a_splice_is_never_delivered(splice):
    played = once(SPLICES[splice])
    assert (type(played.error), played.deltas[-1]) == (StreamAssemblyError, "stream_spliced")


@pytest.mark.parametrize("ids", ["ABCD", "ABBB", "AAAB", ["", "A", "A", ""]])
def test_ids_that_only_a_gateway_changed_are_no_splice(ids):
    assert once(under(ids, chunk(role="assistant"), WORD, WORD, STOP)).text == "aa"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("length", "length"), ("sensitive", "content_filter"), ("model_context_window_exceeded", "length")],
)
def test_a_turn_stopped_on_purpose_has_no_calls_and_no_second_ask(theirs, ours):
    played = play(stream(WORD, fragment("{}", "run_tests", index=0), chunk(finish=theirs), finish="stop"), stream=True)
    assert (played.text, played.calls, played.finish, len(played.sent)) == ("a", [], ours, 1)


def test_a_full_context_without_output_is_a_context_error():
    error = once(stream(finish="model_context_window_exceeded")).error
    assert (type(error), error.failure.name) == (HostError, "CONTEXT_OVERFLOW")


def wait_through(reads):
    """An exchange with a timeout of ten seconds, which gets one read every six."""
    now = [0]
    exchange = begin(stream=True, timeout=10, clock=lambda: now[0])
    exchange.next_ask()
    for data in reads:
        now[0] += 6
        exchange.feed(data)
    return exchange


@pytest.mark.parametrize("keep_alive", [KEEP_ALIVE, b"\n", b"event: ping\ndata: {}\n\n", *frames(chunk(content=""))])
def test_keep_alives_run_into_the_timeout_and_no_second_ask_follows(keep_alive):
    exchange = wait_through([keep_alive] * 2)
    assert exchange.asks[-1].heard_all
    with pytest.raises(HostTimeout):
        exchange.conclude()


def test_each_payload_starts_the_wait_afresh_and_a_finished_turn_survives_it():
    payloads = frames(chunk(reasoning_content="a"), WORD, fragment("{", "run_tests"), fragment("}"), STOP)
    exchange = wait_through([*payloads, KEEP_ALIVE, KEEP_ALIVE])
    assert exchange.asks[-1].heard_all
    exchange.conclude()
    assert exchange.completion["choices"][0]["finish_reason"] == "tool_calls"
