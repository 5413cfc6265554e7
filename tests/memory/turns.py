"""A tool turn that nobody has seen before, and what the host got back of it."""

import uuid

from litellm_glm.testing import Call, Turn

ARGUMENTS = '{"path":  "北京.txt","line":2}'
PREAMBLE = "\nLet me look.\n"


def fresh_turn(id=True):
    reasoning = f"\nA private thought, {uuid.uuid4().hex}.\nOne call will do. "
    return Turn(PREAMBLE, reasoning=reasoning, calls=[Call("read_file", ARGUMENTS, id)])


def whole(turn):
    return turn.reasoning, turn.text, [call.argument_text for call in turn.calls]


def replayed(host):
    """Each assistant message of the last request, in the form of `whole`."""
    return [
        (
            message.get("reasoning_content", ""),
            message.get("content", ""),
            [call["function"]["arguments"] for call in message.get("tool_calls", ())],
        )
        for message in host.bodies[-1]["messages"]
        if message["role"] == "assistant"
    ]


def forgotten(host):
    return [(reasoning, text) for reasoning, text, _ in replayed(host)] == [("", "")]
