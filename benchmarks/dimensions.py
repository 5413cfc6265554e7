"""What `scaling` and `stalls` play: a request and a reply of any size. Most are the worst case that we know."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.workloads import prose
from litellm_glm.testing import chunk
from tests.replies.playing import Said, call, fragment, markup, play, stream

USER = {"role": "user", "content": "Go on."}
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
ROW = {"type": "object", "properties": {"id": INTEGER, "name": TEXT, "price": {"type": "number"}}, "required": ["id"]}


@dataclass
class Case:
    reply: object  # a `Said`, or the reads
    request: dict
    stored: dict = field(default_factory=dict)  # what memory holds


@dataclass
class Dimension:
    usual: int
    build: Callable[[int], Case]


def case(reply=None, **request):
    settings = {"reasks": 0, "stop_loops": False} | request.pop("settings", {})
    return Case(reply or Said("Done."), {"settings": settings, **request})


def streamed(text, piece=16, **request):
    return case(Said(text, piece=piece), stream=True, **request)


def taking(member, name="put", **more):
    parameters = {"type": "object", "properties": {"a": member}, **more}
    return {"type": "function", "function": {"name": name, "description": "Puts.", "parameters": parameters}}


def checked(member, value, **more):
    return case(Said(calls=[call("put", json.dumps({"a": value}))]), tools=[taking(member, **more)])


def many(member):
    return {"type": "array", "items": member}


def rows(count, **last):
    made = [{"id": at, "name": f"row {at}", "price": at + 0.5} for at in range(count)]
    return [*made[:-1], made[-1] | last]


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def doubling(levels):
    pairs = {f"d{at}": {"properties": dict.fromkeys("ab", ref(f"d{at + 1}"))} for at in range(levels)}
    return {"$defs": pairs | {f"d{levels}": TEXT}}


def kinds(count):
    return [{"properties": {"kind": {"const": f"k{at}"}, "id": INTEGER}, "required": ["kind"]} for at in range(count)]


def nested(levels, wrap, value):
    for _ in range(levels):
        value = wrap(value)
    return value


def past_turns(count, arguments='{"path": "a"}', id="call_{:024}"):
    messages = [USER]
    for at in range(count):
        messages.append({"role": "assistant", "tool_calls": [call("read_file", arguments, id.format(at))]})
        messages.append({"role": "tool", "tool_call_id": id.format(at), "content": "Fine."})
    return messages


def remembered(messages):
    """One long turn, which the client has split into many messages."""
    calls = [call("read_file", '{"path": "a"}', "call_" + "7" * 24)]
    stored = play(Said(reasoning=prose(messages * 100), calls=calls), messages=[USER]).exchange.memories
    parts = [{"role": "assistant", "content": f"{at}", "reasoning_content": "x"} for at in range(messages)]
    return Case(Said("Done."), {"messages": [USER, *parts, {"role": "assistant", "tool_calls": calls}]}, stored)


def echo_of_damage(count):
    blocks = "".join(f"<tool_call>read_file<arg_key>path{at}<arg_value>a</tool_call>" for at in range(count))
    return case(Said(blocks), messages=[{"role": "user", "content": prose(count * 2000) + blocks}])


def copies_of_calls(count):
    calls = [call("read_file", json.dumps({"path": f"{at}.py"}), f"call_{at}") for at in range(count)]
    return case(Said("".join(markup("read_file", path=f"{at}.py") for at in range(count)), calls=calls))


def raw(words, parsed=lambda word: {"content": word}):
    """A self-hosted server's stream, which has each token in `logprobs` too."""
    events = [chunk(**parsed(word)) for word in words]
    for event, word in zip(events, words, strict=True):
        event["choices"][0]["logprobs"] = {"content": [{"token": word, "logprob": 0, "bytes": list(word.encode())}]}
    return case(stream(*events, finish="stop"), host="vllm", stream=True)


def choices(count):
    each = {"message": {"content": prose(2000)}, "finish_reason": "stop"}
    return case([json.dumps({"choices": [each] * count}).encode()], host="vllm", n=count)


def long_call(characters, mangle=str, **fields):
    arguments = mangle(json.dumps({"path": "a", "text": prose(characters)}))
    return case(Said(calls=[call("write_file", arguments)], piece=256), **fields)


def tools(count):
    return [taking(TEXT, f"tool_{at}") for at in range(count)]


_CASES = {
    # The request.
    "messages": (2000, lambda n: case(messages=past_turns(n // 2))),
    "messages with short call ids": (2000, lambda n: case(messages=past_turns(n // 2, id="call_{}"))),
    "characters of a message": (10**6, lambda n: case(messages=[{"role": "user", "content": prose(n)}])),
    "parts of a message": (2000, lambda n: case(messages=[USER | {"content": [{"type": "text", "text": "a"}] * n}])),
    "characters of a past call's id": (10**5, lambda n: case(messages=past_turns(1, id="é:" * (n // 2)))),
    "rows of a past call": (10**4, lambda n: case(messages=past_turns(1, json.dumps({"a": rows(n)}), "c{}"))),
    "characters of a past loop": (
        10**6,
        lambda n: case(messages=[USER, {"role": "assistant", "content": "ab" * (n // 2)}], settings={"stop_loops": 1}),
    ),
    "messages of a remembered turn": (500, remembered),
    "tools": (128, lambda n: case(tools=tools(n), host="openrouter")),
    "characters of a tool's name": (10**6, lambda n: case(Said("See <tool_call>a"), tools=[taking(TEXT, "a" * n)])),
    "tools whose references multiply": (
        12,
        lambda n: case(tools=[taking(ref("d0"), f"tool_{at}", **doubling(11), title=f"{at}") for at in range(n)]),
    ),
    "stop strings, and 500 characters for each": (
        25,
        lambda n: streamed(prose(n * 500), stop=[f"the {at}" for at in range(n)]),
    ),
    "characters of a stop string, and 50 times the text": (100, lambda n: streamed("a" * n * 50, stop="a" * n + "b")),
    # Schemas.
    "properties": (1000, lambda n: checked({"properties": {f"p{at}": TEXT for at in range(n)}}, {"p0": 1})),
    "levels of a schema": (9, lambda n: checked(nested(n, many, INTEGER), nested(n, lambda it: [it], "1"))),
    "levels of references that double": (10, lambda n: checked(ref("d0"), {"a": 1}, **doubling(n))),
    "branches of a union, and 10 rows for each": (
        100,
        lambda n: checked(many({"anyOf": kinds(n)}), [{"kind": f"k{at % n}", "id": at} for at in range(n * 10)]),
    ),
    "branches that all miss, and 10 values for each": (
        1000,
        lambda n: checked(many({"anyOf": [{"minimum": n - at} for at in range(n)]}), [1] * n * 10),
    ),
    "lists in an enum, and as many values": (
        1000,
        lambda n: checked(many({"enum": [[at] for at in range(n)]}), [[n - 1]] * n),
    ),
    "unique large integers": (2000, lambda n: checked({"uniqueItems": True}, [10**30 + at for at in range(n)])),
    "values with a format": (
        2000,
        lambda n: case(
            Said(json.dumps(["2027-01-31T10:00:00"] * n)),
            response_format={"type": "json_schema", "strict": True, "schema": many({"format": "date-time"})},
        ),
    ),
    "values with a pattern": (2000, lambda n: checked(many({"pattern": r"^\w+@\w+$"}), ["a@b"] * n)),
    "values with a look-ahead": (2000, lambda n: checked(many({"pattern": r"^(?=.*\d).{8,}$"}), ["secret123"] * n)),
    "characters against a look-ahead": (50_000, lambda n: checked({"pattern": r"^((?!\.\.).)*$"}, "a" * n)),
    "characters against a quadratic look-ahead": (50_000, lambda n: checked({"pattern": r"(?=.*\d)\w"}, "a" * n)),
    "backtracking patterns": (
        100,
        lambda n: checked({"anyOf": [{"pattern": rf"^(a|aa)+\1(?!{at})$"} for at in range(n)]}, "a" * 60 + "!"),
    ),
    "large patterns": (
        100,
        lambda n: checked({"allOf": [{"pattern": rf"^(\w\w?){{1,{200 + at}}}$"} for at in range(n)]}, "abc"),
    ),
    "keys with a pattern": (
        2000,
        lambda n: checked({"patternProperties": {r"^k\d+$": INTEGER}}, {f"k{at}": at for at in range(n)}),
    ),
    "keys with a look-ahead": (
        100,
        lambda n: checked({"patternProperties": {"^(?!x-)": INTEGER}}, {f"k{at}": at for at in range(n)}),
    ),
    # Calls.
    "rows of a sound call": (12_000, lambda n: checked(many(ROW), rows(n))),
    "rows with one repair": (2500, lambda n: checked(many(ROW), rows(n, id="7"))),
    "rows with one repair in a 6 MB call": (12_000, lambda n: checked(many(ROW), rows(n, id="7"))),
    "rows with one miss": (2500, lambda n: checked(many(ROW), rows(n, id="seven"))),
    "rows with strings that read as JSON, and one miss": (
        2500,
        lambda n: checked(many(ROW), [dict.fromkeys("abcdef", "1") | {"id": 1}] * n + [{}]),
    ),
    "characters of a call": (600_000, long_call),
    "characters of a call with a trailing comma": (600_000, lambda n: long_call(n, lambda text: text[:-1] + ",}")),
    "characters of a cut call": (600_000, lambda n: long_call(n, lambda text: text[:-9])),
    "characters of a previewed call": (
        600_000,
        lambda n: long_call(n, stream=True, settings={"stream_arguments": True}),
    ),
    "fragments": (
        10**4,
        lambda n: case(stream(fragment('{"path": "', "read_file"), *[fragment("ab")] * n, fragment('"}')), stream=True),
    ),
    "calls": (100, lambda n: case(Said(calls=[call("read_file", f'{{"path": {at}}}', f"c{at}") for at in range(n)]))),
    "tags in a value, and as many properties": (
        1000,
        lambda n: checked(TEXT, "x</arg_key>" * n, allOf=[{"properties": {f"p{at}": {} for at in range(n)}}]),
    ),
    "choices": (12, choices),
    # Text.
    "characters of text": (10**6, lambda n: case(Said(prose(n)), settings={"stop_loops": True})),
    "characters of reasoning": (10**6, lambda n: case(Said("Done.", prose(n)), settings={"stop_loops": True})),
    "characters before markup": (10**6, lambda n: case(Said("a\n" * (n // 2) + markup("run_tests")))),
    "characters of a value in markup": (600_000, lambda n: case(Said(markup("write_file", path="a", text=prose(n))))),
    "blocks of markup": (100, lambda n: case(Said("".join(markup("read_file", path=at) for at in range(n))))),
    "damaged blocks, which the history has too": (100, echo_of_damage),
    "blocks beside as many calls": (100, copies_of_calls),
    "mentions of markup, and a tool for every ten": (
        2000,
        lambda n: case(Said("See <tool_call>x</tool_call> or " * n), tools=tools(n // 10), host="openrouter"),
    ),
    "stray tags": (5000, lambda n: case(Said("a<arg_key>" * n))),
    "fences and backticks": (5000, lambda n: case(Said("```\n`a`\n" * n + markup("run_tests")))),
    "white space": (10**5, lambda n: streamed(" \n" * (n // 2) + "Done.")),
    "think tags": (4000, lambda n: streamed("<think>a</think>" * n + "Done.")),
    "box markers": (2000, lambda n: streamed("<|begin_of_box|>a<|end_of_box|>" * n, model="glm-4.6v")),
    "raw tokens": (4000, lambda n: raw(["so ", "北京", "on"] * (n // 3))),
    "raw tokens that the parser holds back": (4000, lambda n: raw(["word " * 10] * n, lambda word: {})),
}
DIMENSIONS = {name: Dimension(*each) for name, each in _CASES.items()}

_NEARLY_ALL = 15 * 10**6  # characters of a reply
_LIMITS = {
    "limit: text": (_NEARLY_ALL, lambda n: case(Said(prose(n - n // 5)), settings={"stop_loops": True})),
    "limit: reasoning": (_NEARLY_ALL, lambda n: case(Said("Done.", prose(n - n // 5)))),
    "limit: white space": (_NEARLY_ALL, lambda n: case(Said(" " * n + "Done."))),
    "limit: arguments": (_NEARLY_ALL, lambda n: long_call(n - n // 3)),
    "limit: a tool's name": (_NEARLY_ALL, lambda n: case(Said(calls=[call("a" * n)]))),
    "limit: a call's id": (_NEARLY_ALL, lambda n: case(Said(calls=[call("run_tests", id="a" * n)]))),
    "limit: calls": (
        1024,
        lambda n: case(Said(calls=[call("read_file", f'{{"path": "{at}"}}', f"c{at}") for at in range(n)])),
    ),
}
AT_THE_LIMITS = {name: Dimension(*each) for name, each in _LIMITS.items()}
