"""Finds attempts at a call in GLM's native markup, however the text is split. It judges nothing."""

import re
from collections.abc import Collection

from litellm_glm.catalog.limits import MAX_CALLS
from litellm_glm.core.reply.blocks import CLOSE, KEY, LONGEST_NAME, OPEN, TAGS, Block
from litellm_glm.core.reply.quoting import Quoting
from litellm_glm.core.reply.text import BOX_END, SENTENCE_ENDS, partial_ending
from litellm_glm.errors import LimitExceeded
from litellm_glm.strings import Lexicon, slices

END_TOKENS = ("<|observation|>", "<|user|>", "<|endoftext|>", "<|assistant|>")
_AFTER_CALL = (*END_TOKENS, BOX_END, CLOSE)  # these say nothing when they follow a block
_TOKENS = (*TAGS, *END_TOKENS, BOX_END)
_TOKEN = re.compile(f"({'|'.join(map(re.escape, _TOKENS))})")
_LAST_WORD = re.compile(r"(?<![\w>-])(?<!\w )([\w-]++)\s*+\Z")
_COLONS = (":", "：")


class Scanner:
    """Returns prose as soon as it is known to be prose, and holds the row of blocks that may be an attempt at calls.

    Markup is prose if it is quoted, names no declared tool, or stands inside a sentence. Otherwise it is held, with
    any text that follows it: the model may have gone on as if its call had run.
    """

    def __init__(self, declared: Lexicon, *, expected: bool = False) -> None:
        """With `expected`, no parser stands before us, so markup is how every call comes, whatever its name."""
        self.expected = expected
        self.blocks: list[Block] = []
        self.sequel: list[str] = []  # the text after the blocks
        self.has_end_token = False
        self.mentioned: list[Block] = []  # markup for declared tools that stood inside a sentence
        self.follows_markup = False  # the prose has markup too, so this row may be one more example
        self._declared = declared
        self._partial = ""  # an ending that may become a tag
        self._prose: list[str] = []  # not yet returned
        self._last_prose = ""  # enough of its end to hold a name
        self._quoting = Quoting()

    @property
    def is_introduced(self) -> bool:
        """Whether the prose leads up to the blocks, as it does to a quotation."""
        return self._last_prose.rstrip().endswith(_COLONS)

    @property
    def held(self) -> str:
        return "".join([*(block.text for block in self.blocks), *self.sequel])

    def feed(self, text: str) -> str:
        if not (self.blocks or self._partial or "<" in text):
            self._saw(text)
            return text
        text = self._partial + text
        self._partial = partial_ending(text, _TOKENS)
        for piece in _TOKEN.split(text[: len(text) - len(self._partial)]):
            if piece:
                self._take(piece)
        return self._fresh_prose()

    def close(self) -> str:
        """The last of the prose. After this, what is held is final."""
        partial, self._partial = self._partial, ""
        last = self.blocks[-1] if self.blocks and not self.sequel else None
        if partial and last and not last.ended:
            last.pieces.append(partial)  # a cut tag is no part of a name or a value
        elif partial and last and OPEN.startswith(partial):
            self.blocks.append(Block(self._declared, partial))
        elif partial:
            self._take(partial)
        if self.blocks and not self._is_attempt():
            self._release()
        return self._fresh_prose()

    def _take(self, piece: str) -> None:
        if not self.blocks:
            self._take_prose(piece)
        elif self.sequel:
            self.sequel.append(piece)
        elif self.blocks[-1].ended:
            self._take_after_block(piece)
        else:
            self._take_in_block(self.blocks[-1], piece)

    def _take_prose(self, piece: str) -> None:
        if piece == OPEN and not self._quoting.quoted():
            self.follows_markup |= self._last_prose.rstrip().endswith(CLOSE)
            self.blocks = [Block(self._declared)]
        elif piece == KEY and (word := self._last_word()) and self._lost_its_opening_tag(word):
            self.blocks = [Block(self._declared, KEY, name=word)]
        else:
            self._prose.append(piece)
            self._saw(piece)

    def _take_in_block(self, block: Block, piece: str) -> None:
        opens_row = block.in_head and len(self.blocks) == 1
        if opens_row and piece == OPEN and not block.is_empty:
            block.close()
            if not self._is_call(block) and not block.is_json:
                self._release()
                self._take_prose(piece)
                return
        block.add(piece)
        # Text flows on as soon as the head shows that this is no call. JSON shows that only at its end.
        if opens_row and not (block.in_head or self._is_call(block) or block.is_json):
            self._release()

    def _take_after_block(self, piece: str) -> None:
        if piece == OPEN:
            if len(self.blocks) == MAX_CALLS:
                raise LimitExceeded(f"The text has more than {MAX_CALLS} tool calls in a row.")
            self.blocks.append(Block(self._declared))
        elif piece.isspace() or piece in _AFTER_CALL:
            self.has_end_token |= piece in END_TOKENS
            self.blocks[-1].add(piece)
        elif self._is_attempt() and not self._is_inside_a_sentence(piece):
            self.sequel = [piece]
        else:
            self._release()
            self._take_prose(piece)

    def _is_attempt(self) -> bool:
        """Whether a block names a declared tool, or one was cut before it could, where no sentence was under way."""
        for block in self.blocks:
            block.close()
        first = self.blocks[0]
        if not (first.name or first.ended or self._lead_in()) and (first.is_json or not first.damaged):
            return True
        return any(map(self._is_call, self.blocks))

    def _is_call(self, block: Block) -> bool:
        return block.names_a_tool or (self.expected and block.has_a_name)

    def _is_inside_a_sentence(self, following: str) -> bool:
        """Whether words lead up to the row, or go on after it on its line. A tag or a token is no word."""
        last = self.blocks[-1]
        if self.has_end_token or following.lstrip().startswith("<"):
            return False
        gap = last.text.rpartition(CLOSE)[2] + following[: len(following) - len(following.lstrip())]
        # A damaged block may have ended at a tag inside a value, so what follows it shows nothing.
        return bool(self._lead_in()) or (last.complete and "\n" not in gap and following.lstrip()[0].islower())

    def _lead_in(self) -> str:
        """The end of the prose, unless it ends a sentence. The template puts a call right after a colon."""
        before = self._last_prose.rstrip(" \t\r\n*_")
        return "" if before.endswith(SENTENCE_ENDS) or self._last_prose.endswith(_COLONS) else before

    def _last_word(self) -> str:
        found = _LAST_WORD.search(self._last_prose, self._last_prose.rfind(">") + 1)
        return found[1] if found else ""

    def _lost_its_opening_tag(self, word: str) -> bool:
        return word in self._declared and not self._quoting.quoted()

    def _release(self) -> None:
        if len(self.mentioned) < MAX_CALLS:
            self.mentioned += [block for block in self.blocks if block.ended and block.names_a_tool]
        self.follows_markup |= bool(self.mentioned)
        self._prose.append(held := self.held)
        self._saw(held)
        self.blocks, self.sequel, self.has_end_token = [], [], False

    def _saw(self, prose: str) -> None:
        self._quoting.add(prose)
        self._last_prose = (self._last_prose + prose)[-LONGEST_NAME:]

    def _fresh_prose(self) -> str:
        prose = "".join(self._prose)
        self._prose.clear()
        return prose


def scan(text: str, declared: Collection[str] | Lexicon) -> tuple[str, Scanner]:
    """A whole text's prose, and the scanner that holds the rest."""
    scanner = Scanner(declared if isinstance(declared, Lexicon) else Lexicon(declared))
    return "".join(map(scanner.feed, slices(text))) + scanner.close(), scanner
