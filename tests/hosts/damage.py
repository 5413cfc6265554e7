"""What each server's own parser makes of some of the cases. The real and the simulated ones are both held to it."""

import json
from contextlib import suppress

import openai

from tests.support.outcome import Outcome
from tests.support.samples import KEY, MESSAGES

PLAIN, STREAMED, BOTH = [False], [True], [False, True]
_DROP = ("drop", {"name": "logs", "pretend": True})
_DROP_FOR_REAL = ("drop", {"name": "logs"})
_PURGE_ALL = ("purge", {"queue": "mail"})
_PAGE = {"after": 2**63 - 1, "label": None, "ratio": 0.1, "filters": {"k": [2**53 + 1, None]}}
_ROUNDED = {"after": 9_223_372_036_854_776_000, "filters": {"k": [2**53, None]}}

DAMAGE = {
    (server, case, stream): (calls, finish)
    for server, case, streams, calls, finish in (
        ("vllm", "cut_call", PLAIN, [_PURGE_ALL], "tool_calls"),
        ("vllm", "cut_call", STREAMED, [("purge", "no JSON")], "length"),
        ("vllm", "stop_in_a_value", PLAIN, [_PURGE_ALL], "tool_calls"),
        ("vllm", "stop_that_never_comes", STREAMED, [], "stop"),
        ("vllm", "lost_opening_tag", BOTH, [_DROP_FOR_REAL], "tool_calls"),
        ("vllm", "fenced_call", BOTH, [_DROP], "tool_calls"),
        ("vllm", "call_weighed_in_reasoning", BOTH, [_DROP], "tool_calls"),
        ("vllm", "forbidden_call", BOTH, [], "stop"),
        ("sglang", "quoted_string", PLAIN, [("save", {"text": "yes"})], "tool_calls"),
        ("sglang", "lost_opening_tag", PLAIN, [_DROP_FOR_REAL], "tool_calls"),
        ("sglang", "unfinished_second_call", PLAIN, [_DROP], "tool_calls"),
        ("sglang", "fenced_call", BOTH, [_DROP], "tool_calls"),
        ("sglang", "call_weighed_in_reasoning", BOTH, [_DROP], "tool_calls"),
        ("llamacpp", "white_space", BOTH, [("save", {"text": "   if a:\r\n\t好 🙂"})], "tool_calls"),
        ("llamacpp", "numbers_and_null", BOTH, [("page", _PAGE | {"label": "null"})], "tool_calls"),
        ("llamacpp", "stop_in_a_value", BOTH, [("purge", "no JSON")], "tool_calls"),
        ("ollama", "white_space", BOTH, [("save", {"text": "    if a:\n\t好 🙂"})], "tool_calls"),
        ("ollama", "numbers_and_null", BOTH, [("page", _PAGE | _ROUNDED)], "tool_calls"),
        ("ollama", "cut_second_call", BOTH, [_DROP], "tool_calls"),
        ("ollama", "stop_in_a_value", BOTH, [], "stop"),
        ("ollama", "fenced_call", BOTH, [_DROP], "tool_calls"),
        ("ollama", "forbidden_call", BOTH, [_DROP], "tool_calls"),
    )
    for stream in streams
}


def as_parsed(url, fields):
    """The calls and the finish reason that OpenAI's own client gets, with nothing in between."""
    outcome = Outcome()
    with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
        reply = client.chat.completions.create(messages=MESSAGES, **fields)
        for body in reply if fields["stream"] else [reply]:
            outcome.take(body)
    return [
        (call["function"]["name"], _read(call["function"]["arguments"])) for call in outcome.tool_calls
    ], outcome.finish


def _read(arguments):
    with suppress(ValueError):
        return json.loads(arguments)
    return "no JSON"
