"""Workers share memory through a real Redis, and do without it when it fails."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import litellm
import pytest

from litellm_glm.memory.store import MAX_AGE, Store
from litellm_glm.plugin.shared import STORE, find_redis
from litellm_glm.testing import Turn
from tests.memory.routes import Chat, both_ways, every_api
from tests.memory.turns import forgotten, fresh_turn, replayed, whole
from tests.support.doors import SDK, deployment
from tests.support.processes import proxy_process, redis_process
from tests.support.samples import MESSAGES

redis = pytest.importorskip("redis", reason="the redis package comes with the proxy extra")
pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with redis_process(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def start_worker(server, running_host, running_peers, tmp_path_factory):
    """Each way of giving a proxy Redis is used by one worker."""
    address = {"type": "redis", "url": f"redis://127.0.0.1:{server.port}", "supported_call_types": []}
    address["socket_timeout"] = 0.5  # for LiteLLM's own use of a stalled Redis
    ways = {
        "cache": {"litellm_settings": {"cache": True, "cache_params": address}},
        "router": {"router_settings": {"redis_host": "127.0.0.1", "redis_port": server.port}},
    }
    models = [deployment(running_host, name="glm"), *(peer.deployment(name) for name, peer in running_peers.items())]
    folder = tmp_path_factory.mktemp("workers")
    with ExitStack() as stack:
        yield lambda way: stack.enter_context(proxy_process({"model_list": models, **ways[way]}, folder))


@pytest.fixture(scope="module")
def workers(start_worker):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(start_worker, ["cache", "router"]))


@contextmanager
def stalled(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@every_api
@both_ways
def test_a_conversation_moves_between_workers(workers, host, api, stream):
    host.script(first := fresh_turn(), second := fresh_turn("call_0"), Turn("Done."))
    talk = api(workers[0], stream=stream).ask("glm")
    talk = talk.forgetful(proxy=workers[1]).ask("glm")
    assert replayed(host) == [whole(first)]

    talk.forgetful(proxy=workers[0]).ask("glm")
    assert replayed(host) == [whole(first), whole(second)]


def test_another_worker_knows_the_reasoning_to_be_glms(workers, host, peer):
    host.script(fresh_turn())
    talk = Chat(workers[0]).ask("glm")
    talk.proxy = workers[1]
    talk.ask(peer.provider)
    assert "A private thought" not in str(peer.bodies)


def test_a_conversation_survives_a_restart(start_worker, workers, host):
    host.script(turn := fresh_turn(), Turn("Done."))
    talk = Chat(workers[0]).ask("glm")
    workers[0].process.kill()
    workers[0] = start_worker("cache")
    talk.forgetful(proxy=workers[0]).ask("glm")
    assert replayed(host) == [whole(turn)]


def test_a_worker_carries_on_while_redis_is_stalled(server, workers, host):
    host.script(turn := fresh_turn(), Turn("Done."))
    with stalled(server):
        Chat(workers[0]).ask("glm").forgetful().ask("glm")
    assert replayed(host) == [whole(turn)]
    assert "Shared memory is unavailable" in workers[0].log.read_text()


@pytest.fixture
def own_server(tmp_path):
    with redis_process(tmp_path) as running:
        yield running


@pytest.fixture
def client(own_server, monkeypatch):
    """A Redis that LiteLLM's SDK has been given."""
    for name in ("input_callback", "success_callback", "_async_success_callback"):  # a Cache adds itself to these
        monkeypatch.setattr(litellm, name, list(getattr(litellm, name)))
    cache = litellm.Cache(
        type="redis", host="127.0.0.1", port=own_server.port, namespace="app", supported_call_types=[]
    )
    monkeypatch.setattr(litellm, "cache", cache)
    with redis.Redis("127.0.0.1", own_server.port) as client:
        yield client
    restart()


def restart():
    """Leaves this process's memory as that of a new one."""
    vars(STORE).update(vars(Store(find_redis)))


def step(*calls):
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
    return [{"role": "assistant", "tool_calls": list(calls)}, *results]


@pytest.mark.doors(*SDK)
def test_the_sdk_reads_a_whole_history_in_one_trip(door, host, client):
    turns, history = [fresh_turn(), fresh_turn("call_0"), fresh_turn()], list(MESSAGES)
    for turn in turns:
        history += step(*door.ask(turn, messages=history).tool_calls)
    assert [key.split(b":")[:3] for key in client.keys("*")] == [[b"app", b"litellm_glm", b"v1"]] * 9
    assert all(MAX_AGE - 600 < client.ttl(key) <= MAX_AGE for key in client.keys("*"))

    restart()
    client.config_resetstat()
    door.ask(Turn("Done."), messages=history)

    assert replayed(host) == list(map(whole, turns))
    commands = client.info("commandstats")
    assert (commands["cmdstat_mget"]["calls"], "cmdstat_get" in commands) == (1, False)


@pytest.mark.doors("sync", "async-stream")
def test_nothing_is_shared_with_memory_off(door, client):
    door.ask(fresh_turn(), settings={"memory": False})
    assert client.keys("*") == []


@pytest.mark.doors("sync", "async-stream")
@pytest.mark.parametrize("garbage", ["bytes", "list"])
def test_garbage_under_our_keys_is_a_miss(door, host, client, garbage):
    history = [*MESSAGES, *step(*door.ask(fresh_turn()).tool_calls)]
    for key in client.keys("*"):
        client.delete(key)
        (client.set if garbage == "bytes" else client.rpush)(key, b"\xff[[")
    restart()

    outcome = door.ask(Turn("Done."), messages=history)
    assert (outcome.text, outcome.report.memory_misses, forgotten(host)) == ("Done.", 1, True)


@pytest.mark.doors("sync", "async-stream")
@pytest.mark.parametrize("fault", ["stopped", "stalled"])
def test_requests_succeed_without_redis(door, host, own_server, client, fault, caplog):
    own_server.process.send_signal(signal.SIGKILL if fault == "stopped" else signal.SIGSTOP)
    unknown = {"id": "call_from_another_worker", "function": {"name": "run_tests", "arguments": "{}"}}
    history = [*MESSAGES, *step(unknown)]
    history += step(*door.ask(turn := fresh_turn(), messages=history).tool_calls)

    assert door.ask(Turn("Done."), messages=history).text == "Done."
    assert replayed(host) == [("", "", ["{}"]), whole(turn)]
    assert "Shared memory is unavailable" in caplog.text


def test_a_backend_that_never_answers_does_not_keep_a_program_from_ending():
    program = """
import threading
from litellm_glm.memory.store import Store

class Silent:
    def read(self, keys):
        threading.Event().wait()

assert Store(Silent).read(["a"]) == {}
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=20)
