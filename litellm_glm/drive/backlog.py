"""How much of the model's text may lie unread in a TCP socket. Linux's counts must tell, as TLS hides the bytes."""

import socket
import struct
from collections import deque
from contextlib import suppress
from statistics import median_high
from typing import Any

_TCP_INFO = struct.Struct("128xQ16xI")  # `tcpi_bytes_received` and `tcpi_data_segs_in`


class Backlog:
    """A live host sends a packet for each event, nearly all of it envelope. A packet of another size may be all text."""

    def __init__(self, connection: Any) -> None:
        self._socket = connection
        self._size = self._packets = 0  # all that the socket has received
        self._size_read = self._packets_read = 0
        self._first: tuple[int, int] | None = None  # the size, and the model's own bytes, at the first restart
        self._packet_sizes: deque[float] = deque(maxlen=16)
        self._usual = 0.0  # a packet's size
        self._text_share = 1.0

    def restart(self, written: int) -> None:
        """All has been read. `written` is how many bytes of it were the model's own."""
        self.grew()
        self._size_read, self._packets_read = self._size, self._packets
        size_then, written_then = self._first = self._first or (self._size, written)
        if self._packet_sizes and written > written_then:
            self._usual = median_high(self._packet_sizes)
            self._text_share = (written - written_then) / (self._size - size_then)

    def grew(self) -> bool:
        """Unlike `ioctl`, `getsockopt` keeps the interpreter's lock, for which a busy process would make us wait."""
        size, packets = self._size, self._packets
        with suppress(OSError, ValueError, struct.error):  # it has closed, or is no TCP socket
            info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            self._size, self._packets = _TCP_INFO.unpack(info)
        if self._first and self._size > size and self._packets > packets:
            self._packet_sizes.append((self._size - size) / (self._packets - packets))
        return self._size > size

    @property
    def text(self) -> float:
        """In bytes, as of the last `grew`."""
        size = self._size - self._size_read
        if not self._usual:
            return size
        events = min(self._packets - self._packets_read, round(size / self._usual))  # a packet may come twice
        return size * self._text_share + abs(size - events * self._usual)
