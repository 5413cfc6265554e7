"""What must hold for any input at all. Hypothesis and fuzz/replies.py both supply the inputs."""

import json
from itertools import pairwise

from litellm_glm.core.reply.markup import scan
from litellm_glm.schema import jsontext
from tests.replies.playing import Said, call, play
from tests.support.samples import MESSAGES, TOOLS

NAMES = [tool["function"]["name"] for tool in TOOLS]
ONE_ASK = {"reasks": 0, "preamble": "keep"}
REQUESTS = (
    {},
    {"tools": None},
    {"model": "glm-4.6v", "stop": ["END", "\n\n\n"]},
    {"response_format": {"type": "json_object"}},
    {"tool_choice": "required", "parallel_tool_calls": False},
)


def split_at(data, places):
    return [data[start:end] for start, end in pairwise([0, *sorted(places), len(data)])]


def check_sound(played):
    """A turn that is right by OpenAI's rules, or one of our errors: `play` lets any other through."""
    if played.error:
        str(played.error).encode()
        return
    json.loads(jsontext.encode(played.exchange.completion))
    calls = played.message.get("tool_calls", [])
    (played.text or "").encode()
    assert played.finish in (("tool_calls",) if calls else ("stop", "length", "content_filter"))
    assert len({each["id"] for each in calls} - {""}) == len(calls)
    assert all(name and isinstance(arguments, dict) for name, arguments in played.calls)


def check_bytes(data, places, request):
    whole = play([data], stream=True, settings=ONE_ASK, **request)
    check_sound(whole)
    assert play(split_at(data, places), stream=True, settings=ONE_ASK, **request).gist == whole.gist
    check_sound(play(split_at(data, places), stream=True, settings={"stream_arguments": True}, **request))


def check_turn(said, request):
    plain = play(said, settings=ONE_ASK, **request)
    check_sound(plain)
    assert play(said, stream=True, settings=ONE_ASK, **request).gist == plain.gist
    return plain


def check_text(text, piece, request):
    check_turn(Said(text, piece=piece), request)
    check_turn(Said(reasoning=text, piece=piece), request)
    prose, scanner = scan(text, NAMES)
    assert prose + scanner.held == text


def check_echo_never_runs(text, piece):
    shown = [*MESSAGES, {"role": "user", "content": text}]
    played = play(Said(text, piece=piece), stream=True, messages=shown, settings=ONE_ASK)
    assert not played.shown_calls


def check_arguments(arguments, piece):
    said = Said(calls=[call("read_file", arguments)], piece=piece)
    plain = play(said, settings=ONE_ASK)
    check_sound(plain)
    streamed = play(said, stream=True, settings=ONE_ASK)
    # Only a stream can show that its last fragment restates the ones before.
    assert streamed.gist == plain.gist or (plain.error and "arguments_repeated" in streamed.deltas)
    check_sound(play(said, stream=True, settings={"stream_arguments": True}))
