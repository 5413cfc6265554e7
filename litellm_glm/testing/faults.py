"""GLM's reported faults, each a function from a sound turn to a faulty one.

A fault that does not apply, such as cut arguments on a turn without calls, gives back an equal turn.
"""

import json
from collections.abc import Callable
from dataclasses import replace

from litellm_glm.testing.prompts import native_markup
from litellm_glm.testing.raw import DROP, as_written, to_json
from litellm_glm.testing.refusals import Refusal
from litellm_glm.testing.turns import Call, Turn

type Fault = Callable[[Turn], Turn]


def _with_calls(change: Fault) -> Fault:
    return lambda turn: change(turn) if turn.calls else turn


def _each_call(change: Callable[[Call], Call]) -> Fault:
    return _with_calls(lambda turn: replace(turn, calls=[change(call) for call in turn.calls]))


def _arguments(change: Callable[[str], str]) -> Fault:
    """A call without arguments has none to spoil."""
    return _each_call(
        lambda call: call if call.argument_text == "{}" else replace(call, arguments=change(call.argument_text))
    )


def _with_json(change: Callable[[str], str]) -> Fault:
    return lambda turn: replace(turn, text=change(turn.text)) if turn.text.startswith(("{", "[")) else turn


def _half(text: str) -> str:
    return text[: len(text) // 2]


def _values_as_strings(call: Call) -> Call:
    arguments = json.loads(call.argument_text)
    strings = {key: as_written(value) for key, value in arguments.items()}
    return call if strings == arguments else replace(call, arguments=strings)


def _cut_short(turn: Turn) -> Turn:
    if not turn.calls:
        return replace(turn, text=_half(turn.text))
    *whole, last = turn.calls
    return replace(turn, calls=[*whole, replace(last, arguments=_half(last.argument_text))])


def _before_answer(turn: Turn) -> Turn:
    return replace(turn, text="", calls=(), finish=None)


def _duplicate_ids(turn: Turn) -> Turn:
    return replace(turn, calls=[replace(call, id="call_0") for call in turn.calls]) if len(turn.calls) > 1 else turn


def _glued_calls(turn: Turn) -> Turn:
    glued = "".join(call.argument_text for call in turn.calls)
    return replace(turn, calls=[replace(turn.calls[0], arguments=glued)]) if len(turn.calls) > 1 else turn


def _think_tags(turn: Turn) -> Turn:
    return replace(turn, reasoning="", text=f"<think>{turn.reasoning}</think>{turn.text}") if turn.reasoning else turn


def _as_markup(change: Callable[[str], str]) -> Fault:
    return _with_calls(lambda turn: replace(_before_answer(turn), text=change(native_markup(turn.calls))))


def _json_in_tags(turn: Turn) -> Turn:
    bodies = [f'{{"name": "{call.name}", "arguments": {call.argument_text}}}' for call in turn.calls]
    return replace(_before_answer(turn), text="".join(f"<tool_call>{body}</tool_call>" for body in bodies))


def _spilled(call: Call) -> Call:
    """The last argument ends up inside the string before it."""
    arguments = json.loads(call.argument_text)
    if len(arguments) < 2 or not isinstance(arguments[before := list(arguments)[-2]], str):
        return call
    key, value = arguments.popitem()
    arguments[before] += f"\n{key}</arg_key><arg_value>{as_written(value)}"
    return replace(call, arguments=arguments)


def _looping(unit: str, characters: int) -> str:
    return unit * (characters // len(unit))


FAULTS: dict[str, Fault] = {
    "preamble": _with_calls(lambda turn: replace(turn, text="Let me look that up.")),
    "cut_arguments": _with_calls(_cut_short),
    "lost_arguments": _arguments(lambda text: "{}"),
    "object_arguments": _each_call(
        lambda call: replace(call, arguments=json.loads(call.argument_text), as_object=True)
    ),
    "double_encoded_arguments": _arguments(to_json),
    "repeated_arguments": _arguments(lambda text: text * 2),
    "trailing_comma": _arguments(lambda text: text.rstrip()[:-1] + ",}"),
    "values_as_strings": _each_call(_values_as_strings),
    "glued_calls": _glued_calls,
    "missing_ids": _each_call(lambda call: replace(call, id=None)),
    "duplicate_ids": _duplicate_ids,
    "missing_name": _each_call(lambda call: replace(call, name="")),
    "tagged_name": _each_call(lambda call: replace(call, name=f"<tool_call>{call.name}\n")),
    "stop_beside_calls": _with_calls(lambda turn: replace(turn, finish="stop")),
    "lost_calls": _with_calls(lambda turn: replace(turn, calls=(), finish="tool_calls")),
    "markup_in_text": _with_calls(
        lambda turn: replace(turn, text=turn.text + native_markup(turn.calls), calls=(), finish=None)
    ),
    "markup_in_reasoning": _with_calls(
        lambda turn: replace(_before_answer(turn), reasoning=turn.reasoning + native_markup(turn.calls))
    ),
    "cut_markup": _as_markup(lambda markup: markup.removesuffix("</tool_call>")),
    "damaged_markup": _as_markup(lambda markup: markup.replace("<arg_value>", "", 1)),
    "json_in_markup": _with_calls(_json_in_tags),
    "end_token": _as_markup(lambda markup: markup + "<|observation|>"),
    "text_after_markup": _as_markup(lambda markup: markup + "\nThat went well."),
    "markup_beside_calls": _with_calls(
        lambda turn: replace(turn, text=f"<tool_call>{turn.calls[-1].name}<arg_key>", calls=turn.calls[:1])
    ),
    "spilled_argument": _each_call(_spilled),
    "cut_name": _each_call(lambda call: replace(call, name=call.name[:-1])),
    "example_run": _with_calls(lambda turn: replace(turn, text="It would look like this:\n```\n")),
    "reasoning_loop": lambda turn: replace(
        _before_answer(turn), reasoning=turn.reasoning + _looping("Wait, let me check again. ", 10_000), finish="length"
    ),
    "text_loop": lambda turn: replace(_before_answer(turn), text=_looping("It is done.\n", 10_000), finish="length"),
    "call_flood": _with_calls(lambda turn: replace(turn, calls=[replace(turn.calls[0], id=True)] * 20)),
    "ignored_tool_choice": _with_calls(lambda turn: replace(_before_answer(turn), text="I can answer that myself.")),
    "think_tags": _think_tags,
    "fenced_json": _with_json(lambda text: f"```json\n{text}\n```"),
    "ignored_schema": _with_json(lambda text: "Here is the answer in plain words."),
    "empty_reply": lambda turn: replace(_before_answer(turn), reasoning=""),
    "reasoning_only": lambda turn: replace(_before_answer(turn), reasoning=turn.reasoning or "Let me think."),
    "network_error": lambda turn: replace(_cut_short(turn), finish="network_error"),
    "cut_stream": lambda turn: replace(_cut_short(turn), ending=DROP),
    "no_finish": lambda turn: replace(_cut_short(turn), finish=""),
    "error_in_200": lambda turn: replace(_before_answer(turn), ending=Refusal(1234, status=200)),
}

FAULT_SUMMARIES = {
    "preamble": "text beside the calls",
    "cut_arguments": "arguments cut in half",
    "lost_arguments": "{} as the arguments",
    "object_arguments": "arguments as an object",
    "double_encoded_arguments": "arguments encoded twice",
    "repeated_arguments": "arguments said twice",
    "trailing_comma": "a comma before the closing brace",
    "values_as_strings": "every value as a string",
    "glued_calls": "parallel calls glued into one",
    "missing_ids": "calls without ids",
    "duplicate_ids": "parallel calls with one id",
    "missing_name": "calls without names",
    "tagged_name": "a tag in the tool's name",
    "stop_beside_calls": "finish reason stop beside calls",
    "lost_calls": "finish reason tool_calls, and no calls",
    "markup_in_text": "a call as markup in text",
    "markup_in_reasoning": "a call as markup in reasoning",
    "cut_markup": "a call as markup that is cut short",
    "damaged_markup": "a call as markup with a tag missing",
    "json_in_markup": "a call as JSON inside <tool_call> tags",
    "end_token": "a call as markup, with an end token after it",
    "text_after_markup": "a call as markup, and text as if it had run",
    "markup_beside_calls": "one call, and the next as cut markup",
    "spilled_argument": "an argument inside the string before it",
    "cut_name": "a tool's name cut short",
    "example_run": "calls that begin inside a code fence",
    "reasoning_loop": "reasoning in a loop",
    "text_loop": "text in a loop",
    "call_flood": "the same call twenty times",
    "ignored_tool_choice": "text in place of a call",
    "think_tags": "reasoning in <think> tags in the text",
    "fenced_json": "JSON inside a code fence",
    "ignored_schema": "prose in place of JSON",
    "empty_reply": "nothing at all",
    "reasoning_only": "reasoning, and no answer",
    "network_error": "half a turn, with finish reason network_error",
    "cut_stream": "half a turn, then a dropped connection",
    "no_finish": "half a stream, with no finish reason",
    "error_in_200": "a server error inside a 200",
}
