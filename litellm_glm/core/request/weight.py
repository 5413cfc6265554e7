"""A quick estimate of the work that a conversation takes, in characters of plain text."""

from litellm_glm.schema.jsontext import Json

_ITEM = 1024  # a message, a part or a call
_PARSED = 16  # a character of a call's arguments, id or name


def weight_of(messages: list[Json]) -> int:
    """`messages` have been through `check_messages`."""
    weight = _ITEM * len(messages)
    for message in messages:
        for value in message.values():
            if type(value) is str:
                weight += len(value)
            elif type(value) is list:
                weight += _ITEM * len(value)
        for call in message.get("tool_calls") or ():
            function = call.get("function") or {}
            for value in (function.get("arguments"), function.get("name"), call.get("id")):
                weight += _PARSED * len(value) if type(value) is str else 0
    return weight
