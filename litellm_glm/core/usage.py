"""What an ask used: the host's own count, or an estimate where a reply ended before that came."""

import math
import re
from dataclasses import dataclass

from litellm_glm.schema.jsontext import Json

_BYTES_PER_TOKEN = 4  # of UTF-8, which is near the mark for English, code and Chinese alike
_TOKENS_PER_ATTACHMENT = 1600  # a screenshot; the size of its base64 says little
_ATTACHMENT = re.compile(rb";base64,[A-Za-z0-9+/=]+")
_COUNT = re.compile(r"([0-9]{1,15})(\.0)?")
_TOKEN_COUNTS = ("prompt_tokens", "completion_tokens")
_TOKEN_DETAILS = ("prompt_tokens_details", "completion_tokens_details")


@dataclass(frozen=True)
class Usage:
    tokens: Json  # in OpenAI's layout, with nothing in it but counts
    charge: float | None = None  # dollars, if the host says what it charged


def stated_usage(given: Json) -> Usage:
    totals = _counts(given)
    tokens: Json = {name: totals.get(name, 0) for name in _TOKEN_COUNTS}
    tokens["total_tokens"] = totals.get("total_tokens") or sum(tokens.values())
    tokens |= {name: counts for name in _TOKEN_DETAILS if (counts := _counts(given.get(name)))}
    charge = given.get("cost")
    is_amount = isinstance(charge, int | float) and not isinstance(charge, bool) and 0 <= charge < 1e9
    return Usage(tokens, float(given["cost"]) if is_amount else None)


def estimated_usage(sent: bytes, bytes_written: int) -> Usage:
    text, attachments = _ATTACHMENT.subn(b"", sent)
    bytes_sent = len(text) + attachments * _TOKENS_PER_ATTACHMENT * _BYTES_PER_TOKEN
    prompt, completion = (math.ceil(size / _BYTES_PER_TOKEN) for size in (bytes_sent, bytes_written))
    return Usage({"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion})


def _counts(usage: object) -> dict[str, int]:
    fields = usage.items() if isinstance(usage, dict) else ()
    # Some gateways write a count as 10.0 or "10".
    found = {name: _COUNT.fullmatch(str(count)) for name, count in fields if isinstance(count, int | float | str)}
    return {name: int(count[1]) for name, count in found.items() if count}
