import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from litellm_glm.testing import CHARACTERS, DONE, DROP, FAULTS, KEEP_ALIVE, Body, Events, Pause, SimulatedHost, Turn
from tests.simulator.asking import CLIENT, choice, post, request_with

MANUAL = (Path(__file__).parents[2] / "docs" / "testing.md").read_text(encoding="utf-8")


def test_raw_replies_go_out_as_written(host):
    host.script(Body(b"<html>", 502, {"Retry-After": "3"}), Events([{"a": 1}, KEEP_ALIVE, b"", DONE]))
    page = post(host)
    assert (page.status_code, page.text, page.headers["retry-after"]) == (502, "<html>", "3")
    assert post(host).text == 'data: {"a":1}\n\n: keep-alive\n\ndata: [DONE]\n\n'


@pytest.mark.parametrize("stream", [False, True])
def test_a_drop_breaks_the_connection(host, stream):
    host.script(Turn("Half", ending=DROP))
    with pytest.raises(httpx.RemoteProtocolError):
        post(host, stream=stream)


def test_a_hang_up_is_noticed_during_silence():
    with SimulatedHost(Turn("Whole"), Events([KEEP_ALIVE, Pause(600)])) as host:
        post(host, stream=True)
        assert host.hangups == 0
        with CLIENT.stream("POST", f"{host.url}/chat/completions", json=request_with()) as response:
            next(response.iter_bytes())
        assert host.wait_for_hangup(60)


def test_leaving_the_block_closes_the_port_and_open_connections():
    with SimulatedHost() as host:
        for _ in range(3):
            post(host)
        assert (host.request_count, host.connections, host.open_connections) == (3, 1, 1)
    assert host.open_connections == 0
    with pytest.raises(httpx.ConnectError):
        post(host)


def test_a_scripts_own_exception_is_raised_in_the_test():
    host = SimulatedHost(lambda body: body["absent"])
    with pytest.raises(KeyError, match="absent"), host, pytest.raises(httpx.RemoteProtocolError):
        post(host)


def test_concurrent_requests_each_take_one_reply(host):
    host.script(*(Turn(str(number)) for number in range(24)))
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda _: choice(host)["message"]["content"], range(24)))
    assert sorted(map(int, texts)) == list(range(24))


def test_a_request_in_chunks(host):
    content = json.dumps(request_with()).encode()
    for _ in range(2):
        assert CLIENT.post(f"{host.url}/chat/completions", content=iter([content[:9], content[9:]])).status_code == 200
    assert host.bodies == [request_with()] * 2


@pytest.mark.parametrize("length", [b"many", b"-1"])
def test_a_bad_length_is_a_400(host, length):
    with socket.create_connection(("127.0.0.1", host.port), timeout=60) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\ncontent-length: %b\r\n\r\n" % length)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_nothing_is_kept_without_record():
    with SimulatedHost(record=False) as host:
        post(host)
    assert (host.request_count, host.requests, host.usages) == (1, [], [])


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=lambda code: "example")
def test_the_manuals_examples(example):
    exec(example, {})


def test_the_manual_names_every_fault_and_character():
    assert [name for name in [*FAULTS, *CHARACTERS] if f"`{name}`" not in MANUAL] == []
