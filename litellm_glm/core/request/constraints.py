"""What the caller demands of the turn, and how the host and the model are told. reply/demands.py checks it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from litellm_glm.core.request.target import Target
from litellm_glm.core.request.tools import Tool, Toolset
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.schemas import Schema, schema_from, written

FORMAT_TYPES = ("text", "json_object", "json_schema")


@dataclass(frozen=True)
class Choice:
    mode: Literal["auto", "none", "required"] = "auto"
    only: tuple[str, ...] | None = None  # wire names, if not every tool may be called
    single: bool = False  # at most one call

    def allows(self, tool: Tool | None) -> bool:
        return self.mode != "none" and (self.only is None or (tool is not None and tool.wire_name in self.only))

    @property
    def form(self) -> str | None:
        """The nearest `tool_choice` that hosts know."""
        if self.mode == "required" and self.only and len(self.only) == 1:
            return "named"
        return None if self.mode == "auto" else self.mode

    def native(self, target: Target) -> Json:
        if self.form not in target.host.tool_choices:
            return {}
        if self.form == "named" and self.only:
            return {"tool_choice": {"type": "function", "function": {"name": self.only[0]}}}
        return {"tool_choice": self.form}

    def enforced_by(self, target: Target) -> bool:
        # For `none` a server only stops looking for calls, so a model that is not told writes them into its text.
        exact = self.form == "named" or (self.form == "required" and self.only is None)
        return exact and target.host.enforces_choice and self.form in target.host.tool_choices

    @property
    def instruction(self) -> str | None:
        if self.mode == "none":
            return "Answer in text now. Do not call any tool."
        if self.only is None:
            return "You must call one of the tools now. Do not answer in text." if self.mode == "required" else None
        which = f"the tool {self.only[0]}" if len(self.only) == 1 else f"one of the tools {', '.join(self.only)}"
        if self.mode == "required":
            return f"You must call {which} now. Do not answer in text or call another tool."
        return f"If you call a tool now, it must be {which}."


@dataclass(frozen=True)
class Format:
    """A demand for a JSON answer: any object, or a value that fits `schema`."""

    given: Json
    schema: Schema | None = None

    def native(self, target: Target) -> Json:
        if self.schema and target.host.json_schema:
            return {"response_format": self.given}
        root = self.schema.inlined if self.schema else {"type": "object"}
        wants_object = root.get("type", "object" if "properties" in root else None) == "object"
        return {"response_format": {"type": "json_object"}} if wants_object and target.json_mode else {}

    def instruction(self, *, with_tools: bool) -> str:
        opening = "Call tools as you need them. Your final answer" if with_tools else "Your answer"
        if not self.schema:
            return f"{opening} must be one JSON object, with no code fence and no other text."
        purpose = self.given["json_schema"].get("description")
        return (
            f"{opening} must be JSON that fits this JSON Schema, with no code fence and no other text."
            + (f" Its purpose: {purpose}" if purpose else "")
            + f"\n{jsontext.encode(self.schema.inlined).decode()}"
        )


def read_choice(request: Json, tools: Toolset) -> Choice:
    given = request.get("tool_choice") or "auto"
    single = request.get("parallel_tool_calls") is False and bool(tools.by_name)
    kind = given.get("type", "function") if isinstance(given, dict) else given
    if kind in ("auto", "none"):
        return Choice("none" if kind == "none" else "auto", single=single)
    if kind in ("required", "any"):
        if not tools.by_name:
            raise InvalidRequest("tool_choice is required, but tools has no function.", fragment=given)
        return Choice("required", single=single)
    if isinstance(given, dict) and kind == "function":
        return Choice("required", (_declared(given, tools),), single)
    if isinstance(given, dict) and kind == "allowed_tools":
        allowed = given.get("allowed_tools", given)
        if isinstance(allowed, dict) and isinstance(listed := allowed.get("tools"), list):
            only = tuple(dict.fromkeys(_declared(entry, tools) for entry in listed))
            mode = allowed.get("mode", "auto")
            if mode == "auto" or (mode == "required" and only):
                return Choice(mode, only, single) if only else Choice("none")
    raise InvalidRequest("tool_choice must be auto, none, required, a function or allowed_tools.", fragment=given)


def _declared(entry: object, tools: Toolset) -> str:
    function = entry.get("function", entry) if isinstance(entry, dict) else None
    name = function.get("name") if isinstance(function, dict) else None
    if not isinstance(name, str) or name not in tools.by_name:
        raise InvalidRequest(f"tool_choice names {quoted(name)}, which is not a function in tools.", fragment=entry)
    return tools.by_name[name].wire_name


def read_format(given: object) -> Format | None:
    if not given:
        return None
    given = _in_openai_form(given)
    if not isinstance(given, dict) or given.get("type") not in FORMAT_TYPES:
        raise InvalidRequest("response_format must have the type text, json_object or json_schema.", fragment=given)
    if given["type"] != "json_schema":
        return Format(given) if given["type"] == "json_object" else None
    described = given.get("json_schema")
    if not isinstance(described, dict) or not isinstance(described.get("schema", {}), dict):
        raise InvalidRequest("response_format needs a json_schema object with a schema.", fragment=given)
    if not described.get("schema"):
        return Format(given)
    root, source = written(described["schema"])
    schema = schema_from(source, described.get("strict") is True)
    return Format(given | {"json_schema": described | {"schema": root}}, schema)


def _in_openai_form(given: object) -> object:
    """A pydantic class, or a schema that stands beside the type as other APIs have it, as a `json_schema`."""
    if isinstance(given, type) and issubclass(given, BaseModel):
        described = {"name": given.__name__, "schema": given.model_json_schema()}
    elif isinstance(given, dict) and given.get("type") in ("json_object", "json_schema") and "json_schema" not in given:
        schema = given.get("schema") or given.get("response_schema")
        if not schema:
            return given
        described = {"name": "answer", "schema": schema}
        described |= {key: given[key] for key in ("name", "description", "strict") if key in given}
    else:
        return given
    return {"type": "json_schema", "json_schema": described}
