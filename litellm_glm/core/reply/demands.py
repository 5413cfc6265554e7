"""Holds a turn to what the caller demanded: `tool_choice`, strict tools and `response_format`."""

import re

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.journal import Journal
from litellm_glm.core.reply.calls import CheckedCall, named
from litellm_glm.core.request.constraints import Choice, Format
from litellm_glm.core.request.tools import Tool
from litellm_glm.errors import ConstraintViolation, LimitExceeded
from litellm_glm.schema import jsontext

_OPENING_FENCE = re.compile(r"(`{3,})[a-zA-Z0-9]*")


def check_calls(calls: list[CheckedCall], choice: Choice, text: str) -> None:
    if choice.mode == "required" and not calls:
        raise ConstraintViolation(
            "tool_choice demands a call, and the model made none.",
            Delta.TOOL_CHOICE_IGNORED,
            fragment=text,
            correction="Your last reply was refused because it called no tool.",
        )
    for call in calls:
        if not choice.allows(call.tool):
            known_as = call.tool.wire_name if call.tool else call.name
            raise ConstraintViolation(
                f"tool_choice does not allow the call to {named(call.tool)}.",
                Delta.TOOL_CHOICE_IGNORED,
                fragment=call.as_openai(),
                correction=f"Your last reply was refused because it called {known_as}.",
            )
        if call.tool and call.tool.strict and not call.fits:
            if call.fits is None:
                raise _unchecked(f"the strict tool {named(call.tool)}", call.arguments)
            rule = call.tool.schema.broken_rule(call.value)
            raise ConstraintViolation(
                f"The arguments of the strict tool {named(call.tool)} miss its schema: {rule}.",
                Delta.STRICT_ARGUMENTS,
                fragment=call.arguments,
                correction=schema_correction(call.tool, call.value),
            )


def schema_correction(tool: Tool, arguments: object) -> str:
    why = tool.schema.explain(arguments)
    return f"Your last call to {tool.wire_name} was refused: {why}. Follow its schema exactly."


def checked_json(text: str, format: Format, journal: Journal) -> str:
    """The answer as bare JSON."""
    bare = text.strip()
    if (fence := _OPENING_FENCE.match(bare)) and bare.endswith(fence[1]):
        answer = bare[fence.end() : -len(fence[1])].strip()
    else:
        answer = text
    try:
        value = jsontext.parse(answer)
    except ValueError:
        raise _off_format("it is not valid JSON", text) from None
    if format.schema is None and not isinstance(value, dict):
        raise _off_format("it is not a JSON object", text)
    if format.schema and not (fits := format.schema.fits(value)):
        if fits is None:
            raise _unchecked("response_format", text)
        raise _off_format(format.schema.broken_rule(value), text, format.schema.explain(value))
    if answer is not text:
        journal.met(Delta.FENCED_JSON)
    return answer


def _unchecked(owner: str, text: str) -> LimitExceeded:
    message = f"Checking the reply against the schema of {owner} takes too long. Simplify its patterns or unions."
    return LimitExceeded(message, fragment=text)


def _off_format(why: str, text: str, in_detail: str = "") -> ConstraintViolation:
    """The detail may quote the answer, so only the model is told it."""
    return ConstraintViolation(
        f"The answer does not follow response_format: {why}.",
        Delta.FORMAT_IGNORED,
        fragment=text,
        correction=f"Your last answer was refused: {in_detail or why}. Give nothing but the JSON that was asked for.",
    )
