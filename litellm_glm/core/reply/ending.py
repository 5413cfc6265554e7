"""A choice's finish reason."""

CALL_FINISHES = frozenset({"tool_calls", "function_call", "tool_use"})
NORMAL_FINISHES = CALL_FINISHES | {"stop", "end_turn", "stop_sequence", "eos", "eos_token"}


class Ending:
    """How far a choice's finish reason can be trusted. Some hosts put one on every chunk."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.bare = False  # the last one came in a chunk without output
        self.repeated = False  # several chunks of output had one
        self.habitual = False  # that, or the very first chunk had one

    def take(self, reason: str, *, bare: bool, first: bool) -> None:
        self.repeated |= self.reason is not None and (self.habitual or not bare)
        self.habitual |= self.repeated or first
        self.bare = bare
        if self.reason is None or self.reason in NORMAL_FINISHES:  # a failure is not undone by a `stop` after it
            self.reason = reason

    def is_final(self, *, counted: bool) -> bool:
        """Whether the choice is whole even if no more comes. `counted` says that the usage has come."""
        if self.reason is None:
            return False
        return (self.bare and counted) if self.habitual else (self.bare or counted)
