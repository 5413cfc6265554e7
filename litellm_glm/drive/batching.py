"""Merges pieces that arrive close together. LiteLLM's cost is per chunk, so this is where the speed comes from."""

import math
from dataclasses import replace
from typing import NamedTuple

from litellm_glm.core.pieces import Leeway, Piece, Reasoning
from litellm_glm.drive.resting import EARLY, TICK, tick_after
from litellm_glm.errors import StreamAssemblyError

REASONING_WAIT = (Leeway.LONG - Leeway.SHORT) * TICK  # seconds past the tick at which an answer would go out
_FULL = 64 * 1024  # characters


class Batch(NamedTuple):
    pieces: list[Piece]
    last: bool  # the exchange now has its completion


class Batcher:
    """What a stream's reader has left for its caller: pieces, and then how it ended.

    It keeps no time itself: the caller takes a batch once `due` has come.
    """

    def __init__(self, *, merge: bool) -> None:
        self.closed = False  # the caller has had everything, or wants no more
        self._merge = merge
        self._runs: list[list[Piece]] = []  # each becomes one piece
        self._size = 0
        self._subject: str | int | None = None  # of the last piece, which may have been taken
        self._pieces_due = math.inf
        self._tick = 0.0  # the first since a batch was taken
        self._ended = False
        self._error: BaseException | None = None
        self._told = False  # the caller knows how the request ended

    @property
    def due(self) -> float:
        return 0 if self._ended or self.closed else self._pieces_due

    @property
    def full(self) -> bool:
        """The reader should wait for the caller."""
        return self._size >= _FULL

    def put(self, pieces: list[Piece], *, last: bool = False, unread_since: float = math.inf) -> bool:
        """Returns whether the batch is now due sooner, so that the caller has to be told.

        The time that reasoning lay unread counts towards its wait.
        """
        before = self._pieces_due
        first_tick = tick_after(unread_since) - EARLY if unread_since < self._tick else self._tick
        for piece in pieces:
            self._size += len(piece.text)
            begins = piece.subject != self._subject or not self._merge
            if begins or not self._runs:
                self._runs.append([])
            self._runs[-1].append(piece)
            self._subject = piece.subject
            due = first_tick + REASONING_WAIT if isinstance(piece, Reasoning) else self._tick
            self._pieces_due = min(self._pieces_due, 0 if begins or self._size >= _FULL else due)
        self._ended = last
        return last or self._pieces_due < before

    def fail(self, error: BaseException) -> None:
        if not self._ended:
            self._ended, self._error = True, error

    def take(self, now: float) -> Batch:
        """The pieces that came before a failure are delivered before it is raised."""
        if self._error and not self._runs:
            error, self._error, self.closed, self._told = self._error, None, True, True
            raise error
        self.closed = self._told = self._ended and not self._error
        pieces = [replace(run[0], text="".join([piece.text for piece in run])) for run in self._runs]
        self._runs, self._size, self._pieces_due, self._tick = [], 0, math.inf, tick_after(now) - EARLY
        return Batch(pieces, self.closed)

    def check_whole(self) -> None:
        """For a read after closing. If that just ended, LiteLLM would finish half a turn with `stop`, and cache it."""
        if not self._told:
            self._told = True
            raise StreamAssemblyError("The stream was closed or cancelled before its end.")
