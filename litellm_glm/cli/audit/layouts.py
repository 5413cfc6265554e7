"""Which of the accepted layouts a source has, and the reply in it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from pydantic import ValidationError

from litellm_glm.cli.audit.source import DONE, Source, Value
from litellm_glm.cli.exits import Stop
from litellm_glm.cli.screen import count
from litellm_glm.errors import quoted
from litellm_glm.fixtures import Fixture, SavedReply
from litellm_glm.library import model_in
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

MAX_CHUNKS = 500_000  # a turn has at most 131,072 tokens

_FIRST_EVENT = re.compile(r"^[ \t]*data:(.*)", re.MULTILINE)
_EVENT_FIELD = re.compile(r"\s*(data|event|id|retry)?:")
_FOREIGN_LINE = re.compile(r"^[ \t]*(?![ \t]|(data|event|id|retry)?:|\{|$).*", re.MULTILINE)
_END_OF_STREAM = re.compile(r"^[ \t]*data:[ \t]*\[DONE\]\s*", re.MULTILINE)
_MORE_DATA = re.compile(r"^[ \t]*data:(?![ \t]*\[DONE\])", re.MULTILINE)
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_ONE_AT_A_TIME = "a second reply starts here. Give one reply at a time."


@dataclass(frozen=True)
class Saved:
    layout: str
    description: str
    reply: str | bytes | Fixture  # text is what the host would have sent
    model: str | None = None  # that the reply names; some rules depend on it


def read_reply(source: Source) -> Saved:
    if _EVENT_FIELD.match(source.text):
        return _event_stream(source)
    values = list(islice(source.values(), MAX_CHUNKS + 2))
    first = values[0].parsed
    if len(values) > 1 or _is_chunk(first):
        return _chunk_lines(source, values)
    if isinstance(first, list):
        return _chunk_list(source, first)
    if not isinstance(first, dict):
        raise source.problem(values[0].start, "expected a JSON object, or a list of chunks.")
    if "replies" in first:
        return _fixture(source, first)
    if "messages" in first and "choices" not in first:
        raise source.problem(values[0].start, "this is a request. Give the reply as FILE, and this with --request.")
    return Saved("body", "a plain reply", source.text, model_in(first))


def read_request(source: Source) -> Json:
    first, *others = islice(source.values(), 2)
    if others:
        raise source.problem(others[0].start, "a second value starts here. Give one request.")
    if not isinstance(first.parsed, dict) or not first.parsed.keys() & {"messages", "tools", "response_format"}:
        raise source.problem(first.start, "expected a request: a JSON object with messages, tools or response_format.")
    return first.parsed


def _event_stream(source: Source) -> Saved:
    end = _END_OF_STREAM.search(source.text)
    if end and (more := _MORE_DATA.search(source.text, end.start() + 1)):
        raise source.problem(more.start(), _ONE_AT_A_TIME)
    # The core would take such a line for a fault of the host, but in a file it is likelier to be a log's own.
    if foreign := _FOREIGN_LINE.search(source.text, 0, end.start() if end else len(source.text)):
        raise source.problem(foreign.start(), f"expected a data: line, but found {quoted(foreign[0].strip(), 40)}.")
    first = _FIRST_EVENT.search(source.text)
    model = model_in(jsontext.decode(first[1].encode())) if first else None
    return Saved("sse", "an event stream", _INDENT.sub("", source.text), model)


def _chunk_lines(source: Source, values: list[Value]) -> Saved:
    if values[-1].parsed == DONE:
        values = values[:-1]
    _check_chunks(source, [value.parsed for value in values], lambda at, cause: source.problem(values[at].start, cause))
    lines = [source.text[value.start : value.end].replace("\n", " ") for value in values]
    events = "".join(f"data: {line}\n\n" for line in [*lines, DONE])
    return Saved("jsonl", f"JSON Lines of {count(len(values), 'chunk')}", events, model_in(values[0].parsed))


def _chunk_list(source: Source, items: list[object]) -> Saved:
    chunks = items[:-1] if items[-1:] == [DONE] else items
    if not chunks:
        raise Stop(f"{source.name}: the list has no chunks.")
    _check_chunks(source, chunks, lambda at, cause: Stop(f"{source.name}, item {at + 1}: {cause}"))
    events = SavedReply(events=[*chunks, DONE]).content
    return Saved("list", f"a list of {count(len(chunks), 'chunk')}", events, model_in(chunks[0]))


def _fixture(source: Source, fields: Json) -> Saved:
    try:
        fixture = Fixture.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        place, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        raise Stop(f"{source.name}: the fixture is wrong at {place}: {cause}.") from None
    return Saved("fixture", f"a fixture of {count(len(fixture.replies), 'ask')}", fixture)


def _check_chunks(source: Source, chunks: list[object], problem: Callable[[int, str], Stop]) -> None:
    """`problem` names the place of a chunk, given its index."""
    if len(chunks) > MAX_CHUNKS:
        raise Stop(f"{source.name}: it has more than {MAX_CHUNKS:,} chunks. Give one reply at a time.")
    for at, chunk in enumerate(chunks):
        if at + 1 < len(chunks) and (chunk == DONE or _is_whole_reply(chunk)):
            raise problem(at + 1, _ONE_AT_A_TIME)
        if not isinstance(chunk, dict):
            raise problem(at, "expected a chunk, which is a JSON object.")


def _first_choice(value: object) -> Json:
    choices = value.get("choices") if isinstance(value, dict) else None
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def _is_chunk(value: object) -> bool:
    return "delta" in _first_choice(value) and "message" not in _first_choice(value)


def _is_whole_reply(value: object) -> bool:
    return "message" in _first_choice(value) and "delta" not in _first_choice(value)
