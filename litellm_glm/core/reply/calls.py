"""A call as the host sent it, made into one that a client can run, or refused."""

import re
import uuid
from dataclasses import dataclass

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.limits import MAX_NAME_CHARS
from litellm_glm.core.journal import Journal
from litellm_glm.core.reply.arguments import Parsed, read_arguments, restated_by_schema
from litellm_glm.core.reply.blocks import CLOSE, OPEN, Block, repeated_unit
from litellm_glm.core.reply.fitting import as_the_template_means, fitting_once_parsed
from litellm_glm.core.reply.fragments import RawCall
from litellm_glm.core.reply.markup import scan
from litellm_glm.core.reply.values import conform, untagged
from litellm_glm.core.request.plan import Plan
from litellm_glm.core.request.tools import POSSIBLE_NAME, Tool, ToolsByName, Toolset
from litellm_glm.errors import MalformedToolArguments, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import current_budget
from litellm_glm.schema.jsontext import Json

_JSON_IN_NAME = re.compile(rf"([^\s({{]{{1,{MAX_NAME_CHARS}}}+)\s*+(?:\((\{{.*\}})\)|(\{{.*\}}))", re.DOTALL)


@dataclass
class CheckedCall:
    name: str
    arguments: str
    value: Json
    tool: Tool | None
    fits: bool | None  # None if that cannot be told
    repairs: set[Delta]
    id: str = ""
    unrepaired: str | None = None  # valid JSON that had keys or types to repair

    def as_openai(self) -> Json:
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": self.arguments}}


def repair_call(raw: RawCall, plan: Plan, *, last_ask: bool) -> CheckedCall:
    name, name_repair, inside_name = _read_name(raw.name, plan.tools)
    tool = plan.tools.by_name.get(name)
    text = raw.arguments
    blank = text.strip() in ("", "null", '""')
    parsed = Parsed({}, "{}") if blank else read_arguments(text, raw.last_fragment)
    if parsed is None and tool:
        parsed = restated_by_schema(text, raw.last_fragment, tool.schema)
    # A tool that takes raw input may be given just that. Cut JSON is still cut.
    if parsed is None and tool and (key := plan.caller.raw_input_tools.get(tool.name)) and text.lstrip()[0] not in '{"':
        parsed = Parsed({key: text}, jsontext.spell({key: text}))
    if parsed is None:
        raise _invalid(tool, text)
    call = checked_call(name, parsed, tool)
    if inside_name:
        in_name = checked_call(name, inside_name, tool)
        if call.value and not jsontext.same(call.value, in_name.value):
            raise _invalid(tool, raw.name + text)
        call, blank = in_name, False
    call.id = raw.id
    call.repairs.update(filter(None, [name_repair]))

    if tool and not call.value and tool.needs_arguments:
        if blank or tool.strict or not last_ask:
            raise MalformedToolArguments(
                f"The call to {quoted(tool.name)} came without its required arguments.",
                Delta.ARGUMENTS_LOST,
                fragment=text,
            )
        call.repairs.add(Delta.ARGUMENTS_LOST)
    elif blank:
        call.repairs.add(Delta.ARGUMENTS_EMPTY)
    return call


def checked_call(name: str, parsed: Parsed, tool: Tool | None, *, from_markup: bool = False) -> CheckedCall:
    """A call whose keys and types are repaired by its tool's schema. The text is kept if nothing needed that."""
    value, text, repairs = parsed
    if tool is None:
        return CheckedCall(name, text, value, None, True, set(repairs))
    schema = tool.schema
    fits = schema.fits(value)
    if fits and not from_markup and all(untagged(key) == key for key in jsontext.keys_in(value)):
        return CheckedCall(tool.name, text, value, tool, True, set(repairs))

    # The validator does not know exact numbers, so it is given each repair as that reads back.
    mended = text
    exact, more = conform(jsontext.parse(text, exact=True), tool.outline)
    if more:
        mended = jsontext.spell(exact)
        fits = schema.fits(value := jsontext.parse(mended))
    del exact
    repaired = mended
    if fits is False and (fitting := fitting_once_parsed(mended, schema)):
        mended, more = fitting, more | {Delta.VALUE_TYPE}
    if from_markup:
        mended = as_the_template_means(mended, tool)
        more.discard(Delta.VALUE_TYPE)  # markup has no types to get wrong
    if mended is not repaired:
        fits = schema.fits(value := jsontext.parse(mended))
    if fits and current_budget().left <= 0:
        fits = None  # a repair may have been left out
    unrepaired = None if mended is text else text
    return CheckedCall(tool.name, mended, value, tool, fits, more | repairs, unrepaired=unrepaired)


def settled_id(id: str, used: set[str], journal: Journal) -> str:
    """The host's id if it can be used and no earlier call of the turn has it, otherwise a new one."""
    if not id or len(id) > MAX_NAME_CHARS or id in used:
        journal.met(Delta.CALL_ID)
        id = new_id()
    used.add(id)
    return id


def named(tool: Tool | None) -> str:
    """For a message. A name that the caller did not declare is the model's own text, which must stay out of logs."""
    return quoted(tool.name) if tool else "an undeclared tool"


def new_id() -> str:
    return f"call_{uuid.uuid4().hex[:24]}"


def block_arguments(block: Block) -> Parsed | None:
    """Markup's pairs, every value still a string. None if a key comes twice."""
    pairs = dict(block.pairs)
    return Parsed(pairs, jsontext.spell(pairs)) if len(pairs) == len(block.pairs) else None


def _read_name(given: str, tools: Toolset) -> tuple[str, Delta | None, Parsed | None]:
    """The tool's name, its repair, and any arguments that were inside it.

    A server's parser takes for the name whatever follows `<tool_call>`, up to the separator that it expects:

    - a declared name, with a tag or white space stuck to it;
    - a declared name said several times, as a stream repeats it with each fragment;
    - another possible name, which is the agent's to refuse;
    - the whole call, as markup, as `name({...})` or as `name{...}`.
    """
    declared = tools.by_name
    if given in declared:
        return given, None, None
    if (bare := untagged(given)) in declared:
        return bare, Delta.NAME_DAMAGED, None
    if (unit := repeated_unit(given)) in declared:
        return unit, Delta.NAME_REPEATED, None
    if POSSIBLE_NAME.fullmatch(given):
        return given, None, None

    inner = given.strip().removeprefix(OPEN).removesuffix(CLOSE)
    prose, scanned = scan(OPEN + inner + CLOSE, declared.names)
    blocks = [] if scanned.sequel else scanned.blocks
    name, arguments = "", None
    if not prose and len(blocks) == 1 and blocks[0].complete and blocks[0].pairs:
        name, arguments = blocks[0].name, block_arguments(blocks[0])
    elif found := _JSON_IN_NAME.fullmatch(inner.strip()):
        name, arguments = found[1], read_arguments(found[2] or found[3])
    if name in declared and arguments:
        return name, Delta.ARGUMENTS_IN_NAME, arguments
    problem = "a name that no tool can have" if given else "no name"
    raise MalformedToolArguments(f"A tool call has {problem}.", Delta.NAME_INVALID, fragment=given)


def names_meant(given: str, declared: ToolsByName) -> list[str]:
    """The names that a broken call may have had."""
    bare = untagged(given)
    if bare in declared or not bare:
        return [bare] if bare else []
    return list(declared.names.starting_with(bare)) or [declared.names.longest_start_of(bare) or bare]


def _invalid(tool: Tool | None, text: str) -> MalformedToolArguments:
    return MalformedToolArguments(
        f"The arguments of the call to {named(tool)} are cut or are not one JSON object.",
        Delta.ARGUMENTS_INVALID,
        fragment=text,
    )
