"""Past a limit comes a named error. The large inputs below it would hang a parser that is not linear."""

import json

import pytest

from litellm_glm.catalog import limits
from litellm_glm.errors import LimitExceeded
from litellm_glm.testing import chunk
from tests.replies import playing
from tests.replies.playing import Said, call, fragment, frames, markup, stream

LOOPS_RUN = {"stop_loops": False}
MEGABYTE = "a" * 2**20


def nested(levels):
    return '{"path":"a","more":' + "[" * (levels - 1) + "0" + "]" * (levels - 1) + "}"


PAST_A_LIMIT = {
    "a line": lambda: [b"data: "] + [MEGABYTE.encode()] * 17,
    "an event of many lines": lambda: [b"data: %b\n" % MEGABYTE.encode()] * 17,
    "a plain reply": lambda: [b'{"choices": "'] + [MEGABYTE.encode()] * 17,
    "a turn": lambda: frames(chunk(reasoning_content=MEGABYTE)) * 17,
    "calls": lambda: stream(*[fragment("{}", "run_tests", index=at) for at in range(limits.MAX_CALLS + 1)]),
    "calls in markup": lambda: Said(markup("run_tests") * (limits.MAX_CALLS + 1), piece=999),
    "a name": lambda: frames(fragment("", "x", index=0)) + frames(fragment("", "y" * 999, index=0)) * 99,
    "choices": lambda: frames({"choices": [{"delta": {}}] * (limits.MAX_CHOICES + 1)}),
    "nested arguments": lambda: Said(calls=[call("read_file", nested(limits.MAX_DEPTH + 1))]),
    "endlessly nested arguments": lambda: Said(calls=[call("read_file", "[" * 10**6)], piece=10**6),
    "an endlessly nested event": lambda: [b"data: %b\n\n" % (b'{"a":' * 10**6)],
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_past_a_limit_is_a_named_error_without_a_second_ask(what):
    played = playing.play(PAST_A_LIMIT[what](), stream=True, settings=LOOPS_RUN)
    assert (type(played.error), len(played.sent)) == (LimitExceeded, 1)


def test_the_deepest_arguments_allowed_can_still_be_repaired(play):
    arguments = nested(limits.MAX_DEPTH)
    played = play(Said(calls=[call("read_file", arguments.replace('"path"', '"path "'))]))
    assert played.calls == [("read_file", json.loads(arguments))]


@pytest.mark.parametrize("live", [False, True])
def test_a_call_of_128k_tokens(live):
    said = Said(calls=[call("write_file", json.dumps({"path": "a", "text": "f({})\n" * 80_000}))], piece=40)
    assert (
        playing.play(said, stream=True, settings=LOOPS_RUN | {"stream_arguments": live}).message["tool_calls"]
        == said.calls
    )


@pytest.mark.parametrize("unit", ["<tool_call>", "<tool_call>x</tool_call>", "<", "`", "\n", "<think"])
def test_a_long_run_of_openings_is_text(play, unit):
    text = "Tags:\n" + unit * (400_000 // len(unit)) + " and <tool_call> end."
    assert play(Said(text, piece=4096), settings=LOOPS_RUN).text == text
