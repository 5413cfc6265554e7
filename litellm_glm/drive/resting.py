"""Lets a live stream's bytes gather in its socket until the next tick.

Waking for each event costs more than reading it. Streams share the ticks, so a process wakes once for them all.
"""

import math
import platform
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

TICK = 0.045  # seconds
EARLY = 0.002  # by this much a timer may fire before its time
_QUICK = 0.1  # seconds. A reply that is over sooner is not delayed at all.
_WORTH_WAKING = 8192  # bytes, so that a fast host is never held back
# A mark that is lowered has to wake the reader, or a turn would never end. Linux does that since 4.18.
_MARK_WAKES = platform.system() == "Linux" and [*map(int, re.findall(r"\d+", platform.release())[:2])] >= [4, 18]

type Alarm = Callable[[Callable[[], None]], object]  # has the function called at the next tick


def tick_after(now: float) -> float:
    return (math.floor((now + EARLY) / TICK) + 1) * TICK


def socket_of(response: Any) -> Any:
    """An httpx response's socket, or None. Over HTTP/2 it carries other requests too, and is not ours to touch."""
    if response.is_closed or response.http_version == "HTTP/2":
        return None
    stream = response.extensions.get("network_stream")
    return stream and stream.get_extra_info("socket")


class Rest:
    """Raises the socket's low-water mark. That lies beneath TLS and the HTTP client, whose read just takes longer."""

    def __init__(self, connection: Any, alarm: Alarm) -> None:
        self._socket, self._alarm = connection, alarm
        # A socket without a timeout waits in `recv`, which keeps to the mark that it began with.
        may_rest = _MARK_WAKES and connection and connection.gettimeout() is not None
        self._not_before = time.monotonic() + _QUICK if may_rest else math.inf
        self._resting = False
        self._lock = threading.Lock()  # an alarm may ring in another thread

    def follow(self, allowed: bool) -> None:
        if not allowed:
            self.close()
        elif not self._resting and time.monotonic() > self._not_before:
            self._set(resting=True)
            self._alarm(self.close)

    def close(self) -> None:
        if self._resting:
            self._set(resting=False)

    def _set(self, *, resting: bool) -> None:
        with self._lock, suppress(OSError, ValueError):  # the socket has closed
            self._resting = resting
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _WORTH_WAKING if resting else 1)


class Ticker:
    """The alarm of sync streams: one thread for them all, which lives only while one of them rests."""

    def __init__(self) -> None:
        self._waiting: list[Callable[[], None]] = []
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def __call__(self, function: Callable[[], None]) -> None:
        with self._lock:
            self._waiting.append(function)
            if not (self._thread and self._thread.is_alive()):  # a fork leaves it behind
                self._thread = threading.Thread(target=self._run, name="litellm-glm-ticker", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while True:
            time.sleep(tick_after(now := time.monotonic()) - now)
            with self._lock:
                due, self._waiting = self._waiting, []
                if not due:
                    self._thread = None
                    return
            for function in due:
                function()
