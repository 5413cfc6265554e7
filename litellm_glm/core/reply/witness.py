"""Tokens that have lost characters cannot give a turn, but they still show where a server's parser has damaged one.

Each tag is a token of its own, so none is lost, and the ASCII that is left is in its order.
"""

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.reply.blocks import OPEN, Block
from litellm_glm.core.reply.fragments import RawCall
from litellm_glm.core.reply.markup import END_TOKENS, Scanner
from litellm_glm.core.reply.text import THINK_END
from litellm_glm.core.reply.words import Words
from litellm_glm.errors import MalformedToolArguments
from litellm_glm.schema import jsontext
from litellm_glm.strings import Lexicon, slices


def check_parser(written: str, words: Words, calls: list[RawCall]) -> None:
    """`written` is the text of the tokens. The rest is what the parser made of them."""
    left_as_text = (words.reasoning + words.prose + words.markup.held).count(OPEN)
    agrees = not calls or (_ends_in(written, calls) and not words.prose.endswith(END_TOKENS))
    if not agrees or written.count(OPEN) != left_as_text + len(calls):
        raise MalformedToolArguments(
            "The server's parser did not give the calls that the model wrote.",
            Delta.MARKUP_DOUBTFUL,
            fragment=written,
            correction="Your last reply was refused. Write a call's tags only to make it, and end with that.",
        )


def _ends_in(written: str, calls: list[RawCall]) -> bool:
    markup = Scanner(Lexicon(call.name for call in calls), expected=True)
    for part in slices(written.split(THINK_END, 1)[-1]):
        markup.feed(part)
    markup.close()
    if markup.sequel or len(markup.blocks) != len(calls):
        return False
    return all(map(_is_whole, calls, markup.blocks, strict=True))


def _is_whole(call: RawCall, block: Block) -> bool:
    arguments = jsontext.decode(call.arguments.encode() or b"{}")
    if not (block.complete and isinstance(arguments, dict) and len(arguments) == len(block.pairs)):
        return False
    # A parser writes other values anew, so their text may differ.
    return all(_keeps(str(arguments[key]), text) for key, text in block.pairs if type(arguments.get(key)) in (str, int))


def _keeps(value: str, written: str) -> bool:
    rest = iter(value)
    return all(character in rest for character in written if character.isascii())
