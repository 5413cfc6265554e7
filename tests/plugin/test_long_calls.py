"""While a long call is held, the client is there or it has left. Either way the proxy must know."""

import http.client
import json
import threading
import time

import pytest

from litellm_glm.testing import DONE, Events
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
def test_when_the_client_leaves_the_host_is_stopped_and_billed_once(logging_proxy, host, ledger, route, reasoning):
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
