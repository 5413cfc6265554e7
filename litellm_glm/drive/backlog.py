"""How much of the model's text may lie unread in a TCP socket. Linux's counts must tell, as TLS hides the bytes."""

import socket
import struct
from collections import deque
from statistics import median_high
from typing import Any

_TCP_INFO = struct.Struct("128xQ16xI")  # `tcpi_bytes_received` and `tcpi_data_segs_in`
_SHORTER_KEY = len("reasoning_content") - len("content")  # so much more text fits in a packet of the same size


class Backlog:
    """A live host sends a packet for each event, nearly all of it envelope. What departs from that may be text."""

    def __init__(self, connection: Any) -> None:
        self._socket = connection
        self._size = self._packets = 0  # all that the socket has received

        # Since the last restart.
        self._unread_size = self._unread_events = 0
        self.text = 0.0  # bytes, as of the last look

        # What the host usually sends.
        self._first: tuple[int, int] | None = None  # the size, and the model's own bytes, when we began to learn
        self._packet_sizes: deque[float] = deque(maxlen=16)
        self._usual_size = 0.0
        self._text_share = 1.0

    def restart(self) -> None:
        """The HTTP client has taken all that has come."""
        self.look()
        self._unread_size = self._unread_events = 0
        self.text = 0.0

    def learn(self, written: int) -> None:
        """`written` counts the model's own bytes up to the restart. Call it before the next look."""
        size_then, written_then = self._first = self._first or (self._size, written)
        if self._packet_sizes and written > written_then:
            self._usual_size = median_high(self._packet_sizes)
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
        if self._first:
            self._packet_sizes.append(size / packets)
        came_twice = size < (packets - 0.5) * self._usual_size  # a sender repeats its last packet when our ACK is slow
        self._unread_size += size
        self._unread_events += packets - came_twice
        surplus = self._unread_size - self._unread_events * self._usual_size
        # Smaller packets have an envelope that we do not know.
        unusual = max(surplus + self._unread_events * _SHORTER_KEY, -surplus) if self._usual_size else 0
        self.text = self._unread_size * self._text_share + unusual
        return True
