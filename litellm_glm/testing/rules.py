"""What a host refuses. Where Z.ai's documents and its behaviour may differ, the documents are enforced."""

import json
import re
from collections.abc import Iterator
from typing import Any

from litellm_glm.testing.characters import Character, value_at
from litellm_glm.testing.models import MODELS, Model, model_within
from litellm_glm.testing.raw import Json
from litellm_glm.testing.refusals import Refusal

type _Problems = Iterator[tuple[int, str]]
_ROLES = ("system", "user", "assistant", "tool")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_UNICODE_PATTERN = re.compile(r'"pattern": "[^"]*\\[pP]\{')
_MAX_TOOLS = 128
_MAX_STOPS = 4
_MAX_CHOICES = 128


def serving_model(body: Json, character: Character) -> Model:
    return model_within(character.answering_model(body))


def refusal_for(body: Json, character: Character) -> Refusal | None:
    problem = next(_problems(body, character), None)
    return refuse(character, *problem) if problem else None


def refuse(character: Character, code: int, message: str | None = None) -> Refusal:
    """Only the vendor has business codes."""
    refusal = Refusal(code, message)
    return refusal if character.vendor else Refusal(None, refusal.content["error"]["message"], refusal.http_status)


def _problems(body: Json, character: Character) -> _Problems:
    # Only the first problem is ever taken, so each check may rely on those before it.
    yield from _shape(body)
    if character.vendor and body["model"].lower() not in MODELS:
        yield 1211, "Unknown model, please check the model code"
    model = serving_model(body, character)
    yield from _fields(body, character)
    yield from _past_calls(body["messages"])
    if character.vendor:
        yield from _vendor_messages(body["messages"], model)
        yield from _vendor_parameters(body, model)
        yield from _vendor_tools(body.get("tools") or [])
        yield from _vendor_thinking(body, model, character)


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _shape(body: Json) -> _Problems:
    if not isinstance(body.get("model"), str) or not body.get("messages"):
        yield 1213, "The request must be a JSON object with model and messages"
    for name in ("messages", "tools"):
        if not _is_list_of(dict, body.get(name) or []):
            yield 1214, f"{name} must be a list of objects"
    for message in body["messages"]:
        if not isinstance(content := message.get("content") or "", str) and not _is_list_of(dict, content):
            yield 1214, "content must be a string or a list of parts"
        if not _is_list_of(dict, message.get("tool_calls") or []):
            yield 1214, "tool_calls must be a list of objects"
    for name in ("max_tokens", "max_completion_tokens", "n"):
        if body.get(name) is not None and (type(body[name]) is not int or body[name] < 1):
            yield 1210, f"{name} must be a positive integer"
    if (body.get("n") or 1) > _MAX_CHOICES:
        yield 1210, f"n must be at most {_MAX_CHOICES}"
    if not isinstance(stop := body.get("stop") or [], str) and not _is_list_of(str, stop):
        yield 1214, "stop must hold strings"


def _fields(body: Json, character: Character) -> _Problems:
    if character.only_fields and (extra := body.keys() - character.only_fields):
        yield 1214, f"Unsupported parameters: {', '.join(sorted(extra))}"
    for path, value in character.refused_values.items():
        if value_at(body, path) == value:
            yield 1214, f"{path} does not support {value}"
    if character.exclusive_fields and all(name in body for name in character.exclusive_fields):
        yield 1215, f"{' and '.join(character.exclusive_fields)} cannot be given together"
    for index, message in enumerate(body["messages"]):
        if character.only_message_fields and (extra := message.keys() - character.only_message_fields):
            yield 1214, f"Extra inputs are not permitted in messages[{index}]: {', '.join(sorted(extra))}"
    for tool in body.get("tools") or []:
        if tool.get("type") not in character.tool_types:
            yield 1214, "A tool's type is illegal"
        if tool["type"] == "function" and not isinstance(value_at(tool, "function.name"), str):
            yield 1214, "A function has no name"


def _past_calls(messages: list[Json]) -> _Problems:
    for call in (call for message in messages for call in message.get("tool_calls") or []):
        if not value_at(call, "function.name"):
            yield 1214, "A past tool call has no name"
        try:
            arguments = json.loads(call["function"].get("arguments"))
        except TypeError, ValueError, RecursionError:
            arguments = None
        if not isinstance(arguments, dict):
            yield 1214, "A past tool call's arguments are not a JSON object in a string"


def _vendor_messages(messages: list[Json], model: Model) -> _Problems:
    roles = [message.get("role") for message in messages]
    if any(role not in _ROLES for role in roles):
        yield 1214, "Incorrect role information"
    if "user" not in roles:
        yield 1214, "The messages parameter is illegal: there is no user message"
    parts = [part for message in messages if isinstance(message.get("content"), list) for part in message["content"]]
    if not model.vision and any(part.get("type") != "text" for part in parts):
        yield 1210, "This model takes text only"


def _in_hundredths(value: Any, lowest: float) -> bool:
    return type(value) in (int, float) and lowest <= value <= 1 and round(value, 2) == value


def _vendor_parameters(body: Json, model: Model) -> _Problems:
    for name, lowest in (("temperature", 0), ("top_p", 0.01)):
        if body.get(name) is not None and not _in_hundredths(body[name], lowest):
            yield 1210, f"{name} must be from {lowest} to 1, with two decimals"
    if (body.get("max_tokens") or 0) > model.max_output:
        yield 1210, f"max_tokens must be from 1 to {model.max_output}"
    if (stop := body.get("stop")) is not None and (not isinstance(stop, list) or len(stop) > _MAX_STOPS):
        yield 1214, f"stop must be a list of at most {_MAX_STOPS} strings"
    for name, longest in (("user_id", 128), ("request_id", 64)):
        if (value := body.get(name)) is not None and not (isinstance(value, str) and 6 <= len(value) <= longest):
            yield 1214, f"{name} must have 6 to {longest} characters"
    if body.get("tool_stream") and (not body.get("stream") or model.tool_stream is False):
        yield 1210, "tool_stream needs stream, and GLM-4.6 or later"
    formats = ("text", "json_object", "json_schema")
    if body.get("response_format") and value_at(body, "response_format.type") not in formats:
        yield 1214, "response_format.type is illegal"


def _vendor_tools(tools: list[Json]) -> _Problems:
    if len(tools) > _MAX_TOOLS:
        yield 1214, f"There are more than {_MAX_TOOLS} tools"
    for index, tool in enumerate(tools):
        if not isinstance(definition := tool.get(tool["type"]), dict):
            yield 1214, f"tools[{index}].{tool['type']} cannot be empty"
        elif tool["type"] == "function":
            if not _TOOL_NAME.fullmatch(definition["name"]):
                yield 1214, f"tools[{index}].function.name is illegal"
            if definition.get("description") is None or definition.get("parameters") is None:
                yield 1214, f"tools[{index}].function needs description and parameters"
            if _UNICODE_PATTERN.search(json.dumps(definition["parameters"])):
                yield 1210, "Invalid API parameter, please check the documentation"


def _vendor_thinking(body: Json, model: Model, character: Character) -> _Problems:
    kind, effort = value_at(body, "thinking.type"), body.get("reasoning_effort")
    if body.get("thinking") is not None and kind not in ("enabled", "disabled"):
        yield 1214, "thinking.type must be enabled or disabled"
    if not isinstance(value_at(body, "thinking.clear_thinking"), bool | None):
        yield 1214, "thinking.clear_thinking must be a boolean"
    if character.lenient_thinking:
        return
    if model.thinking == "always" and kind == "disabled":
        yield 1210, "This model always thinks and thinking cannot be disabled; use low, high or max"
    if model.efforts and effort is not None and effort not in model.efforts:
        yield 1210, f"reasoning_effort must be one of {', '.join(model.efforts)}"
