"""Saves each exchange that was asked again or failed, as a fixture that `audit` replays."""

import json
import logging
import os
import threading
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from litellm.litellm_core_utils.redact_messages import should_redact_message_logging

from litellm_glm.catalog.limits import MAX_KEPT_BYTES
from litellm_glm.core.credentials import without_credentials
from litellm_glm.core.exchange import Exchange
from litellm_glm.errors import GLMError, redacted
from litellm_glm.fixtures import SavedCaller, SavedReply
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

FOLDER_VARIABLE = "GLM_CAPTURE_FOLDER"  # not a setting: whoever may add a deployment must not choose where we write
MAX_FILES, MAX_BYTES = 1000, 256 * 2**20
_OURS = "glm-????????T????????????Z-????????.*"
_CONTENT = ("messages", "functions", "response_format")
_waiting = threading.BoundedSemaphore(16)  # a stalled disk costs captures, and not memory
_writing = threading.Lock()
_log = logging.getLogger("litellm_glm")


def folder(call_details: Json) -> str | None:
    """Where this call may be saved. A capture holds messages, so it obeys what LiteLLM's logs do."""
    where = os.environ.get(FOLDER_VARIABLE)
    if not where or call_details["litellm_params"].get("no-log") or should_redact_message_logging(call_details):
        return None
    return where


def save(where: str, exchange: Exchange, request: Json, error: GLMError | None, secrets: tuple[str, ...]) -> None:
    """Returns at once. Without every reply whole there is nothing to replay."""
    asks = exchange.asks
    if not (error or len(asks) > 1) or not any(ask.received for ask in asks):
        return
    if any(len(ask.received) > MAX_KEPT_BYTES for ask in asks):
        return
    settings = exchange.settings.model_dump(exclude_defaults=True) | {"host": exchange.host.name}
    if exchange.host.raw_text and not asks[0].variation.raw_text:
        settings["raw_text"] = False
    report = exchange.report()
    fields = {
        "about": f"Failed with {type(error).__name__}." if error else "Asked again, and delivered.",
        "origin": "Saved by the plugin.",
        "request_id": report["request_id"],
        "response_id": report["response_id"],
        "settings": settings,
        "caller": {name: getattr(exchange.caller, name) for name in SavedCaller.model_fields},
        "request": _without_keys(request),
    }
    with suppress(TypeError, ValueError):  # a value that was dropped from the request need not be JSON
        head = jsontext.encode(fields)  # now, as the caller will go on to change its messages
        arguments = (Path(where), head, [(ask.status, ask.received, ask.interruption) for ask in asks], secrets)
        if _waiting.acquire(blocking=False):
            try:
                threading.Thread(target=_write, args=arguments, name="litellm-glm-capture").start()
            except RuntimeError:  # the process may start no more threads
                _waiting.release()


def _without_keys(request: Json) -> Json:
    """A parameter or a tool that was dropped, such as an MCP server, may hold a key of its own."""
    content = {name: request[name] for name in _CONTENT if name in request}
    if isinstance(tools := request.get("tools"), list):
        content["tools"] = [
            tool if isinstance(tool, dict) and "function" in tool else without_credentials(tool) for tool in tools
        ]
    return cast(Json, without_credentials({name: request[name] for name in request if name not in content})) | content


def _write(
    where: Path, head: bytes, replies: list[tuple[int, bytearray, GLMError | None]], secrets: tuple[str, ...]
) -> None:
    try:
        with _writing:
            saved = [
                SavedReply.from_wire(status, bytes(body), interruption).model_dump(exclude_defaults=True)
                for status, body, interruption in replies
            ]
            text = redacted(json.dumps(json.loads(head) | {"replies": saved}, ensure_ascii=False), secrets)
            where.mkdir(mode=0o700, parents=True, exist_ok=True)
            name = f"glm-{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{uuid.uuid4().hex[:8]}"
            # It is renamed once it is whole, so `audit` never reads half of one.
            part = where / f"{name}.part"
            part.touch(mode=0o600, exist_ok=False)
            part.write_text(text, encoding="utf-8", errors="backslashreplace")
            part.rename(part.with_suffix(".json"))
            _prune(where)
    except OSError as error:
        _log.warning("An exchange was not saved in %s: %s.", FOLDER_VARIABLE, error.strerror)
    finally:
        _waiting.release()


def _prune(where: Path) -> None:
    size = 0
    for count, path in enumerate(sorted(where.glob(_OURS), reverse=True), 1):
        with suppress(FileNotFoundError):  # another worker prunes too
            size += path.stat().st_size
            if count > MAX_FILES or size > MAX_BYTES:
                path.unlink()
