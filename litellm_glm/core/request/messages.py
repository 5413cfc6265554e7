"""The conversation, as GLM takes it. A message is lowered without regard to later ones, so the prefix stays stable."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from litellm_glm.core.loops import ANSWER_RUN, REASONING_RUN, last_loop
from litellm_glm.core.request.content import REASONING_FIELDS, reasoning_of
from litellm_glm.core.request.parts import lower_content
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.tools import wire_name
from litellm_glm.errors import InvalidRequest, LimitExceeded, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_PLAIN_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id", "reasoning_content"})
_STAND_IN = "Continue."


def check_messages(messages: object) -> list[Json]:
    """The messages, once their outline is known to be sound."""
    if not isinstance(messages, list | tuple) or not messages:
        raise InvalidRequest("messages must be a list with at least one message.", fragment=messages)
    return [_checked(message, position) for position, message in enumerate(messages)]


def _checked(message: object, position: int) -> Json:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise InvalidRequest(f"messages[{position}] must be an object with a role.", fragment=message)
    calls = message.get("tool_calls")
    if not calls or _are_calls(calls):
        return message
    if isinstance(calls, list | tuple):  # callers put the SDK's own objects from a response here
        calls = [call.model_dump(warnings=False) if isinstance(call, BaseModel) else call for call in calls]
    if not _are_calls(calls):
        raise InvalidRequest(f"messages[{position}].tool_calls must be a list of calls.", fragment=calls)
    return {**message, "tool_calls": calls}


def _are_calls(calls: object) -> bool:
    if not isinstance(calls, (list, tuple)):
        return False
    for call in calls:  # noqa: SIM110  A generator takes twice as long, in every turn of every request.
        if not isinstance(call, dict) or not isinstance(call.get("function") or {}, dict):
            return False
    return True


def lower_messages(messages: list[Json], target: Target) -> list[Json]:
    lowered = [_message(message, target) for message in messages]
    if failed := {at for at, each in enumerate(lowered) if not each["content"] and _is_failed_try(messages, at)}:
        lowered = [message for at, message in enumerate(lowered) if at not in failed]
        target.journal.changed("messages: reasoning with neither text nor calls left out")
    for at, message in enumerate(lowered):
        if (calls := message.get("tool_calls")) and (len(calls) > 1 or not calls[0]["id"]):
            _match_results(lowered, at + 1, calls, target)
    # A conversation that made calls without a user keeps the stand-in after one has spoken.
    first = next((message for message in lowered if message["role"] == "user" or "tool_calls" in message), None)
    if first is None or first["role"] != "user":
        opening = next((at for at, message in enumerate(lowered) if message["role"] != "system"), len(lowered))
        lowered.insert(opening, {"role": "user", "content": _STAND_IN})
        target.journal.changed("messages: a first user message added")
    if lowered[-1]["role"] == "assistant" and not target.host.takes_last_turn:
        lowered.append({"role": "user", "content": _STAND_IN})
        target.journal.changed("messages: a last user message added")
    return lowered


def _is_failed_try(messages: list[Json], at: int) -> bool:
    """Codex keeps the reasoning of a stream that failed. The model would read it as a turn of silence."""
    roles = [message["role"] for message in messages[at : at + 2]]
    is_alone = roles[0] == "assistant" and roles[1:] != ["assistant"] and not messages[at].get("tool_calls")
    return is_alone and bool(reasoning_of(messages[at]))


def with_standing_instruction(messages: list[Json], instruction: str) -> list[Json]:
    """At the end of the first system message, where it stays from one request to the next."""
    if messages[0]["role"] == "system":
        return [_extended(messages[0], instruction), *messages[1:]]
    return [{"role": "system", "content": instruction}, *messages]


def with_closing_instruction(messages: list[Json], instruction: str) -> list[Json]:
    """At the end of the last message that is not the model's own. A new user turn would clear its reasoning."""
    last = max(at for at, message in enumerate(messages) if message["role"] != "assistant")
    return [*messages[:last], _extended(messages[last], instruction), *messages[last + 1 :]]


def _extended(message: Json, text: str) -> Json:
    content = message["content"]
    if isinstance(content, list):
        return {**message, "content": [*content, {"type": "text", "text": text}]}
    return {**message, "content": f"{content}\n\n{text}" if content else text}


def _message(message: Json, target: Target) -> Json:
    role, content = message["role"], message.get("content")
    plain = message.keys() <= _PLAIN_FIELDS and not isinstance(content, list)
    if not isinstance(content, str):
        content = lower_content(message, target)
    if not plain:
        for name in sorted(message.keys() - _PLAIN_FIELDS - set(REASONING_FIELDS)):
            if name == "function_call" and message[name]:
                target.cannot("A message's function_call", "legacy functions are not supported, use tool_calls")
            elif message[name] and not (name == "refusal" and content == message[name]):
                target.journal.changed(f"messages: {quoted(name)[1:-1]} dropped")
    if role == "assistant":
        return _assistant(message, content, plain, target)
    if role == "tool":
        return {"role": role, "tool_call_id": str(message.get("tool_call_id") or ""), "content": content}
    if role == "developer":
        role = "system"
        target.journal.changed("messages: developer sent as system")
    elif role == "function":
        role = "user"
        target.cannot("The role function", "legacy functions are not supported, use tool messages")
    elif role not in ("system", "user"):
        raise InvalidRequest(f"A message has the unknown role {quoted(role)}.", fragment=message)
    return {"role": role, "content": content}


def _assistant(message: Json, content: object, plain: bool, target: Target) -> Json:
    if isinstance(content, str) and (loop := _loop_in(content, ANSWER_RUN, target)):
        content = content[: loop[0]] + content[loop[1] :]
    lowered = {"role": "assistant", "content": content}
    reasoning = message.get("reasoning_content") if plain else reasoning_of(message)
    if reasoning and isinstance(reasoning, str):
        if loop := _loop_in(reasoning, REASONING_RUN, target):
            reasoning = reasoning[loop[1] :]  # what led into it was a failed ask's too
        for name in target.host.reasoning_fields:
            lowered[name] = reasoning
        if not target.host.reasoning_fields:
            target.journal.changed("messages: past reasoning left out, as this host refuses it")
    elif not plain and any(message.get(name) for name in REASONING_FIELDS):
        target.journal.changed("messages: another model's thinking left out")
    if calls := message.get("tool_calls"):
        lowered["tool_calls"] = [_past_call(call, target) for call in calls]
    return lowered


def _loop_in(text: str, run: int, target: Target) -> tuple[int, int] | None:
    """A model that is shown a loop goes on with it."""
    loop = last_loop(text, run) if len(text) > run // 2 and target.stop_loops else None
    if loop:
        target.journal.changed("messages: a loop in a past turn left out")
    return loop


def _past_call(call: Json, target: Target) -> Json:
    function = call.get("function") or {}
    if isinstance(custom := call.get("custom"), dict):
        function = {"name": custom.get("name"), "arguments": {"input": custom.get("input")}}
    name, arguments = function.get("name"), function.get("arguments")
    if isinstance(arguments, dict):
        with suppress(TypeError, LimitExceeded):
            arguments = jsontext.spell(arguments)
    # The host would refuse this request and every later one.
    if not isinstance(name, str) or not name:
        name = "unnamed_tool"
        target.journal.changed("messages: a past call without a name replaced")
    if not _is_object(arguments):
        arguments = "{}"
        target.journal.changed("messages: a past call's invalid arguments replaced")
    function = {"name": wire_name(name), "arguments": arguments}
    return {"id": str(call.get("id") or ""), "type": "function", "function": function}


def _is_object(arguments: object) -> bool:
    try:
        return isinstance(arguments, str) and isinstance(jsontext.parse(arguments), dict)
    except ValueError, LimitExceeded:
        return False


def _match_results(messages: list[Json], start: int, calls: list[Json], target: Target) -> None:
    """Put the results that begin at `start` in call order. The model never sees ids, so only order ties the two."""
    end = next((at for at in range(start, len(messages)) if messages[at]["role"] != "tool"), len(messages))
    results = messages[start:end]
    if results and not all(call["id"] for call in calls):
        _supply_ids(calls, results, start)
        target.journal.changed("messages: ids given to past calls without one")
    places = {call["id"]: at for at, call in enumerate(calls)}
    wanted = sorted(results, key=lambda result: places.get(result["tool_call_id"], len(places)))
    if len(places) == len(calls) and wanted != results:
        messages[start:end] = wanted
        target.journal.changed("messages: tool results put in call order")


def _supply_ids(calls: Sequence[Json], results: list[Json], position: int) -> None:
    """Pair the calls and results that have no id, in order. Both are our own copies."""
    unpaired = (result for result in results if not result["tool_call_id"])
    for at, call in enumerate(calls):
        if not call["id"]:
            call["id"] = f"call_{position}_{at}"
            next(unpaired, {})["tool_call_id"] = call["id"]
