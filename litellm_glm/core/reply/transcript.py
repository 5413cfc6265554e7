"""The model's own words, from the tokens in `logprobs`, in place of what the server's parser made of them."""

import codecs

from litellm_glm.core.reply.markup import END_TOKENS
from litellm_glm.core.reply.text import THINK, THINK_END, ThinkTags
from litellm_glm.schema.jsontext import Json


class Transcript:
    """The parser is trusted with one thing, which no token shows: whether the chat template opened the reasoning."""

    def __init__(self) -> None:
        self.count = 0  # of tokens
        self.begins_with_answer: bool | None = None  # None until the parser has said
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a token may be part of a character
        self._parsed_as: str | None = None  # its first output
        self._unsorted = ""
        self._end_token = ""  # which is text after all if another token follows
        self._think: ThinkTags | None = None

    def take(self, tokens: list[Json], parsed_as: str | None, *, last: bool) -> tuple[str, str]:
        """The reasoning and the text in these tokens. `parsed_as` is `reasoning`, `answer` or None, for no output."""
        self.count += len(tokens)
        parts = []
        for token in tokens:
            is_end = token["token"] in END_TOKENS
            parts += [self._end_token, "" if is_end else self._decoder.decode(_bytes_of(token))]
            self._end_token = token["token"] if is_end else ""
        text = "".join(parts)

        if self.begins_with_answer is None:
            self._unsorted += text
            self._parsed_as = self._parsed_as or parsed_as
            text, opening = self._unsorted, self._unsorted.lstrip()
            if not last and (not self._parsed_as or THINK.startswith(opening) or THINK_END.startswith(opening)):
                return "", ""
            self.begins_with_answer = self._parsed_as != "reasoning" and not opening.startswith(THINK_END)
            if not self.begins_with_answer:
                self._think = ThinkTags(opened=True)
                text = opening.removeprefix(THINK) if opening.startswith(THINK) else text  # GLM-4.5 writes its own
        return self._think.feed(text, last=last) if self._think else ("", text)


def _bytes_of(token: Json) -> bytes:
    try:
        return bytes(iter(token["bytes"]))
    except (KeyError, TypeError, ValueError):
        return str(token["token"]).encode(errors="replace")
