"""What the model says, apart from how a host lays it out."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from litellm_glm.testing.raw import Drop, Json, to_json
from litellm_glm.testing.refusals import Refusal


@dataclass(frozen=True)
class Usage:
    prompt: int
    completion: int
    cached: int = 0  # part of `prompt`
    reasoning: int = 0  # part of `completion`


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str = field(default_factory=dict)  # a string is sent byte for byte
    id: str | Literal[True] | None = True  # True: the host makes a new one. None: there is none
    as_object: bool = False  # dict arguments are sent as an object, not as a string

    @property
    def argument_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else to_json(self.arguments)


@dataclass(frozen=True)
class Turn:
    """One answer, sent plain or streamed as the request asks."""

    text: str = ""
    _: KW_ONLY
    reasoning: str = ""
    calls: Sequence[Call] = ()
    finish: str | None = None  # None: `tool_calls` or `stop`, as fits. "": no finish reason is sent
    ending: Refusal | Drop | None = None  # comes in place of a stream's last chunk, or of a plain body
    usage: Usage | None = None  # None: counted
    piece: int = 8  # characters in each streamed delta
    pace: float = 0  # seconds between streamed deltas
    delay: float = 0  # seconds before the status line

    def __post_init__(self) -> None:
        if self.piece < 1:
            raise ValueError(f"piece is {self.piece}: a delta holds at least one character.")
