"""A call as the host sent it, made into one that a client can run, or refused."""

import re
import uuid
from dataclasses import dataclass

from litellm_glm import jsontext
from litellm_glm.deltas import Delta
from litellm_glm.errors import MalformedToolArguments, quoted
from litellm_glm.jsontext import Json
from litellm_glm.reply import markup
from litellm_glm.reply.arguments import read_arguments, restated_by_schema
from litellm_glm.reply.fragments import RawCall
from litellm_glm.reply.values import conform, untagged
from litellm_glm.request.tools import POSSIBLE_NAME, Tool, Toolset

_JSON_IN_NAME = re.compile(r"([^\s({]+)\s*(?:\((\{.*\})\)|(\{.*\}))", re.DOTALL)


@dataclass
class Call:
    name: str
    arguments: str
    value: Json
    tool: Tool | None
    fits: bool
    id: str = ""
    unrepaired: str | None = None  # valid JSON that had keys or types to repair

    def as_openai(self) -> Json:
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": self.arguments}}


def repair_call(raw: RawCall, tools: Toolset, met: set[Delta], *, last_ask: bool) -> Call:
    name, inside_name = _read_name(raw.name, tools, met)
    tool = tools.by_name.get(name)
    text = raw.arguments
    blank = text.strip() in ("", "null", '""')
    read = ({}, "{}") if blank else read_arguments(text, raw.last_fragment, met)
    if read is None and tool:
        read = restated_by_schema(text, raw.last_fragment, tool.schema, met)
    if read is None:
        raise _invalid(name, text)
    call = checked_call(name, *read, tool, met, raw.id)
    if tool and inside_name is not None:
        named = checked_call(name, jsontext.parse(inside_name), inside_name, tool, met, raw.id)
        if call.value and not jsontext.same(call.value, named.value):
            raise _invalid(name, raw.name + text)
        call, blank = named, False

    if tool and not call.value and tool.needs_arguments:
        met.add(Delta.ARGUMENTS_LOST)
        if blank or tool.strict or not last_ask:
            raise MalformedToolArguments(
                f"The call to {quoted(tool.name)} came without its required arguments.",
                Delta.ARGUMENTS_LOST,
                fragment=text,
            )
    elif blank:
        met.add(Delta.ARGUMENTS_EMPTY)
    return call


def checked_call(name: str, value: Json, text: str, tool: Tool | None, met: set[Delta], id: str = "") -> Call:
    """A call whose keys and types are repaired by its tool's schema. The text is kept if nothing needed that."""
    if tool is None:
        return Call(name, text, value, None, True, id)
    fits = tool.schema.fits(value)
    if not fits or any(untagged(key) != key for key in jsontext.keys_in(value)):
        exact = jsontext.parse(text, exact=True)
        if (repaired := conform(exact, tool.schema, met)) is not exact:
            mended = jsontext.spell(repaired)
            value = jsontext.parse(mended)
            return Call(tool.name, mended, value, tool, tool.schema.fits(value) is not False, id, text)
    return Call(tool.name, text, value, tool, fits is not False, id)


def settled_id(id: str, used: set[str], met: set[Delta]) -> str:
    """The host's id if it is one that no earlier call of the turn has, otherwise a new one."""
    if not id or id in used:
        met.add(Delta.CALL_ID)
        id = new_id()
    used.add(id)
    return id


def new_id() -> str:
    return f"call_{uuid.uuid4().hex[:24]}"


def block_arguments(block: markup.Block) -> str | None:
    """Markup's pairs as JSON, every value still a string. None if a key comes twice."""
    pairs = dict(block.pairs)
    return jsontext.spell(pairs) if len(pairs) == len(block.pairs) else None


def _read_name(given: str, tools: Toolset, met: set[Delta]) -> tuple[str, str | None]:
    """The tool's name, and the JSON text of any arguments that were inside it."""
    declared = tools.by_name
    if given in declared:
        return given, None
    if (bare := untagged(given)) in declared:
        met.add(Delta.NAME_DAMAGED)
        return bare, None
    if given and (unit := given[: (given * 2).find(given, 1)]) in declared:
        met.add(Delta.NAME_REPEATED)
        return unit, None
    if POSSIBLE_NAME.fullmatch(given):
        return given, None

    inner = given.strip().removeprefix(markup.OPEN).removesuffix(markup.CLOSE)
    prose, blocks = markup.scan(markup.OPEN + inner + markup.CLOSE, declared)
    name, arguments = "", None
    if not prose and len(blocks) == 1 and blocks[0].complete and blocks[0].pairs:
        name, arguments = blocks[0].name, block_arguments(blocks[0])
    elif (found := _JSON_IN_NAME.fullmatch(inner.strip())) and (read := read_arguments(found[2] or found[3], "", met)):
        name, arguments = found[1], read[1]
    if name in declared and arguments is not None:
        met.add(Delta.ARGUMENTS_IN_NAME)
        return name, arguments
    problem = f"the name {quoted(given)}, which no tool can have" if given else "no name"
    raise MalformedToolArguments(f"A tool call has {problem}.", Delta.NAME_INVALID, fragment=given)


def _invalid(name: str, text: str) -> MalformedToolArguments:
    return MalformedToolArguments(
        f"The arguments of the call to {quoted(name)} are cut or are not one JSON object.",
        Delta.ARGUMENTS_INVALID,
        fragment=text,
    )
