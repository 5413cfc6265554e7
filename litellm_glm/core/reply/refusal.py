"""A host's error, found in its body and read by its code."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone

from litellm_glm.catalog.refusals import CODES, OVERFLOW_WORDINGS, STATUSES, Failure
from litellm_glm.errors import HostError, LimitExceeded, quoted, redacted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_NO_ERROR_CODES = (None, "", 0, "0", 200, "200")
_VAGUE_CODES = ("1210", "1214")
_DAILY_QUOTA = "1304"
_RESET_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_RESET_ZONE = timezone(timedelta(hours=8))  # the host names no zone
# Behind a router, any other cause is about the router's own account with that provider.
_OF_THE_REQUEST = (Failure.CONTEXT_OVERFLOW, Failure.MODERATION)


def error_in(event: Json) -> object:
    """The error that a body or an event reports, if any."""
    if not event.get("choices") and (event.get("code") not in _NO_ERROR_CODES or event.get("object") == "error"):
        return event.get("error") or event
    return event.get("error")


def error_in_body(body: bytes) -> object:
    """The error in the body of a reply whose status is one, be that JSON or a gateway's page."""
    text = body.decode(errors="replace").strip()
    try:
        parsed = jsontext.parse(text.removeprefix("data:"))
    except ValueError, LimitExceeded:
        return text
    return (error_in(parsed) or parsed) if isinstance(parsed, dict) else text


def read_refusal(
    error: object, status: int, headers: Mapping[str, str], suspects: Sequence[str], secrets: Sequence[str]
) -> HostError:
    """Our error for the host's. `suspects` are the parts of the request that a vague refusal may mean."""
    fields = _fields_of(error)
    # OpenRouter says only "Provider returned error", and keeps the cause in `metadata`.
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    upstream = _upstream_error(metadata)
    said = redacted(": ".join(filter(None, map(_words_of, (fields, upstream)))), secrets)
    code = None if fields.get("code") is None else redacted(str(fields["code"]), secrets)
    failure, advice = _routed_cause(metadata, upstream) or _by_code(fields) or _by_status(status, code, said)

    if code in _VAGUE_CODES and suspects:
        advice = f"The likely cause is in: {', '.join(suspects)}."
    retry_after = headers.get("retry-after")
    if failure is Failure.QUOTA and (reset := _reset_time(said, code)):
        advice += f" It resets at {reset:%Y-%m-%d %H:%M:%S} (UTC+8)."
        retry_after = str(max(1, math.ceil((reset - datetime.now(_RESET_ZONE)).total_seconds())))
    if retry_after and not (retry_after.isascii() and retry_after.isprintable()):
        retry_after = None

    label = f"HTTP {status}" + (f", code {quoted(code, 40)[1:-1]}" if code else "")
    message = f"The host answered {label}: {quoted(said, 500)}. {advice}".rstrip()
    return HostError(message, fragment=said, failure=failure, code=code, retry_after=retry_after)


def _fields_of(error: object) -> Json:
    if isinstance(error, dict) and isinstance(errors := error.get("errors"), list) and errors:
        error = errors[0]  # Cloudflare's envelope
    return error if isinstance(error, dict) else {"message": error}


def _words_of(fields: Json) -> str:
    return str(fields.get("message") or fields.get("msg") or fields.get("detail") or "")


def _upstream_error(metadata: Json) -> Json:
    raw = metadata.get("raw")
    if isinstance(raw, dict):
        return _fields_of(error_in(raw) or raw)
    return _fields_of(error_in_body(raw.encode(errors="replace"))) if isinstance(raw, str) else {}


def _routed_cause(metadata: Json, upstream: Json) -> tuple[Failure, str] | None:
    if "flagged_input" in metadata:
        return CODES["content_policy_violation"]
    causes = (CODES.get(str(metadata.get("error_type"))), _by_code(upstream))
    return next((cause for cause in causes if cause and cause[0] in _OF_THE_REQUEST), None)


def _by_code(fields: Json) -> tuple[Failure, str] | None:
    if fields.get("type") == "rate_limited":
        return STATUSES[429]  # Mistral numbers this 1300, which is moderation at Z.ai
    return CODES.get(str(fields.get("code"))) or CODES.get(str(fields.get("type")))


def _by_status(status: int, code: str | None, said: str) -> tuple[Failure, str]:
    if status < 300 and code and re.fullmatch(r"[45]\d\d", code):
        status = int(code)  # inside a 200, gateways give the real status as the code
    if status in STATUSES:
        return STATUSES[status]
    if 300 <= status < 400:
        return STATUSES[404]
    if status < 500 and any(wording in said.lower() for wording in OVERFLOW_WORDINGS):
        return CODES["context_length_exceeded"]
    return Failure.BAD_REQUEST if 400 <= status < 500 else Failure.SERVER, ""


def _reset_time(said: str, code: str | None) -> datetime | None:
    if found := _RESET_TIME.search(said):
        try:
            return datetime.fromisoformat(found[0]).replace(tzinfo=_RESET_ZONE)
        except ValueError:
            return None
    if code == _DAILY_QUOTA:
        return datetime.now(_RESET_ZONE).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    return None
