"""A turn on somebody's own server: the model writes tokens, and the server's parser decides what is sent."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from litellm_glm.testing.characters import stops_in
from litellm_glm.testing.parsing import Parser, Span
from litellm_glm.testing.prompts import BYTES_PER_TOKEN, native_markup
from litellm_glm.testing.raw import Json, to_bytes
from litellm_glm.testing.software import Software
from litellm_glm.testing.turns import Turn

_TAG = rb"</?(?:think|tool_call|arg_key|arg_value)>"
_TOKEN = re.compile(rb"%b|(?:(?!%b).){1,%d}" % (_TAG, _TAG, BYTES_PER_TOKEN), re.DOTALL)


class Step(NamedTuple):
    """One token of a stream, and what the parser gives out for it."""

    token: bytes  # as `logprobs` shows it
    parsed: Turn


class Served(NamedTuple):
    turn: Turn
    steps: list[Step]
    tokens: int  # with the end token, whether or not it is listed


def tokens_of(words: str) -> list[bytes]:
    """Each tag is a token. Other tokens take no notice of where a character ends."""
    return _TOKEN.findall(to_bytes(words))


def is_only_words(turn: Turn) -> bool:
    """Whether a model alone could have caused this turn. If not, the script is about the wire, and is sent as it is."""
    plain_calls = all(
        isinstance(call.arguments, dict) and call.id is True and not call.as_object for call in turn.calls
    )
    return plain_calls and (turn.finish, turn.ending, turn.usage) == (None, None, None)


def serve(turn: Turn, body: Json, software: Software, *, thinks: bool) -> Served:
    words = turn.text + native_markup(turn.calls)
    if thinks and not words.startswith("<think>"):
        words = f"{turn.reasoning}</think>{words}"
    words, ended_by = _until_stopped(words, body)
    spans = list(Parser(software, body).spans(words, thinks=thinks))
    steps = [step for span in spans for step in _steps(span, software)]
    end = [Step(b"<|observation|>" if turn.calls else b"<|user|>", Turn())] * (ended_by == "model")

    calls = [span.call for span in spans if span.call]
    hidden = software.hides_length and calls and not any(span.kind == "cut call" for span in spans)
    finish = "length" if ended_by == "limit" and not hidden else "tool_calls" if calls else "stop"
    reasoning, text = ("".join(span.words for span in spans if span.kind == kind) for kind in ("reasoning", "text"))
    parsed = replace(turn, reasoning=reasoning, text=text, calls=calls, finish=finish)
    return Served(parsed, steps + end * software.lists_end_token, len(steps) + len(end))


def _until_stopped(words: str, body: Json) -> tuple[str, str]:
    """What is left of the words, and what ended them: the `model`, a `string` or the `limit`."""
    ended_by = "model"
    for stop in stops_in(body):
        if stop in words:
            words, ended_by = words[: words.index(stop)], "string"
    limit, tokens = body.get("max_tokens") or body.get("max_completion_tokens"), tokens_of(words)
    if limit and len(tokens) >= limit:
        return b"".join(tokens[:limit]).decode(errors="ignore"), "limit"
    return words, ended_by


def _steps(span: Span, software: Software) -> Iterator[Step]:
    tokens, held = tokens_of(span.words), b""
    for count, (token, shown) in enumerate(zip(tokens, _shown(tokens, software), strict=True), 1):
        # Text waits for the token that ends its last character.
        text = (held := held + token).decode(errors="ignore")
        text, held = (text, b"") if text.encode() == held else ("", held)
        calls = [span.call] if span.call and count == len(tokens) else []
        parsed = Turn(text * (span.kind == "text"), reasoning=text * (span.kind == "reasoning"), calls=calls)
        yield Step(shown, parsed)


def _shown(tokens: list[bytes], software: Software) -> Iterator[bytes]:
    """Two servers make each token valid text before they list its bytes, and lose characters by that."""
    held: list[bytes] = []
    for token in tokens:
        if software.token_bytes == "exact":
            yield token
        elif software.token_bytes == "replaced":
            yield re.sub("[\udc80-\udcff]", "\ufffd", token.decode(errors="surrogateescape")).encode()
        else:
            # It looks back only as far as the start of the last character.
            held.append(token)
            tails = (b"".join(held[at:]).decode(errors="replace") for at in reversed(range(len(held))))
            whole = next((tail for tail in tails if not tail.endswith("\ufffd")), "")
            held = [] if whole else held[-BYTES_PER_TOKEN:]
            yield whole.encode()
