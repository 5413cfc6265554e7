"""`litellm-glm audit`."""

from pathlib import Path

from litellm_glm.cli.audit import folder, view
from litellm_glm.cli.audit.layouts import Saved, read_reply, read_request
from litellm_glm.cli.audit.source import Source
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen
from litellm_glm.errors import GLMError, InvalidRequest, InvalidSettings, LimitExceeded
from litellm_glm.fixtures import Fixture, Outcome
from litellm_glm.library import deltas_present, normalize_response
from litellm_glm.reports import Report
from litellm_glm.schema.jsontext import Json


def run(screen: Screen, path: str, request_path: str | None, host: str | None, *, strict: bool) -> Exit:
    if path == request_path == "-":
        raise Stop("The reply and the request cannot both come from standard input.")
    if path != "-" and Path(path).is_dir():
        if request_path or host:
            raise Stop("--request and --host are for one reply. A folder's fixtures have their own.")
        return folder.run(screen, path, strict=strict)
    request = read_request(Source.read(request_path)) if request_path else None
    source = Source.read(path)
    try:
        saved = read_reply(source)
        outcome = _judged(saved, request, {"host": host} if host else {})
    except InvalidRequest as error:
        raise Stop(f"{request_path or source.name}: the request is invalid. {error}") from None
    except LimitExceeded as error:
        raise Stop(f"{source.name}: {error}") from None

    line = _line_of(outcome.error, source)
    if screen.as_json:
        screen.json(view.as_json(saved, outcome, line))
    else:
        view.show(screen, source.name, saved, outcome, line)
        if request is None and not isinstance(saved.reply, Fixture):
            screen.say("\nWith --request, calls and markup are also checked against your tools.", "dim")
    return Exit.FAULT if outcome.error or (strict and outcome.report.deltas) else Exit.OK


def _judged(saved: Saved, request: Json | None, settings: Json) -> Outcome:
    reply = saved.reply
    if isinstance(reply, Fixture):
        changes = {"request": reply.request | (request or {}), "settings": reply.settings | settings}
        return reply.model_copy(update=changes).play()
    request = {"model": saved.model} | (request or {})
    try:
        normalized = normalize_response(reply, request, settings=settings)
    except InvalidRequest, InvalidSettings:
        raise
    except GLMError as error:
        if error.fragment is reply:  # the user has the file
            error.fragment = None
        deltas = deltas_present(reply, request, settings=settings)
        return Outcome(Report(deltas=[delta.kind for delta in deltas]), error=error)
    return Outcome(normalized.glm_report, normalized.as_openai_dict())


def _line_of(error: GLMError | None, source: Source) -> int | None:
    """Where the bytes that could not be read stand in the file."""
    if error is None or not isinstance(error.fragment, bytes):
        return None
    torn = error.fragment.partition(b"\n")[0].decode(errors="replace").strip()
    # By its end, since a cut event also begins many whole ones.
    numbered = enumerate(source.text.split("\n"), 1)
    return next((number for number, line in numbered if torn and line.rstrip().endswith(torn)), None)
