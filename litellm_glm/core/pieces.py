"""What a streaming caller gets, before it is laid out as chunks. Neighbours with the same `subject` can be merged."""

import math
from dataclasses import dataclass
from enum import IntEnum

from litellm_glm.schema.jsontext import Json


class Leeway(IntEnum):
    """How long output may wait, in ticks of the driver."""

    NONE = 0
    SHORT = 1  # text and arguments
    LONG = 5  # reasoning, and what is held anyway


@dataclass(slots=True)
class Progress:
    """How near a reply is to its first text, in UTF-8 bytes."""

    written: int = 0  # by the model so far, of any kind
    room: float = math.inf  # for more text, until that has to go out


@dataclass(slots=True)
class Reasoning:
    text: str
    subject = "reasoning"

    def as_openai(self) -> Json:
        return {"reasoning_content": self.text}


@dataclass(slots=True)
class Text:
    text: str
    subject = "text"

    def as_openai(self) -> Json:
        return {"content": self.text}


@dataclass(slots=True)
class Arguments:
    """Some or all of a call's arguments. The first piece of a call has its id and name."""

    text: str
    index: int
    id: str = ""
    name: str = ""

    @property
    def subject(self) -> int:
        return self.index

    def as_openai(self) -> Json:
        if not self.id:
            return {"tool_calls": [{"index": self.index, "function": {"arguments": self.text}}]}
        function = {"name": self.name, "arguments": self.text}
        return {"tool_calls": [{"index": self.index, "id": self.id, "type": "function", "function": function}]}


@dataclass(slots=True)
class Pulse:
    """A sign of life: the host is writing, and all that it writes is being held."""

    text: str = ""
    subject = "pulse"

    def as_openai(self) -> Json:
        return {}


Piece = Reasoning | Text | Arguments | Pulse
