"""A host's error, found in its body and read by its code."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone

from litellm_glm.catalog.refusals import CODES, STATUSES, Failure
from litellm_glm.errors import HostError, LimitExceeded, quoted, redacted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_NO_ERROR_CODES = (None, "", 0, "0", 200, "200")
_VAGUE_CODES = ("1210", "1214")
_ABOUT_THINKING = re.compile("think|reasoning|思考|推理", re.I)
_DAILY_QUOTA = "1304"
_RESET_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_RESET_ZONE = timezone(timedelta(hours=8))  # the host names no zone
# vLLM and its kin have no code for a full context. This is never applied over one of Z.ai's codes.
_UNCODED_OVERFLOW = re.compile(r"maximum context length|longer than the model's context length|context window", re.I)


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
    except (ValueError, LimitExceeded):
        return text
    return (error_in(parsed) or parsed) if isinstance(parsed, dict) else text


def blames_thinking(error: HostError) -> bool:
    """Z.ai has no code of its own for a thinking level that the model does not take."""
    return error.failure is Failure.BAD_REQUEST and bool(_ABOUT_THINKING.search(str(error.fragment)))


def read_refusal(
    error: object, status: int, headers: Mapping[str, str], suspects: Sequence[str], secrets: Sequence[str]
) -> HostError:
    """Our error for the host's. `suspects` are the parts of the request that a vague refusal may mean."""
    fields = error if isinstance(error, dict) else {"message": error}
    said = redacted(str(fields.get("message") or fields.get("msg") or fields.get("detail") or ""), secrets)
    code = None if fields.get("code") is None else redacted(str(fields["code"]), secrets)
    failure, advice = CODES.get(code or "") or CODES.get(str(fields.get("type"))) or _by_status(status, code, said)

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


def _by_status(status: int, code: str | None, said: str) -> tuple[Failure, str]:
    if status < 300 and code and re.fullmatch(r"[45]\d\d", code):
        status = int(code)  # inside a 200, gateways give the real status as the code
    if status in STATUSES:
        return STATUSES[status]
    if 300 <= status < 400:
        return STATUSES[404]
    if 400 <= status < 500:
        return CODES["1261"] if _UNCODED_OVERFLOW.search(said) else (Failure.BAD_REQUEST, "")
    return Failure.SERVER, ""


def _reset_time(said: str, code: str | None) -> datetime | None:
    if found := _RESET_TIME.search(said):
        try:
            return datetime.fromisoformat(found[0]).replace(tzinfo=_RESET_ZONE)
        except ValueError:
            return None
    if code == _DAILY_QUOTA:
        return datetime.now(_RESET_ZONE).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    return None
