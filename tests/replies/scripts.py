"""The generator: from a seed to a request, the turn that the model means, and what its host makes of that."""

import json
import random
from dataclasses import dataclass, replace
from itertools import pairwise

from pydantic_core import to_json

from litellm_glm.testing import CHARACTERS, DROP, FAULTS, Body, Call, Character, Turn, Usage
from litellm_glm.testing.generation import output_tokens
from litellm_glm.testing.prompts import count_tokens
from litellm_glm.testing.serving import is_only_words, serve
from litellm_glm.testing.wire import Answer
from tests.replies.playing import markup
from tests.support.samples import TOOLS, tool

_EXAMPLE = markup("write_file", path="a", text="b")
_MENTION = f"A call such as {_EXAMPLE} is parsed by the server."
# Whole sentences and blocks that talk about tags, markup and repetition. Any row of them is a sound text.
_TALK = [
    "It builds.",
    "北京很好。😀",
    "Check that a < b.",
    f"GLM writes `{_EXAMPLE}` for a call.",
    _MENTION,
    f"\n```xml\n{_EXAMPLE}\n```\n",
    f"\n> {_EXAMPLE}\n\n",
    f"Another family writes {markup('format_disk', drive='c')} instead.",
    "The <tool_call> tag opens it, and </tool_call> closes it.",
    "Split it on </think> and keep the rest.",
    'Use text.split("</think>")[-1] for that.',
    "Reasoning stands between <think> and </think> tags.",
    "Strip <|begin_of_box|> and <|end_of_box|> first.",
    '\n```py\ntext.replace("<|begin_of_box|>x<|end_of_box|>", "")\n```\n',
    "It ends with <|observation|> or <|user|>.",
    "No. " * 150,
    "\n" + "| a | b |\n" * 60,
]
_WORDS = [
    "the",
    "build",
    "fails",
    "`main.py`",
    "<",
    "<b>",
    "None",
    '"done"',
    "naïve",
    "缓存",
    "🎉",
    "a\\b",
    "{}",
    "&lt;",
]
_WORDS += ["test", "reads", "read_file", "path", "42", "1.10", "x > y", "[1]", "it's", "tool_call", "data:", "think"]
_ODD_VALUES = ["", "null", "007", '["a"]', "  two\r\n\tlines\n", '"quoted"', "\\n", "a </arg_value> b"]
_CHARACTERS = [*'ab1 \n\t"\\/{}[],:<>&`', "\r\n", "\x00", "\x1b", "\u2028", "é", "北", "😀", ",}", "true", "\\u0041"]

_EDIT = {"type": "object", "properties": {"old": {"type": "string"}, "count": {"type": "integer"}}}
_EDITS = {"type": "array", "items": _EDIT}
_TOOLS = [*TOOLS, tool("edit", ["path", "edits"], path="string", edits=_EDITS, dry="boolean", wait="number")]
_STRICT_TOOLS = [each | {"function": each["function"] | {"strict": True}} for each in _TOOLS]
_ANSWER = {"type": "object", "properties": {"note": {"type": "string"}, "edits": _EDITS}, "required": ["note"]}
_FORMATS = [{"type": "json_object"}, {"type": "json_schema", "json_schema": {"name": "answer", "schema": _ANSWER}}]

_PARSING_HOSTS = ["zai", "zai", "generic", "generic", "openrouter"]
_OWN_SERVERS = ["vllm", "sglang", "llamacpp", "ollama"]
FINEST_EVERY = 100  # seeds. These come in deltas of one or three characters, which take ten times as long
_WHOLE = 10**6
_NAMES = sorted(FAULTS)
# A model may mean these, so after the last ask they are delivered as written, and reported.
MAY_BE_MEANT = ("lost_arguments", "cut_name")


@dataclass
class Script:
    seed: int
    host: Character
    request: dict  # for `play`
    meant: Turn
    fault: str | None
    first: Turn  # the reply to the first ask
    persists: bool  # later asks get that reply too, and not the one that is meant
    counts_tokens: bool
    chance: random.Random  # for the layout

    @property
    def on_own_server(self):
        return self.host.software is not None

    @property
    def loses_characters(self):
        """Whether its server's tokens may lack a character."""
        beyond_ascii = not self.words.isascii()
        return self.on_own_server and self.host.software.token_bytes != "exact" and beyond_ascii

    @property
    def words(self):
        """All that the model writes, over all asks."""
        turns = [self.first, self.meant] if self.fault else [self.meant]
        calls = [text for turn in turns for call in turn.calls for text in (call.name, call.argument_text)]
        return "\0".join([*(text for turn in turns for text in (turn.reasoning, turn.text)), *calls])

    @property
    def replies(self):
        turns = [self.first] if self.persists else [self.first, self.meant]
        return [lambda body, turn=turn: self._reads(self._laid_out(turn, body)) for turn in turns]

    def _laid_out(self, turn, body):
        character, turn, steps = self.host, as_asked(turn, body), None
        if character.software and is_only_words(turn):
            turn, steps, written = serve(turn, body, character.software, thinks=True)
            turn = replace(turn, piece=_WHOLE)  # a token's text comes in that token's event
        else:
            written = output_tokens(turn)
        thought = count_tokens(turn.reasoning or turn.text.rpartition("</think>")[0] * (self.fault == "think_tags"))
        usage = Usage(1000, written, reasoning=thought) if self.counts_tokens else None
        splits_calls = steps is None and self.chance.random() < 0.8
        return Answer(turn, usage, body, character, 1, splits_calls, steps).lay_out()

    def _reads(self, reply):
        """The reply's bytes, as the network may give them."""
        if isinstance(reply, Body):
            wire = to_json(reply.content)
            frames, dropped = [wire[: len(wire) // 2] if reply.dropped else wire], reply.dropped
        else:
            events = list(reply.events)
            dropped = events[-1] is DROP
            texts = [each.encode() if isinstance(each, str) else to_json(each) for each in events if each is not DROP]
            frames = [b"data: %b\n\n" % text for text in texts]
        if self.chance.random() < 0.7:
            wire = b"".join(frames)
            cuts = sorted(self.chance.choices(range(len(wire) + 1), k=self.chance.randrange(4)))
            frames = [wire[start:end] for start, end in pairwise([0, *cuts, len(wire)])]
        return frames + [DROP] * dropped


def script_for(seed):
    """Half are sound. The others get each fault equally often, on a turn that it applies to."""
    chance = random.Random(seed)
    fault = chance.choice(_NAMES) if chance.random() < 0.5 else None
    own = chance.random() < 0.07
    while True:
        meant, request = _sound_turn(chance, own, fault)
        first = spoiled(meant, fault, request) if fault else meant
        if first and not (own and "think>" in first.reasoning + meant.reasoning):  # tags cannot carry these
            break
    size = len(first.reasoning) + len(first.text) + sum(len(call.argument_text) for call in first.calls)
    piece = size // chance.choices([1, 3, 8, 30], [40, 42, 15, 3])[0] + 1
    if seed % FINEST_EVERY == 0:
        piece = 50 if "loop" in (fault or "") else chance.choice([1, 3])
    host = chance.choice(_OWN_SERVERS if own else _PARSING_HOSTS)
    if own and "tool_choice" in request:
        host = chance.choice(["llamacpp", "ollama"])  # the others leave a forced call to their own parser
    live = fault != "values_as_strings" and chance.random() < 0.1  # a value that has gone out stays as it was written
    settings = {"preamble": chance.choice(["hide", "keep"]), "stream_arguments": live}
    request |= {"model": chance.choice(["glm-5.2", "glm-4.6v"]), "settings": settings}
    persists = fault not in MAY_BE_MEANT and chance.random() < 0.15
    meant, first = replace(meant, piece=piece), replace(first, piece=piece)
    return Script(seed, CHARACTERS[host], request, meant, fault, first, persists, own or chance.random() < 0.5, chance)


def sound_script(turn, host):
    return Script(0, host, {}, turn, None, turn, persists=True, counts_tokens=True, chance=random.Random(0))


def spoiled(turn, fault, request):
    """The turn with this fault, or None if it would be no fault under this request."""
    if fault == "ignored_tool_choice" and "tool_choice" not in request:
        return None
    if fault in ("fenced_json", "ignored_schema") and "response_format" not in request:
        return None
    return faulty if (faulty := FAULTS[fault](turn)) != turn else None


def as_asked(turn, body):
    """A plain reply that is whole as JSON was not cut on its way, so it loses its end only with its connection."""
    return replace(turn, ending=DROP) if turn.finish == "" and not body.get("stream") else turn


def _sound_turn(chance, own, fault):
    request = {"tools": _STRICT_TOOLS if chance.random() < 0.2 else _TOOLS}
    reasoning = chance.choice(["", "Plan.\n", None])
    reasoning = _talk(chance, 3) if reasoning is None else reasoning
    # Tags cannot carry text that has them, and markup after talk of markup is rightly doubted.
    if fault in ("think_tags", "markup_in_reasoning"):
        reasoning = _sentence(chance)

    kind = chance.random()
    if kind < 0.3:
        return Turn(_text(chance, own), reasoning=reasoning), request
    if kind < 0.4:
        answer = {"note": _string(chance), "edits": _edits(chance)}
        text = json.dumps(answer, ensure_ascii=chance.random() < 0.2, indent=chance.choice([None, 2]))
        return Turn(text, reasoning=reasoning), {"tools": None, "response_format": chance.choice(_FORMATS)}

    calls = [_call(chance, at, own) for at in range(chance.choice([1, 1, 1, 2, 3]))]
    text = _text(chance, own) if chance.random() < 0.3 else ""
    if _MENTION in text:
        text = ""  # beside real calls, unquoted markup is doubted wherever it stands
    if kind < 0.5:
        request["tool_choice"] = "required"
    return Turn(text, reasoning=reasoning, calls=calls), request


def _call(chance, at, own):
    """No two calls of a turn are equal: that could not be told from one call that is said twice."""
    kind, path = chance.random(), f"{at}{_string(chance) if chance.random() < 0.3 else '.txt'}"
    if kind < 0.1 and at == 0:
        name, arguments = "run_tests", {}
    elif kind < 0.5:
        name, arguments = "write_file", {"path": path, "text": _string(chance)}
    elif kind < 0.8:
        name, arguments = "read_file", {"path": path, "line": chance.randint(-5, 10 ** chance.randint(1, 18))}
    else:
        more = {"dry": chance.random() < 0.5, "wait": chance.randrange(10_000) / 100}
        name, arguments = "edit", {"path": path, "edits": _edits(chance), **more}
    return Call(name, arguments, id=True if own else f"call_{at}")


def _edits(chance):
    return [{"old": _string(chance), "count": chance.randrange(100)} for _ in range(chance.randrange(3))]


def _string(chance):
    kind = chance.random()
    if kind < 0.3:
        return chance.choice(_TALK if kind < 0.18 else _ODD_VALUES)
    return _sentence(chance) if kind < 0.5 else "".join(chance.choices(_CHARACTERS, k=chance.randint(1, 12)))


def _text(chance, own):
    text = _talk(chance, 4)
    # On your own server, a line break at the start is the template's, and markup at the end is doubted even if quoted.
    return text.lstrip() + "Like that." * text.rstrip().endswith("</tool_call>") if own else text


def _talk(chance, most):
    count = chance.randint(1, most)
    return " ".join([chance.choice(_TALK) if chance.random() < 0.6 else _sentence(chance) for _ in range(count)])


def _sentence(chance):
    return f"So {' '.join(chance.choices(_WORDS, k=chance.randint(2, 6)))}."
