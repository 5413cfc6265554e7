"""The caller's tools, as the host is told of them and as replies are checked against them."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_INLINED_BYTES
from litellm_glm.core.request.target import Target
from litellm_glm.errors import InvalidRequest, UnsupportedRequest, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.outline import Outline
from litellm_glm.schema.patterns import without_property_classes
from litellm_glm.schema.schemas import Schema, schema_from, written
from litellm_glm.schema.walking import rewritten
from litellm_glm.strings import Lexicon

POSSIBLE_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_PROPERTY_CLASS = re.compile(rb"\\\\[pP]\{")  # as JSON writes it
_NO_PARAMETERS = {"type": "object", "properties": {}}


@dataclass
class Tool:
    name: str  # as the caller declared it
    wire_name: str
    strict: bool
    source: bytes  # its schema, compiled only if the tool is called

    @cached_property
    def schema(self) -> Schema:
        return schema_from(self.source, self.strict)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.schema.root, self.schema)

    @property
    def needs_arguments(self) -> bool:
        fits = self.schema.fits({})
        return bool(self.schema.root.get("required")) if fits is None else not fits


class ToolsByName(dict[str, Tool]):
    @cached_property
    def names(self) -> Lexicon:
        """Ask only once all tools are in."""
        return Lexicon(self)


@dataclass
class Toolset:
    wire: list[Json] = field(default_factory=list)
    by_name: ToolsByName = field(default_factory=ToolsByName)  # under both of a tool's names
    intricate: list[tuple[Tool, Json]] = field(default_factory=list)  # with their entries, for `settle_schemas`


def wire_name(name: str) -> str:
    """A name that GLM takes. It depends on nothing else, so that past calls keep it when the tool list changes."""
    if POSSIBLE_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', name[:55])}_{digest}"


def lower_tools(tools: object, target: Target) -> Toolset:
    toolset, host = Toolset(), target.host
    if not isinstance(tools, list | tuple | None):
        raise InvalidRequest("tools must be a list.", fragment=tools)
    for position, declared in enumerate(tools or ()):
        if not isinstance(declared, dict):
            raise InvalidRequest(f"tools[{position}] must be an object.", fragment=declared)
        kind = str(declared.get("type") or "function")
        if kind == "function":
            _add_function(toolset, declared, position, target)
        # OpenAI's own web_search and mcp tools have the same types, but not the body that Z.ai needs.
        elif (has_it := host.tool_types is None or kind in host.tool_types) and kind != "custom" and declared.get(kind):
            toolset.wire.append(declared)
        else:
            why = f"it needs a `{kind}` object" if has_it and kind != "custom" else "this host has no such tool"
            target.cannot(f"The tool of type {quoted(kind)}", why)
    if host.max_tools and len(toolset.wire) > host.max_tools:
        raise UnsupportedRequest(f"tools has {len(toolset.wire)} entries, and this host takes {host.max_tools}.")
    return toolset


def _add_function(toolset: Toolset, declared: Json, position: int, target: Target) -> None:
    function = declared.get("function")
    if not isinstance(function, dict) or not isinstance(name := function.get("name"), str) or not name:
        raise InvalidRequest(f"tools[{position}] needs a function with a name.", fragment=function)
    parameters = function.get("parameters") or _NO_PARAMETERS
    if not isinstance(parameters, dict):
        raise InvalidRequest(f"The parameters of the tool {quoted(name)} must be a JSON Schema.", fragment=parameters)

    # Some clients put `strict` beside the function.
    strict = function.get("strict", declared.get("strict")) is True
    parameters, source = written(parameters)
    tool = Tool(name, wire_name(name), strict, source)
    if (other := toolset.by_name.get(tool.wire_name)) and other.name != name:
        raise InvalidRequest(f"The tools {quoted(other.name)} and {quoted(name)} would have one name: rename one.")
    toolset.by_name[tool.name] = toolset.by_name[tool.wire_name] = tool
    if tool.wire_name != name:
        target.journal.changed(f"tool {quoted(name)}: sent as {tool.wire_name}")
    lowered = {"name": tool.wire_name, "description": function.get("description") or name}
    lowered["parameters"] = _typed(parameters)
    if strict and target.host.json_schema:
        lowered["strict"] = True
    toolset.wire.append({"type": "function", "function": lowered})
    if strict or b'"$ref"' in source or _PROPERTY_CLASS.search(source):
        toolset.intricate.append((tool, lowered))


def settle_schemas(toolset: Toolset, target: Target) -> None:
    """The part of lowering that walks schemas, and so may take long."""
    added = in_vain = 0  # bytes that inlining has added, and would have added to the schemas that did not fit
    for tool, lowered in toolset.intricate:
        parameters = lowered["parameters"]
        # GLM sends a nested argument as a string when its schema is a reference.
        growth = tool.schema.growth if in_vain <= MAX_INLINED_BYTES and b'"$ref"' in tool.source else None
        if growth is not None and added + growth <= MAX_INLINED_BYTES:
            parameters, added = _typed(tool.schema.inlined), added + growth
            target.journal.changed("tools: references inlined")
        elif growth is not None:
            in_vain += growth
        # Z.ai answers such a pattern with a bare "bad parameter". Calls are still checked against it.
        has_class = target.host.has_vendor_limits and _PROPERTY_CLASS.search(tool.source)
        if has_class and jsontext.depth(parameters) <= MAX_DEPTH:
            if (plainer := rewritten(parameters, without_property_classes)) != parameters:
                target.journal.changed(f"tool {quoted(tool.name)}: a pattern with a Unicode class is checked, not sent")
            parameters = plainer
        lowered["parameters"] = parameters
        if tool.strict:
            tool.schema.require_usable(f"the strict tool {quoted(tool.name)}", target.budget)
    toolset.intricate.clear()


def _typed(parameters: Json) -> Json:
    if parameters.get("type"):
        return parameters
    return {"type": "object"} | {key: value for key, value in parameters.items() if key != "type"}
