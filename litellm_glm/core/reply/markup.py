"""Finds GLM's native `<tool_call>` markup at the end of a text, however the text is split. It judges nothing."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto

from litellm_glm.catalog.limits import MAX_CALLS
from litellm_glm.core.reply.quoting import Quoting
from litellm_glm.core.reply.text import partial_ending
from litellm_glm.errors import LimitExceeded

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_KEY, _KEY_END, _VALUE, _VALUE_END = "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"
_TAGS = (OPEN, CLOSE, _KEY, _KEY_END, _VALUE, _VALUE_END)
_TAG = re.compile(f"({'|'.join(_TAGS)})")
_LONGEST_NAME = 256  # of a tool or a key


@dataclass
class Block:
    name: str = ""
    pairs: list[tuple[str, str]] = field(default_factory=list)
    named: bool = False  # the name is known to be whole
    complete: bool = False
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class _In(Enum):
    PROSE = auto()
    NAME = auto()
    KEY = auto()
    AFTER_KEY = auto()
    VALUE = auto()
    AFTER_VALUE = auto()  # nothing is escaped, so a value has ended only if a key or the closing tag follows
    DAMAGE = auto()  # a tag was out of place, so the block will never be complete
    AFTER_BLOCK = auto()


class Scanner:
    """Returns prose as soon as it is known to be prose, and keeps the blocks that may end the text."""

    def __init__(self, declared: Container[str]) -> None:
        self.blocks: list[Block] = []
        self._declared = declared
        self._state = _In.PROSE
        self._quoting = Quoting()
        self._discussing = False  # prose followed a block, so this text is about markup and none of it is a call
        self._partial = ""
        self._prose: list[str] = []
        self._key = ""
        self._value = self._value_end = 0  # places in the last block's pieces
        self._inner_values = 0  # pairs that were opened inside the value and are still open
        self._after_inner_key = False

    def feed(self, text: str) -> str:
        if self._discussing:
            return text
        if self._state is _In.PROSE and not self._partial and "<" not in text:
            self._quoting.add(text)
            return text
        text = self._partial + text
        self._partial = partial_ending(text, _TAGS)
        for piece in _TAG.split(text[: len(text) - len(self._partial)]):
            if piece:
                self._step(piece)
        if self._discussing:
            self._prose.append(self._partial)
            self._partial = ""
        prose = "".join(self._prose)
        self._prose.clear()
        return prose

    def close(self) -> str:
        """The last of the prose. After this, `blocks` are those that end the text."""
        partial, self._partial = self._partial, ""
        if not self.blocks:
            return partial
        if self._state is _In.AFTER_BLOCK and partial:
            self.blocks.append(Block())
        self.blocks[-1].name = self.blocks[-1].name.strip()
        self.blocks[-1].pieces.append(partial)
        return ""

    def _step(self, piece: str) -> None:
        if self._state is not _In.PROSE:
            if self._advance(self.blocks[-1], piece):
                self.blocks[-1].pieces.append(piece)
                return
            self._discussing = self.blocks[0].named
            self._say("".join(block.text for block in self.blocks))
            self.blocks, self._state = [], _In.PROSE
        if piece == OPEN and not self._discussing and not self._quoting.quoted():
            self.blocks, self._state = [Block(pieces=[piece])], _In.NAME
        else:
            self._say(piece)

    def _say(self, prose: str) -> None:
        self._prose.append(prose)
        self._quoting.add(prose)

    def _advance(self, block: Block, piece: str) -> bool:
        """Take the next piece of the markup, or return false if it shows that this is no call."""
        state, here = self._state, len(block.pieces)
        if state is _In.AFTER_VALUE and piece in (_KEY, CLOSE):
            block.pairs.append((self._key.strip(), "".join(block.pieces[self._value : self._value_end])))
            self._next_part(block, piece)
        elif state in (_In.VALUE, _In.AFTER_VALUE):
            if not piece.isspace():
                self._extend_value(piece, here)
        elif state is _In.NAME:
            if piece not in _TAGS:
                block.name += piece
                return len(block.name) <= _LONGEST_NAME and len(block.name.split()) <= 1
            if piece not in (_KEY, CLOSE) or not block.name.strip():
                return False
            block.name, block.named = block.name.strip(), True
            self._next_part(block, piece)
            return block.name in self._declared
        elif state is _In.KEY and piece not in _TAGS:
            self._key += piece
            return len(self._key) <= _LONGEST_NAME
        elif state is _In.KEY and piece == _KEY_END:
            self._state = _In.AFTER_KEY
        elif state is _In.AFTER_KEY and piece == _VALUE:
            self._state, self._value = _In.VALUE, here + 1
        elif state is _In.DAMAGE or (state in (_In.KEY, _In.AFTER_KEY) and piece in _TAGS):
            self._state = _In.AFTER_BLOCK if piece == CLOSE else _In.DAMAGE
        elif state is _In.AFTER_BLOCK and piece == OPEN:
            if len(self.blocks) == MAX_CALLS:
                raise LimitExceeded(f"The text has more than {MAX_CALLS} tool calls in a row.")
            self.blocks.append(Block())
            self._state = _In.NAME
        else:
            return piece.isspace()
        return True

    def _extend_value(self, piece: str, here: int) -> None:
        """A pair inside a value keeps its own closing tag. Otherwise a value that was left open, or a call that was
        begun again, would swallow what follows and still look whole."""
        self._state = _In.VALUE
        if piece == _VALUE and self._after_inner_key:
            self._inner_values += 1
        elif piece == _VALUE_END and self._inner_values:
            self._inner_values -= 1
        elif piece == _VALUE_END:
            self._state, self._value_end = _In.AFTER_VALUE, here
        self._after_inner_key = piece == _KEY_END

    def _next_part(self, block: Block, tag: str) -> None:
        block.complete = tag == CLOSE
        self._state, self._key = _In.AFTER_BLOCK if block.complete else _In.KEY, ""


def scan(text: str, declared: Container[str]) -> tuple[str, list[Block]]:
    """A whole text's prose, and the blocks that end it."""
    scanner = Scanner(declared)
    return scanner.feed(text) + scanner.close(), scanner.blocks
