"""A thread pool that does not keep a program from ending. The standard one would wait for a stalled backend."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

_THREADS = 8


class Workers:
    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._unstarted = threading.Semaphore(_THREADS)

    def submit[Result](self, call: Callable[[], Result]) -> Future[Result]:
        if self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._serve, name="litellm-glm-memory", daemon=True).start()
        future: Future[Result] = Future()
        self._queue.put((future, call))
        return future

    def _serve(self) -> None:
        while True:
            _run(*self._queue.get())


def _run[Result](future: Future[Result], call: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
