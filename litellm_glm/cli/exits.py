"""How a command ends. docs/cli.md lists the codes."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAULT = 1  # the command ran, and found something that we cannot put right
    BAD_INPUT = 2  # an option or a file; typer uses it too
    BAD_SETUP = 3  # the key, address, model or port
    INTERRUPTED = 130


class Stop(Exception):
    """The command cannot go on, for a reason that the user can mend."""

    def __init__(self, message: str, code: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.code = code
