"""A message's content as GLM takes it. The model is told of each part that it does not get, or it would make one up."""

import base64
import re
from contextlib import suppress

from litellm_glm.core.request.content import THINKING_PARTS, part_text
from litellm_glm.core.request.target import Target
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema.jsontext import Json

_MEDIA = {"image_url": "An image", "video_url": "A video", "file_url": "A file", "file": "A file"}
_DATA_URL = re.compile(r"data:([\w.+-]{1,32}/[\w.+-]{1,96})[^,]{0,128},")
_TEXT_TYPES = ("text/", "application/json", "application/xml")


def lower_content(message: Json, target: Target) -> str | list[Json]:
    content = message.get("content")
    if content is None:
        return str(message.get("refusal") or "")  # some chat templates print null as the word None
    if not isinstance(content, list | tuple):
        raise InvalidRequest("A message's content must be a string or a list of parts.", fragment=content)
    parts = [lowered for part in content if (lowered := _lower_part(part, message, target))]
    if any(isinstance(part, dict) for part in parts):
        return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return "\n".join(map(str, parts))  # a tool result given as parts is reported to be seen as empty


def _lower_part(part: object, message: Json, target: Target) -> str | Json:
    """Text, or a part for a vision model."""
    if (text := part_text(part)) is not None:
        return text
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in THINKING_PARTS or (kind == "tool_use" and message.get("tool_calls")):
        return ""
    if not isinstance(part, dict) or not isinstance(kind, str) or kind not in _MEDIA:
        return _left_out(f"The content part {quoted(kind)}", "GLM does not read it", "An attachment", target)

    media = {"url": part[kind]} if isinstance(part.get(kind), str) else part.get(kind)
    url = str(media.get("url") or media.get("file_data") or "") if isinstance(media, dict) else ""
    media_type = found[1].lower() if (found := _DATA_URL.match(url)) else ""
    if found and media_type.startswith(_TEXT_TYPES) and ";base64" in found[0]:
        with suppress(ValueError):
            return base64.b64decode(url[found.end() :]).decode("utf-8-sig")
    # LiteLLM's bridges make an image part of any document.
    if media_type == "application/pdf" or (not found and url.partition("?")[0].lower().endswith(".pdf")):
        if kind == "image_url" or not target.model.vision:
            return _left_out(f"The PDF in the content part {kind}", "this model cannot read it", "A PDF", target)
    elif not target.model.vision:
        why = f"{quoted(target.name)} reads text only, use a vision model"
        return _left_out(f"The content part {kind}", why, _MEDIA[kind], target)
    return {"type": kind, kind: media}


def _left_out(what: str, why: str, as_told: str, target: Target) -> str:
    target.cannot(what, why)
    return f"[{as_told} was here. It was left out, because this model cannot read it.]"
