"""Signs that a well-formed structured call is the work of the server's parser, and not what the model meant."""

import re

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.reply.blocks import CLOSE, KEY, OPEN
from litellm_glm.core.reply.calls import CheckedCall, named
from litellm_glm.core.reply.quoting import Quoting
from litellm_glm.core.reply.values import NO_ANSWER
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import ConstraintViolation, MalformedToolArguments

_KEY_END = re.compile(r"</arg_key>(\s*<arg_value>)?")
_CALL_END = re.compile(rf"</arg_value>\s*{CLOSE}\s*\Z")
_LONGEST_KEY = 256


def opens_code(text: str) -> bool:
    """Whether what follows this text is inside a code fence, or right after the start of a code span."""
    if "`" not in text and "~~~" not in text:
        return False
    quoting = Quoting()
    quoting.add(text)
    return quoting.in_fence() or (text.endswith("`") and quoting.in_code())


def check_not_an_example(text: str, plan: Plan) -> None:
    """Servers take `<tool_call>` for a call wherever it stands, and whether or not tools were offered."""
    if not plan.tools.by_name and plan.caller.request_known:
        raise ConstraintViolation(
            "The turn has a tool call, and the request offered no tools.",
            Delta.EXAMPLE_RUN,
            fragment=text,
            correction="There are no tools to call. Answer in text, and do not write out a tool call's tags.",
        )
    if opens_code(text):
        raise MalformedToolArguments(
            "A tool call begins inside quoted code, so it may be an example.",
            Delta.EXAMPLE_RUN,
            fragment=text,
            correction="Your last reply was refused. Write a call's tags only to make that call, outside any code.",
        )


def check_whole(call: CheckedCall, plan: Plan, *, last_ask: bool) -> None:
    if call.tool is None:
        if not last_ask and plan.tools.by_name.names.has_start(call.name):
            message = "A tool call has only the start of a declared name."
            raise MalformedToolArguments(message, Delta.NAME_CUT, fragment=call.name)
        return
    if any(_has_spilled(text, call, plan) for pair in call.value.items() for text in pair if isinstance(text, str)):
        message = f"One argument of the call to {named(call.tool)} has spilled into another."
        raise MalformedToolArguments(message, Delta.ARGUMENT_SPILLED, fragment=call.arguments)


def _has_spilled(text: str, call: CheckedCall, plan: Plan) -> bool:
    """Whether a key or a value holds the tags of a key that the call lacks, or runs on into another call."""
    if "</arg_" not in text or call.tool is None:
        return False
    own, *quoted = text.split(OPEN)
    if quoted and _CALL_END.search(own[-_LONGEST_KEY:]) and plan.tools.by_name.names.longest_start_of(quoted[0]):
        return True
    # Pairs between a call's own tags are something that the value quotes.
    own += "".join([each.split(CLOSE, 1)[-1] for each in quoted])
    try:
        declared = call.tool.outline.keys
    except NO_ANSWER:
        return False
    for found in _KEY_END.finditer(own):
        before = own[max(0, found.start() - _LONGEST_KEY) : found.start()].rstrip()
        if (found[1] or KEY in before) and any(key not in call.value for key in declared.ends_of(before)):
            return True
    return False
