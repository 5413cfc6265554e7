"""The store's bounds, and how it treats a backend that fails."""

import asyncio
import multiprocessing
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from litellm_glm.memory.records import mark_key
from litellm_glm.memory.store import MAX_AGE, REST, Store


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Backend:
    def __init__(self, before=lambda: None):
        self.entries, self.trips, self.before = {}, [], before

    def read(self, keys):
        self.trips.append(keys)
        self.before()
        return {key: self.entries[key] for key in keys if key in self.entries}

    def write(self, entries, seconds):
        self.trips.append(entries)
        self.before()
        self.entries |= entries


@pytest.fixture(params=["sync", "async"])
def read(request):
    return Store.read if request.param == "sync" else lambda store, keys: asyncio.run(store.aread(keys))


def test_entries_expire_even_if_they_are_read():
    store = Store(clock=(clock := Clock()))
    store.write({"a": b"1"})
    clock.now = MAX_AGE - 1
    assert store.read(["a"]) == {"a": b"1"}
    clock.now = MAX_AGE + 1
    assert store.read(["a"]) == {}


def test_the_least_recently_used_go_first():
    store = Store(max_bytes=100_000)
    store.write({"used": b"x" * 40_000, "unused": b"x" * 40_000})
    store.read(["used"])
    store.write({"new": b"x" * 40_000, "larger than the store": b"x" * 200_000})
    assert store.read(["used", "unused", "new", "larger than the store"]).keys() == {"used", "new"}


@pytest.mark.parametrize("size", [1, 5000])
def test_the_bound_is_on_real_bytes(size):
    store = Store(max_bytes=1_000_000)
    tracemalloc.start()
    try:
        for number in range(10_000):
            store.write({mark_key(str(number)): bytes(size)})
        snapshot = tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()
    ours = [tracemalloc.Filter(True, pattern) for pattern in ("*/memory/*", "*/cachetools/*")]
    assert 500_000 < sum(trace.size for trace in snapshot.filter_traces(ours).traces) < 1_200_000


def test_threads_share_a_full_store():
    store = Store(max_bytes=20_000)

    def work(worker):
        for step in range(500):
            keys = [f"{worker}-{step}", f"{step % 20}"]
            store.write({key: key.encode() for key in keys})
            assert all(stored == key.encode() for key, stored in store.read(keys).items())

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


def test_the_backend_is_asked_once_and_only_for_what_is_missing(read):
    store = Store(lambda: backend)
    backend = Backend()
    backend.entries["theirs"] = b"2"
    store.write({"ours": b"1"}, share=False)

    assert read(store, ["ours"]) == {"ours": b"1"}
    assert read(store, ["ours", "theirs", "nobody's"]) == {"ours": b"1", "theirs": b"2"}
    assert backend.trips == [["theirs", "nobody's"]]


@pytest.mark.parametrize("fault", ["error", "stall"])
def test_a_failed_backend_is_rested_and_then_used_again(read, fault, caplog):
    recovered = threading.Event()

    def fail():
        if not recovered.wait(60 if fault == "stall" else 0):
            raise ConnectionError("redis://:a-password@host")

    backend = Backend(fail)
    backend.entries["theirs"] = b"2"
    store = Store(lambda: backend, clock=(clock := Clock()))
    try:
        assert read(store, ["theirs"]) == {}
        store.write({"ours": b"1"})
        assert (read(store, ["ours", "theirs"]), len(backend.trips)) == ({"ours": b"1"}, 1)
    finally:
        recovered.set()
    assert caplog.text.count("Shared memory is unavailable") == 1
    assert "a-password" not in caplog.text

    clock.now += REST
    assert read(store, ["theirs"]) == {"theirs": b"2"}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_still_reaches_the_backend():
    store = Store(lambda: backend)
    backend = Backend()
    backend.entries["theirs"] = b"2"
    assert store.read(["theirs"])

    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(0 if store.read(["theirs"]) else 1))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_backend_that_refuses_writes_is_still_read(read, caplog):
    backend = Backend()
    backend.entries["theirs"] = b"2"
    backend.write = lambda entries, seconds: backend.trips.append(entries) or 1 / 0
    store = Store(lambda: backend, clock=Clock())
    store.write({"a": b"1"})
    store.write({"b": b"1"})

    assert read(store, ["theirs"]) == {"theirs": b"2"}
    assert (len(backend.trips), caplog.text.count("unavailable to write")) == (2, 1)
