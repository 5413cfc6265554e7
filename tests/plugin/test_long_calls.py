"""While a long call is held, the client is there or it has left. Either way the proxy must know."""

import http.client
import json
import threading
import time

import httpx
import pytest

from litellm_glm.testing import DONE, Call, Events, Refusal, Turn
from tests.plugin.answers import read_chat, read_messages, read_responses
from tests.plugin.test_parity import request_on
from tests.support.processes import MASTER_KEY

WORDS, MOST_PIECES = "word " * 50, 600


def chunk(finish=None, **delta):
    return {"model": "glm-5.2", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class LongCall:
    """A call that the host goes on writing, ten pieces a second, until it is `enough` or the connection is closed."""

    def __init__(self, reasoning="", ending='"}'):
        self.written, self.enough = 0, threading.Event()
        function = {"name": "write_file", "arguments": '{"path": "a", "text": "'}
        events = [chunk(reasoning_content=reasoning)] if reasoning else []
        events.append(chunk(tool_calls=[{"index": 0, "id": "call_1", "type": "function", "function": function}]))
        for number in range(MOST_PIECES):
            events += [self._pace, self._piece(f"{number} {WORDS}")]
        self.reply = Events([*events, self._piece(ending), chunk("tool_calls"), DONE])

    def _piece(self, text):
        return chunk(tool_calls=[{"index": 0, "function": {"arguments": text}}])

    def _pace(self):
        self.enough.wait(0.1)
        self.written += 1

    def wait_until_stopped(self):
        before = -1
        while before != self.written:
            before = self.written
            time.sleep(0.7)


@pytest.mark.parametrize("reasoning", ["Hm.", ""], ids=["after reasoning", "before any output"])
@pytest.mark.parametrize("route", ["chat", "messages", "responses", "gemini"])
def test_when_the_client_leaves_the_host_is_stopped_and_billed_once(
    logging_proxy, host, peers, ledger, route, reasoning
):
    host.script((call := LongCall(reasoning)).reply)
    path, body = request_on(route, "then-gpt", ledger.mark, stream=True)
    connection = http.client.HTTPConnection("127.0.0.1", logging_proxy.port)
    connection.request("POST", path, json.dumps(body), {"authorization": f"Bearer {MASTER_KEY}"})
    while call.written < 10:
        time.sleep(0.05)

    connection.close()
    call.wait_until_stopped()
    call.enough.set()

    assert call.written < MOST_PIECES / 4
    entry = ledger.wait_for("success")
    assert entry["tokens"][1] > 9 * len(WORDS) / 4
    assert entry["cost"] == pytest.approx((entry["tokens"][0] * 1.4 + entry["tokens"][1] * 4.4) / 1e6)
    time.sleep(1.2)  # a second entry would come once the plugin had waited for the proxy's
    assert [each for each in ledger.entries() if each["cost"]] == [entry]
    assert peers[0].request_count == 0


_READERS = {"chat": read_chat, "messages": read_messages, "responses": read_responses}


def read_while_held(proxy, route, model, call, signs):
    """Reads a stream. The host finishes its call only once that many events have come in spite of it."""
    path, body = request_on(route, model, "Write.", stream=True)
    events, heard = [], 0
    with httpx.stream(
        "POST", proxy.url + path, json=body, headers={"authorization": f"Bearer {MASTER_KEY}"}, timeout=60
    ) as response:
        for line in response.iter_lines():
            if line.startswith("data: {"):
                events.append(json.loads(line[5:]))
                heard += 10 < call.written < MOST_PIECES
                if heard >= signs:
                    call.enough.set()
    assert call.enough.is_set(), "the stream was silent"
    return _READERS[route](events)


@pytest.mark.parametrize("reasoning", ["Hm.", ""], ids=["after reasoning", "before any output"])
@pytest.mark.parametrize("route", _READERS)
def test_events_flow_while_a_call_is_held(logging_proxy, host, route, reasoning):
    host.script((call := LongCall(reasoning)).reply)

    # The first pulse brings out three events on Responses: the fourth is the second pulse.
    answer = read_while_held(logging_proxy, route, "then-gpt", call, 4 if route == "responses" and not reasoning else 1)

    assert ([name for _, name, _ in answer.calls], "".join(answer.reasoning)) == (["write_file"], reasoning)


@pytest.mark.parametrize("saviour", ["second ask", "fallback"])
@pytest.mark.parametrize("route", _READERS)
def test_a_held_call_that_breaks_after_a_pulse_is_still_made_good(logging_proxy, host, peers, route, saviour):
    call = LongCall(ending="")
    host.script(call.reply, Turn(calls=[Call("run_tests")]) if saviour == "second ask" else Refusal(1302))
    peers[0].script(Turn(calls=[Call("run_tests")]))

    answer = read_while_held(logging_proxy, route, "then-gpt", call, 1)

    assert (answer.error, [name for _, name, _ in answer.calls]) == (None, ["run_tests"])
    assert peers[0].request_count == (saviour == "fallback")
