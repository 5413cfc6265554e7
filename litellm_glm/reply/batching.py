"""Merges pieces that arrive close together. LiteLLM's cost is per chunk, so this is where the speed comes from."""

import math

from litellm_glm.reply.draft import CALLS, REASONING, TEXT, Piece

WINDOWS = {REASONING: 0.2, TEXT: 0.05, CALLS: 0.05}  # seconds
_FULL = 64 * 1024  # characters


class Outbox:
    """Pieces that wait for the caller. It keeps no time itself: its owner takes them once `due` has come."""

    def __init__(self, *, batch: bool) -> None:
        self.due = math.inf
        self._batch = batch
        self._runs: list[tuple[str, list[Piece]]] = []
        self._size = 0
        self._last_subject: str | int | None = None  # a kind of text, or a call's index
        self._taken_at = 0.0

    @property
    def full(self) -> bool:
        """The reader should wait for the caller."""
        return self._size >= _FULL

    def put(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            kind, value = piece
            self._size += len(value[0]["function"]["arguments"] if kind == CALLS else value)
            subject = value[0]["index"] if kind == CALLS else kind
            begins = subject != self._last_subject or not self._batch
            if begins or not self._runs:
                self._runs.append((kind, []))
            self._runs[-1][1].append(piece)
            self._last_subject = subject
            self.due = min(self.due, 0 if begins or self._size >= _FULL else self._taken_at + WINDOWS[kind])

    def take(self, now: float) -> list[Piece]:
        pieces = [_merged(kind, run) for kind, run in self._runs]
        self._runs, self._size, self.due, self._taken_at = [], 0, math.inf, now
        return pieces


def _merged(kind: str, run: list[Piece]) -> Piece:
    if kind != CALLS:
        return kind, "".join([text for _, text in run])
    first = run[0][1][0]
    arguments = "".join([calls[0]["function"]["arguments"] for _, calls in run])
    return kind, [{**first, "function": {**first["function"], "arguments": arguments}}]
