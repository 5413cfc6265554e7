"""httpx's sync client gives one HTTP chunk at a time. In a burst, reading many as one halves our work."""

import array
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

if sys.platform != "win32":
    import fcntl
    import termios

_RUN = 16 * 1024  # bytes, as the async clients give
_BACKLOG = 20 * 1024  # bytes. This many hold a whole TLS record, so the next read cannot block.


def joined(body: Iterator[bytes], connection: Any) -> Iterator[bytes]:
    """A chunk is held only while the socket has more, so nothing waits for the host."""
    run = bytearray()
    until_look = _RUN  # a live stream's socket is seldom asked, and the first tokens are never held
    try:
        for data in body:
            run += data
            until_look -= len(data)
            if until_look <= 0 and _backlog(connection) < _BACKLOG:
                until_look = _RUN
            if until_look > 0 or len(run) >= _RUN:
                yield bytes(run)
                run.clear()
    except Exception:
        if run:
            yield bytes(run)
        raise
    if run:
        yield bytes(run)


def _backlog(connection: Any) -> int:
    count = array.array("i", [0])
    if connection and sys.platform != "win32":
        with suppress(OSError, ValueError):  # it has been closed
            fcntl.ioctl(connection, termios.FIONREAD, count)
    return count[0]
