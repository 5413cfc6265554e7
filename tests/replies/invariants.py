"""What must hold for any input at all. Hypothesis and fuzz/replies.py both supply the inputs."""

import json
from dataclasses import replace
from itertools import pairwise, product

from litellm_glm.core.loops import LONGEST_UNIT, REASONING_RUN
from litellm_glm.core.reply.markup import scan
from litellm_glm.schema import jsontext
from litellm_glm.testing import CHARACTERS, Turn, chunk
from tests.replies.playing import Said, call, new_server, play, stream
from tests.replies.scripts import sound_script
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
_ARGUMENTS = ("", "{}", '{"path":"a"}', '{"path":', '"a"', "}", '{"path":"\ud83d', '\ude00"}', {"path": "a"}, None)
FRAGMENTS = [
    {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    for index, id, name, arguments in product(
        (None, 0, 1, 2), (None, "a", "b", 7), (None, "read_file", "run_tests", "read_", "file"), _ARGUMENTS
    )
]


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
    def played(reads, settings):
        return play(reads, stream=True, settings=settings, caller=new_server(), **request)

    check_sound(whole := played([data], ONE_ASK))
    assert played(split_at(data, places), ONE_ASK).gist == whole.gist
    check_sound(played(split_at(data, places), {"stream_arguments": True}))


def check_fragments(entries):
    """Entries of `tool_calls` make the same turn whether they come one to an event or all in one."""
    apart = stream(*[chunk(tool_calls=[entry]) for entry in entries])
    check_sound(played := play(apart, stream=True, settings=ONE_ASK))
    assert play(stream(chunk(tool_calls=entries)), stream=True, settings=ONE_ASK).gist == played.gist
    check_sound(play(apart, stream=True, settings={"stream_arguments": True}))


def check_tokens(reasoning, text, host):
    """Tokens that lose characters make the same turn as whole ones do, unless they are given up."""

    def played(**changes):
        server = replace(CHARACTERS[host], software=replace(CHARACTERS[host].software, **changes))
        replies = sound_script(Turn(text, reasoning=reasoning), server).replies
        return play(*replies, host=host, caller=new_server(), settings=ONE_ASK)

    check_sound(whole := played(token_bytes="exact"))
    check_sound(lossy := played())
    assert len(lossy.sent) > 1 or lossy.gist == whole.gist


def check_loop(start, unit, piece):
    """Any unit is stopped once it has run for long enough, and not before. A client may send the loop back."""
    run = unit[:LONGEST_UNIT] * (2 * REASONING_RUN // len(unit[:LONGEST_UNIT]))
    looping, short = start + run[: REASONING_RUN + 1024], (start + run)[: REASONING_RUN - 1]
    for streamed in (False, True):
        assert play(Said("Hi", looping, piece=piece), stream=streamed, settings=ONE_ASK).deltas == ["loop"]
        assert play(Said("Hi", short, piece=piece), stream=streamed).message["reasoning_content"] == short
    history = [*MESSAGES, {"role": "assistant", "content": "Hi", "reasoning_content": looping}, MESSAGES[-1]]
    assert looping not in [
        each.get("reasoning_content") for each in play(Said("Hi"), messages=history).sent[0]["messages"]
    ]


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
