"""The scripted model's tokens: each byte, each pair of bytes, and GLM's tags. Both environments import this."""

import re

ENDS = (b"<|endoftext|>", b"<|user|>", b"<|observation|>")
SPECIAL = (*ENDS, b"<|system|>", b"<|assistant|>", b"[gMASK]", b"<sop>")
TAGS = tuple(
    form % name
    for name in (b"think", b"tool_call", b"arg_key", b"arg_value", b"tool_response")
    for form in (b"<%b>", b"</%b>")
)
BYTES = [bytes([value]) for value in range(256)]
PLAIN = BYTES + [first + second for first in BYTES for second in BYTES]
TOKENS = [*PLAIN, *SPECIAL, *TAGS]
IDS = {token: number for number, token in enumerate(TOKENS)}

_TAG = b"|".join(TAGS)
_TOKEN = re.compile(b"%b|(?:(?!%b).){1,2}" % (_TAG, _TAG), re.DOTALL)


def tokens_of(text):
    """A tag is one token, as in GLM. The rest goes two bytes at a time, which splits every long character."""
    return _TOKEN.findall(text.encode())


def unique_tokens_of(text):
    """The same, joined until no two are equal and none is a lone byte: a chain of weights can hold each only once."""
    tokens, pending = [], b""
    for token in tokens_of(text):
        pending += token
        if len(pending) > 1 and pending not in tokens:
            tokens.append(pending)
            pending = b""
    while pending and tokens and (len(pending) == 1 or pending in tokens):
        pending = tokens.pop() + pending
    return [*tokens, pending] if pending else tokens


def end_of(text):
    """GLM ends its turn by naming who speaks next."""
    return b"<|observation|>" if text.endswith("</tool_call>") else b"<|user|>"
