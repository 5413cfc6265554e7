"""When a live stream's socket is left unread, and that nothing is lost or left behind by it."""

import socket
import ssl
import struct
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import openai
import pytest
import uvloop
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import litellm_glm
from litellm_glm.core.pieces import Leeway, Progress, Reasoning
from litellm_glm.drive import joining, resting
from litellm_glm.drive.backlog import Backlog
from litellm_glm.drive.batching import Batcher
from litellm_glm.testing import DONE, DROP, Call, Events, Pause, SimulatedHost, Turn, Usage, chunk
from tests.replies.playing import begin, fragment, frames
from tests.support.doors import STREAMED, Door
from tests.support.samples import KEY, MESSAGES, TOOLS

NONE, SHORT, LONG = Leeway
IN_PROCESS = [name for name in STREAMED if name != "proxy-stream"]
LIVE = Turn(reasoning="Let me look. " * 8, calls=[Call("read_file", {"path": "Makefile"})], piece=4, pace=0.01)
THOUGHT, WORD, CALL = chunk(reasoning_content="Hm."), chunk(content="So"), fragment('{"pa', "read_file", index=0)
THINKING = [THOUGHT, THOUGHT]


@pytest.fixture
def marks(monkeypatch):
    """Each low-water mark that a socket was given, as the system then reported it. Streams rest from the start."""
    if not resting._MARK_WAKES:
        pytest.skip("streams rest only on Linux")
    seen, set_mark = [], resting.Rest._set

    def recording(rest, *, resting):
        set_mark(rest, resting=resting)
        if rest._socket.fileno() != -1:
            seen.append(rest._socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT))

    monkeypatch.setattr(resting.Rest, "_set", recording)
    monkeypatch.setattr(resting, "_QUICK", 0)
    return seen


@pytest.mark.parametrize(
    ("events", "request_fields", "leeway"),
    [
        ([], {}, NONE),
        ([chunk(role="assistant")], {}, NONE),
        ([chunk(content="\n")], {}, NONE),  # reasoning may still begin
        ([chunk(content="<think>")], {}, NONE),
        ([WORD, WORD], {}, LONG),
        (THINKING, {"settings": {"reasoning": "hide"}}, LONG),
        (THINKING, {}, LONG),  # text would be held as a preamble
        ([*THINKING, WORD], {}, LONG),
        ([*THINKING, chunk(content="a" * 400)], {}, NONE),  # it is about to become an answer
        ([*THINKING, chunk(content=" " * 400)], {}, NONE),
        ([*THINKING, chunk(content="a" * 600)], {}, SHORT),
        (THINKING, {"tools": None}, NONE),
        ([*THINKING, WORD], {"tools": None}, SHORT),
        (THINKING, {"tools": None, "stream": False}, LONG),
        (THINKING, {"tools": None, "response_format": {"type": "json_object"}}, LONG),
        (THINKING, {"settings": {"preamble": "keep"}}, NONE),
        ([*THINKING, CALL], {"settings": {"preamble": "keep"}}, LONG),
        ([*THINKING, CALL], {"settings": {"stream_arguments": True}}, NONE),
        (THINKING, {"settings": {"batch_stream": False}}, NONE),
        ([*THINKING, WORD, chunk(finish="stop")], {}, NONE),
        (THINKING, {"timeout": 1.2}, LONG),
        (THINKING, {"timeout": 0.9}, SHORT),
        ([*THINKING, *[b": keep-alive\n\n"] * 3], {"timeout": 1.2}, SHORT),
    ],
)
def test_no_first_token_and_no_finished_turn_waits(events, request_fields, leeway):
    now = 0
    exchange = begin(**{"stream": True, **request_fields}, clock=lambda: now)
    exchange.next_ask()
    for data in frames(*events):
        now += 0.1
        exchange.feed(data)
    assert exchange.leeway is leeway


@pytest.mark.parametrize(
    ("events", "request_fields", "progress"),
    [
        (THINKING, {}, Progress(6, 512)),
        ([*THINKING, chunk(content="北京")], {}, Progress(12, 506)),
        ([*THINKING, chunk(content="a" * 600)], {}, Progress(606)),
        (THINKING, {"tool_choice": "required"}, Progress(6)),
        (THINKING, {"stream": False}, Progress()),
    ],
)
def test_the_room_for_text_is_limited_only_while_a_first_text_is_awaited(events, request_fields, progress):
    exchange = begin(**{"stream": True, **request_fields})
    exchange.next_ask()
    for data in frames(*events):
        exchange.feed(data)
    assert exchange.progress == progress


def test_reasoning_that_lay_unread_does_not_wait_again():
    batcher, tick = Batcher(merge=True), resting.TICK
    batcher.put([Reasoning("a")])
    batcher.take(103 * tick)
    batcher.put([Reasoning("b")])
    assert batcher.due > 107 * tick
    batcher.put([Reasoning("c")], unread_since=100 * tick)
    assert 104 * tick < batcher.due <= 105 * tick


class Bench:
    """A resting socket, whose beats the test gives."""

    def __init__(self, monkeypatch):
        self.now, self.alarms = 1000 * resting.TICK, []
        monkeypatch.setattr(resting, "time", SimpleNamespace(monotonic=lambda: self.now))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.near = socket.create_connection(listener.getsockname(), timeout=10)
            self.far, _ = listener.accept()
        self.far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.rest, self._sent = resting.Rest(self.near, self.alarms.append), 0
        self.now += resting.TICK

    def beats_rested(self, writes):
        """`writes` has the sizes of the packets that the host sends before each beat."""
        for beats, sizes in enumerate(writes, 1):
            for size in sizes:
                self._sent += self.far.send(b"a" * size)
                while joining._backlog(self.near) < self._sent:
                    time.sleep(0.001)
            self.now += resting.TICK / 2
            (alarm,) = self.alarms
            self.alarms.clear()
            alarm()
            if self.near.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT) == 1:
                return beats
        return None


@pytest.fixture
def bench(marks, monkeypatch):
    made = Bench(monkeypatch)
    with made.near, made.far:
        yield made


@pytest.mark.parametrize(
    ("leeway", "writes", "beats"),
    [(LONG, [[1]] * 20, 10), (SHORT, [[1]] * 20, 2), (LONG, [[]] * 20, 2), (LONG, [[1]] * 4 + [[]] * 16, 5)],
)
def test_a_rest_ends_with_its_leeway_or_when_the_host_falls_silent(bench, leeway, writes, beats):
    bench.rest.follow(leeway, Progress())
    assert bench.beats_rested(writes) == beats


@pytest.mark.parametrize(
    ("text_before", "packets", "beats"),
    [
        (4, [200, 200], 10),
        (4, [190, 190], 10),  # text has a shorter key than reasoning
        (4, [200] * 4, 8),  # so each of these may hold 14 bytes of it
        (4, [250, 250], 2),  # the host has begun to write more in each event
        (4, [800], 1),  # as large as four events
        (4, [150, 150], 3),  # another envelope, which may hold anything
        (50, [200, 200], 3),  # the host has always been fast
    ],
)
def test_a_rest_ends_before_a_first_text_can_have_gathered(bench, text_before, packets, beats):
    bench.rest.follow(LONG, Progress(0, 512))
    assert bench.beats_rested([[200, 200]]) == 1  # nothing is known of the host yet
    bench.now += resting.TICK / 2
    for events_read in (1, 2):  # as a sync client gives them
        bench.rest.follow(LONG, Progress(events_read * text_before, 512))
    assert bench.beats_rested([packets] * 20) == beats


def test_a_packet_that_comes_twice_neither_hides_text_nor_passes_for_it():
    counts = [0, 0]
    backlog = Backlog(SimpleNamespace(getsockopt=lambda *_: struct.pack("128xQ16xI", *counts)))

    def text_after(size, packets):
        counts[:] = size, packets
        backlog.look()
        return backlog.text

    backlog.learn(0)
    assert text_after(400, 2) == 400
    backlog.restart()
    backlog.learn(8)
    assert text_after(800, 5) == 2 * 14
    assert text_after(1060, 7) == pytest.approx(3 * 14 + 60, abs=2)


def test_a_read_during_a_rest_can_shorten_it_and_sets_no_second_alarm(bench):
    bench.rest.follow(LONG, Progress())
    bench.rest.close()
    bench.rest.follow(LONG, Progress())
    assert bench.beats_rested([[1]] * 3) is None
    bench.rest.follow(SHORT, Progress())
    assert bench.beats_rested([[1]] * 20) == 1


@pytest.mark.doors(*IN_PROCESS)
def test_a_live_stream_rests_and_leaves_its_socket_as_it_was(door, host, marks):
    outcome = door.ask(LIVE)
    assert (outcome.reasoning, outcome.finish) == (LIVE.reasoning, "tool_calls")
    assert (max(marks), marks[-1]) == (8192, 1)


@pytest.mark.doors(*IN_PROCESS)
def test_a_quick_reply_does_not_rest(door, marks, monkeypatch):
    monkeypatch.setattr(resting, "_QUICK", 60)
    assert (door.ask(LIVE).finish, marks) == ("tool_calls", [])


@pytest.mark.doors(*IN_PROCESS)
def test_what_came_during_a_rest_goes_out_though_the_host_stalls(door, marks):
    seen, in_time = threading.Event(), []
    events = [THOUGHT, Pause(0.01), THOUGHT, Pause(0.01), THOUGHT, lambda: in_time.append(seen.wait(10))]
    reply = Events([*events, chunk(content="Hi", finish="stop"), DONE])
    outcome = door.ask(reply, watch=lambda so_far: so_far.reasoning == "Hm." * 3 and seen.set())
    assert (outcome.text, in_time, max(marks)) == ("Hi", [True], 8192)


def test_a_read_without_a_timeout_does_not_rest(host, marks):
    """Nothing would wake it."""
    host.script(LIVE)
    client = litellm_glm.wrap(openai.OpenAI(base_url=host.url, api_key=KEY, timeout=None))
    *_, last = client.chat.completions.create(model="glm-5.2", messages=MESSAGES, tools=TOOLS, stream=True)
    assert (last.choices[0].finish_reason, marks) == ("tool_calls", [])


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=simulated")
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path_factory.mktemp("tls") / "host.pem").write_bytes(
        private + made.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    return path


@pytest.fixture(params=["http", "https"])
def own_host(request, certificate, monkeypatch):
    with SimulatedHost() as host:
        if request.param == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            accept, url = host._listener.get_request, host.url.replace("http:", "https:")
            host._listener.get_request = lambda: (context.wrap_socket((got := accept())[0], server_side=True), got[1])
            monkeypatch.setattr(SimulatedHost, "url", url)
            # The host's own pause peeks at its socket, which TLS does not allow.
            monkeypatch.setattr(host._listener.RequestHandlerClass, "_pause", lambda _, seconds: time.sleep(seconds))
        yield host


@pytest.fixture(params=["sync", "asyncio", "uvloop"])
def own_door(request, own_host, run):
    """A proxy runs on uvloop."""
    door = Door("sync-stream" if request.param == "sync" else "async-stream", own_host, run)
    return replace(door, run=uvloop.run) if request.param == "uvloop" else door


def test_resting_works_beneath_tls_and_on_each_loop(own_door, marks):
    outcome = own_door.ask(LIVE, ssl_verify=False)
    assert (outcome.reasoning, outcome.finish, max(marks), marks[-1]) == (LIVE.reasoning, "tool_calls", 8192, 1)


def test_a_turn_that_finished_during_a_rest_survives_a_dropped_connection(own_door, own_host, marks, monkeypatch):
    monkeypatch.setattr(resting.Rest, "_look", lambda _: None)
    end = [WORD, Pause(0.02), chunk(finish="stop", usage=Usage(1, 1)), Pause(0.02), DROP]
    outcome = own_door.ask(Events([THOUGHT, Pause(0.1), *end]), ssl_verify=False)
    assert (outcome.text, outcome.error, own_host.request_count, max(marks)) == ("So", None, 1, 8192)


@pytest.mark.parametrize("error", [None, OSError()])
def test_chunks_are_joined_only_while_the_socket_has_more(error):
    def body():
        yield from [b"a" * 1024] * 20
        near.recv(2**20)
        yield b"b"
        far.sendall(bytes(2**15))
        yield from [b"c" * 1024] * 17
        if error:
            raise error

    near, far = socket.socketpair()
    sizes, raised = [], None
    with near, far:
        far.sendall(bytes(2**15))
        try:
            for data in joining.joined(body(), near):
                sizes.append(len(data))
        except OSError as caught:
            raised = caught
    assert (sizes, raised) == ([*[1024] * 15, 5 * 1024 + 1, *[1024] * 15, 2048], error)
