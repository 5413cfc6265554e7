"""Where memory is kept: in this process, and in a shared backend if there is one, which never fails a request."""

import asyncio
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Literal, Protocol

from cachetools import TTLCache

from litellm_glm.memory.records import Stored
from litellm_glm.memory.workers import Workers

MAX_BYTES = 64 * 2**20
MAX_AGE = 24 * 3600  # seconds
PATIENCE = 0.5  # seconds that a request waits for the backend
REST = 5.0  # seconds for which a backend that failed is left alone
_ENTRY_OVERHEAD = 400  # bytes for the key and the cache's bookkeeping

Entries = Mapping[str, Stored]
_Use = Literal["read", "write"]
_log = logging.getLogger("litellm_glm")


class Backend(Protocol):
    """A shared store with blocking calls, each of them one round trip."""

    def read(self, keys: list[str]) -> Entries: ...

    def write(self, entries: Mapping[str, bytes], seconds: int) -> None: ...


class Store:
    def __init__(
        self,
        backend: Callable[[], Backend | None] = lambda: None,
        *,
        max_bytes: int = MAX_BYTES,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`backend` is called on each use, as one may be configured at any time."""
        self._backend, self._clock = backend, clock
        self._local: TTLCache[str, Stored] = TTLCache(
            max_bytes, MAX_AGE, clock, lambda stored: sys.getsizeof(stored) + _ENTRY_OVERHEAD
        )
        self._resting_until = {"read": -math.inf, "write": -math.inf}
        self._make_threading()
        if hasattr(os, "register_at_fork"):  # a child inherits the pool and the lock, but not their threads
            os.register_at_fork(after_in_child=self._make_threading)

    def read(self, keys: list[str]) -> Entries:
        found, pending = self._start_read(keys)
        return {**found, **self._wait(pending, "read")}

    async def aread(self, keys: list[str]) -> Entries:
        found, pending = self._start_read(keys)
        return {**found, **await self._await(pending, "read")}

    def write(self, entries: Entries, *, share: bool = True) -> None:
        self._wait(self._start_write(entries, share), "write")

    async def awrite(self, entries: Entries, *, share: bool = True) -> None:
        await self._await(self._start_write(entries, share), "write")

    def _make_threading(self) -> None:
        self._lock = threading.Lock()
        # Backend calls run here for sync and async callers alike, so that either can stop waiting.
        self._workers = Workers()

    def _start_read(self, keys: list[str]) -> tuple[Entries, Future[Entries | None] | None]:
        with self._lock, self._local.timer:  # which holds the cache's clock still, so that it is read once
            self._local.expire()
            found = {key: stored for key in keys if (stored := self._local.get(key)) is not None}
        missing = [key for key in keys if key not in found]
        backend = self._rested_backend("read") if missing else None
        return found, self._submit(partial(backend.read, missing)) if backend else None

    def _start_write(self, entries: Entries, share: bool) -> Future[Entries | None] | None:
        with self._lock:
            for key, stored in entries.items():
                with suppress(ValueError):  # larger than the whole store
                    self._local[key] = stored
        backend = self._rested_backend("write") if entries and share else None
        if backend is None:
            return None
        return self._submit(partial(backend.write, {key: bytes(stored) for key, stored in entries.items()}, MAX_AGE))

    def _rested_backend(self, use: _Use) -> Backend | None:
        return self._backend() if self._clock() >= self._resting_until[use] else None

    def _submit(self, call: Callable[[], Entries | None]) -> Future[Entries | None] | None:
        try:
            return self._workers.submit(call)
        except RuntimeError:  # no thread can be started, as when the interpreter is shutting down
            return None

    def _wait(self, pending: Future[Entries | None] | None, use: _Use) -> Entries:
        if pending is None:
            return {}
        with suppress(Exception):
            pending.exception(PATIENCE)
        return self._outcome(pending, use)

    async def _await(self, pending: Future[Entries | None] | None, use: _Use) -> Entries:
        if pending is None:
            return {}
        with suppress(Exception):
            await asyncio.wait_for(asyncio.wrap_future(pending), PATIENCE)
        return self._outcome(pending, use)

    def _outcome(self, pending: Future[Entries | None], use: _Use) -> Entries:
        finished = not pending.cancel() and pending.done()
        if finished and pending.exception() is None:
            return pending.result() or {}
        if self._clock() >= self._resting_until[use]:
            # A Redis that is full, or a replica, refuses writes at once and can still be read.
            rested = ["write"] if finished and use == "write" else list(self._resting_until)
            self._resting_until |= dict.fromkeys(rested, self._clock() + REST)
            # Only the error's type is logged: its text may hold the backend's password.
            cause = type(pending.exception()).__name__ if finished else "no answer in time"
            _log.warning("Shared memory is unavailable to %s (%s). Trying again in %g s.", use, cause, REST)
        return {}
