"""The grammar of one call in GLM's native markup, read as it comes, and the ways in which it gets damaged.

<tool_call>NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>
"""

import re
from enum import Enum, auto

from litellm_glm.strings import Lexicon

OPEN, CLOSE = "<tool_call>", "</tool_call>"
KEY, _KEY_END, _VALUE, _VALUE_END = "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"
TAGS = (OPEN, CLOSE, KEY, _KEY_END, _VALUE, _VALUE_END)
LONGEST_NAME = 256  # of a tool or a key

# The name, also as other model families introduce it: `functions.f`, `<function=f>`, `<name>f`, `name: "f"`.
_HEAD = re.compile(r"""\s*<?(?:(?:function|tool|name)s?[.=:>]\s*)?["']?([\w.:/-]*)(.*)""", re.DOTALL)
_JSON = re.compile(rf"(?:{OPEN}\s*)++(?:```\w*\s*)?[{{\[]")
_WORD = re.compile(r"[\w-]+")
_MENTION = re.compile(rf"(?:{OPEN})++[\w-]*(?:{KEY})?[,.]? [\w-]+[ ,.]+[^\W\d_]")  # "the <tool_call> tag opens it"


def repeated_unit(text: str) -> str:
    """The shortest string that gives the text when it is repeated: `ab` for `ababab`.

    Two copies of a text hold a third, shifted by one unit. If it has no shorter unit, that shift is its whole length.
    """
    return text[: (text * 2).find(text, 1)]


class _In(Enum):
    HEAD = auto()  # all between the opening tag and the next one
    KEY = auto()
    AFTER_KEY = auto()
    VALUE = auto()
    AFTER_VALUE = auto()  # nothing is escaped, so a value has ended only if a key or the closing tag follows
    DAMAGE = auto()
    END = auto()


class Block:
    """It is given the text in pieces, each a whole tag or text without one."""

    def __init__(self, declared: Lexicon, opening: str = OPEN, *, name: str = "") -> None:
        """With a `name`, the opening tag was lost and the block begins at its first key."""
        self.name = name
        self.pairs: list[tuple[str, str]] = []
        self.damaged = bool(name)  # something was out of place, so it will never be complete
        self.pieces = [opening]
        self._declared = declared
        self._state = _In.DAMAGE if name else _In.HEAD
        self._word = ""  # the head or the key that is being read
        self._value = self._value_end = 0  # places in `pieces`
        self._inner_values = 0  # pairs that were opened inside the value and are still open
        self._after_inner_key = False

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def in_head(self) -> bool:
        return self._state is _In.HEAD

    @property
    def is_empty(self) -> bool:
        return self.in_head and not self._word.strip()

    @property
    def ended(self) -> bool:
        return self._state is _In.END

    @property
    def complete(self) -> bool:
        return self.ended and not self.damaged

    @property
    def is_json(self) -> bool:
        return bool(_JSON.match(self.text))

    @property
    def names_a_tool(self) -> bool:
        """The start of a declared name counts: it may have been cut."""
        named = bool(self.name) and self._declared.has_start(self.name)
        return named and not _MENTION.match(self.text)

    @property
    def has_a_name(self) -> bool:
        return bool(self.name) and not self.damaged and not _MENTION.match(self.text)

    def add(self, piece: str) -> None:
        state, here = self._state, len(self.pieces)
        self.pieces.append(piece)
        if piece == OPEN and self.is_empty:
            return  # the opening tag, said again
        if state is _In.AFTER_VALUE and piece in (KEY, CLOSE):
            self.pairs.append((self._word.strip(), "".join(self.pieces[self._value : self._value_end])))
            self._next_part(piece)
        elif state in (_In.VALUE, _In.AFTER_VALUE):
            if not piece.isspace():
                self._extend_value(piece, here)
        elif state in (_In.HEAD, _In.KEY) and piece not in TAGS:
            self._word += piece[: LONGEST_NAME + 1 - len(self._word)]
            if len(self._word) > LONGEST_NAME:
                self.close()
                self._damage(piece)
        elif state is _In.HEAD:
            self._read_head(piece)
        elif state is _In.KEY and piece == _KEY_END:
            self._state = _In.AFTER_KEY
        elif state is _In.AFTER_KEY and piece == _VALUE:
            self._state, self._value = _In.VALUE, here + 1
        elif state is not _In.END and not (state is _In.AFTER_KEY and piece.isspace()):
            self._damage(piece)

    def close(self) -> None:
        """No more is needed to know its name."""
        if self.in_head:
            self._read_head("")
        if not self.name and self.is_json:
            self.name = self._declared_in(self.text)

    def _read_head(self, tag: str) -> None:
        found = _HEAD.fullmatch(self._word)
        assert found
        self.name, is_bare = found[1], self._word.strip() == found[1]
        # Such as `f:0`, `ff`, a name in backticks, or `<invoke name="f">`.
        may_hide_name = self.name not in self._declared and (tag or self._word.lstrip().startswith("<"))
        if may_hide_name and (inside := self._declared_in(f"{self._word} {repeated_unit(self.name)}")):
            self.name, is_bare = inside, False
        if is_bare and self.name and tag in (KEY, CLOSE):
            self._next_part(tag)
        elif tag or not is_bare:
            if tag in (_KEY_END, _VALUE):  # the first key may be stuck to the name
                self.name = self._declared.longest_start_of(self.name) or self.name
            self._damage(tag)

    def _declared_in(self, text: str) -> str:
        return next((word[0] for word in _WORD.finditer(text) if word[0] in self._declared), "")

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

    def _next_part(self, tag: str) -> None:
        self._state, self._word = _In.END if tag == CLOSE else _In.KEY, ""

    def _damage(self, piece: str) -> None:
        self.damaged, self._state = True, _In.END if piece == CLOSE else _In.DAMAGE
