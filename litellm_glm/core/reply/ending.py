"""A choice's finish reason."""

CALL_FINISHES = frozenset({"tool_calls", "function_call", "tool_use"})
NORMAL_FINISHES = CALL_FINISHES | {"stop", "end_turn", "stop_sequence", "eos", "eos_token"}


class Ending:
    """How far a choice's finish reason can be trusted. Some hosts put one on every chunk."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.bare = False  # the last one came in a chunk without output
        self.repeated = False  # output followed one
        self._on_first_output = False

    @property
    def habitual(self) -> bool:
        return self.repeated or self._on_first_output

    def take(self, reason: str, *, bare: bool, first: bool) -> None:
        self.repeated |= not bare and self.reason is not None
        self._on_first_output |= not bare and first
        self.bare = bare
        if self.reason is None or self.reason in NORMAL_FINISHES:  # a failure is not undone by a `stop` after it
            self.reason = reason
