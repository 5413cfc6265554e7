"""Lets a live stream's bytes gather in its socket until they are needed, or until the host falls silent.

Waking for each event costs more than reading it. Streams share the beats, so a process wakes once for them all.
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

from litellm_glm.core.pieces import Leeway, Progress
from litellm_glm.drive.backlog import Backlog

TICK = 0.045  # seconds
_BEAT = TICK / 2  # a turn's end shows as a whole beat of silence, and so is read within a tick
EARLY = 0.002  # by this much a timer may fire before its time
_QUICK = 0.1  # seconds. A reply that is over sooner is not delayed at all.
_WORTH_WAKING = 8192  # bytes, so that a fast host is never held back
# A mark that is lowered has to wake the reader, or a turn would never end. Linux does that since 4.18.
_MARK_WAKES = platform.system() == "Linux" and [*map(int, re.findall(r"\d+", platform.release())[:2])] >= [4, 18]

type Alarm = Callable[[Callable[[], None]], object]  # has the function called at the next beat


def tick_after(now: float, period: float = TICK) -> float:
    return (math.floor((now + EARLY) / period) + 1) * period


def until_next_beat() -> float:
    return tick_after(now := time.monotonic(), _BEAT) - now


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
        self._resting = self._alarm_is_set = False
        self.began = math.inf  # what is read next may have lain in the socket since then
        self._until = 0.0
        self._backlog, self._progress = Backlog(connection), Progress()
        self._first_beat = True  # which may come too soon for silence to mean anything
        self._lock = threading.RLock()  # an alarm may ring in another thread, and the collector may close us in any

    def follow(self, leeway: Leeway, progress: Progress) -> None:
        """Call it after each read."""
        if not leeway:
            self.close()
            self.began = math.inf
        elif self._resting or time.monotonic() > self._not_before:
            with self._lock:
                if not self._resting:
                    self.began, self._first_beat = time.monotonic(), True
                    self._backlog.restart()
                    self._set(resting=True)
                self._progress = progress
                self._until = tick_after(self.began) + (leeway - 1) * TICK - EARLY
                if not self._alarm_is_set:
                    self._alarm_is_set = True
                    self._alarm(self._look)

    def close(self) -> None:
        if self._resting:
            with self._lock:
                self._set(resting=False)

    def _look(self) -> None:
        with self._lock:
            self._alarm_is_set = self._resting and time.monotonic() < self._until and self._may_go_on()
            if self._alarm_is_set:
                self._alarm(self._look)
            elif self._resting:
                self._set(resting=False)

    def _may_go_on(self) -> bool:
        backlog, before = self._backlog, self._backlog.text
        if self._first_beat:
            backlog.learn(self._progress.written)  # only now, as some clients hand over a read one event at a time
        host_is_writing, self._first_beat = backlog.look() or self._first_beat, False
        text_in_two_beats = backlog.text + 2 * (backlog.text - before)
        return host_is_writing and text_in_two_beats < self._progress.room

    def _set(self, *, resting: bool) -> None:
        with suppress(OSError, ValueError):  # the socket has closed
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
            time.sleep(until_next_beat())
            with self._lock:
                due, self._waiting = self._waiting, []
                if not due:
                    self._thread = None
                    return
            for function in due:
                function()
