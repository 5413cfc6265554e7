"""How much of the model's text may lie unread in a TCP socket. Linux's counts must tell, as TLS hides the bytes."""

import socket
import struct
from collections import deque
from statistics import median_high
from typing import Any

_TCP_INFO = struct.Struct("128xQ16xI")  # `tcpi_bytes_received` and `tcpi_data_segs_in`


class Backlog:
    """A live host sends a packet for each event, nearly all of it envelope. What departs from that may be text."""

    def __init__(self, connection: Any) -> None:
        self._socket = connection
        self._size = self._packets = 0  # all that the socket has received
        self._unread = 0
        self._surplus = 0.0  # of the unread bytes, over as many usual packets

        # What the host usually sends.
        self._first: tuple[int, int] | None = None  # the size, and the model's own bytes, at the first restart
        self._packet_sizes: deque[float] = deque(maxlen=16)
        self._usual = 0.0  # a packet's size
        self._text_share = 1.0

    @property
    def text(self) -> float:
        """In bytes, as of the last look."""
        return self._unread * self._text_share + abs(self._surplus)

    def restart(self, written: int) -> None:
        """All has been read. `written` is how many bytes of it were the model's own."""
        self.look()
        self._unread, self._surplus = 0, 0.0
        size_then, written_then = self._first = self._first or (self._size, written)
        if self._packet_sizes and written > written_then:
            self._usual = median_high(self._packet_sizes)
            self._text_share = (written - written_then) / (self._size - size_then)

    def look(self) -> bool:
        """Returns whether more has come."""
        try:
            # Unlike `ioctl`, this keeps the interpreter's lock, for which a busy process would make us wait.
            counts = _TCP_INFO.unpack(self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size))
        except OSError, ValueError, struct.error:  # it has closed, or is no TCP socket
            return False
        if not (size := counts[0] - self._size):
            return False
        packets = max(counts[1] - self._packets, 1)
        self._size, self._packets = counts
        self._unread += size
        if self._first:
            self._packet_sizes.append(size / packets)
        if self._usual:
            came_twice = size < (packets - 0.5) * self._usual  # a sender repeats its last packet when our ACK is slow
            self._surplus += size - (packets - came_twice) * self._usual
        return True
