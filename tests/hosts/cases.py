"""What a model writes, and what the caller must get. The real servers and the simulated ones are given the same."""

import json
from dataclasses import KW_ONLY, dataclass, field
from itertools import accumulate

from litellm_glm import report
from litellm_glm.testing import Turn

CUT = "✂"  # in a script: `max_tokens` ends the turn about here
THOUGHT = "Hm."
ALL = ("vllm", "sglang", "llamacpp", "ollama")


def tool(name, /, **types):
    """Only its first parameter is required."""
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)[:1]}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


TOOLS = [
    tool("save", text="string"),
    tool("purge", queue="string", only="string"),
    tool("drop", name="string", pretend="boolean"),
    tool("page", after="integer", label=["string", "null"], ratio="number", filters="object"),
    tool("now"),
]


def markup(name, /, **arguments):
    spelled = {key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()}
    pairs = [f"<arg_key>{key}</arg_key><arg_value>{value}</arg_value>" for key, value in spelled.items()]
    return "".join(["<tool_call>", name, *pairs, "</tool_call>"])


def says(answer, reasoning=THOUGHT):
    """The prompt has already opened the reasoning."""
    return f"{reasoning}</think>{answer}"


@dataclass(frozen=True)
class Case:
    script: str
    _: KW_ONLY
    text: str | None = ""  # None: as much as was written before the cut, here and for the reasoning
    calls: list = field(default_factory=list)
    reasoning: str | None = THOUGHT
    then: str | None = None  # what the model writes when it is asked again, if not the same
    fails: bool = False
    request: dict = field(default_factory=dict)

    @property
    def scripts(self):
        return [self.script.replace(CUT, ""), *filter(None, [self.then])]

    @property
    def turns(self):
        """The same, for the simulated host."""
        return [
            Turn(text, reasoning=reasoning) for reasoning, _, text in (s.partition("</think>") for s in self.scripts)
        ]

    def fields(self, tokens_of):
        """The request, for a server that splits a script into tokens in this way."""
        fields = {"tools": TOOLS, **self.request}
        if CUT in self.script:
            kept = len(self.script.partition(CUT)[0].encode())
            fields["max_tokens"] = 1 + sum(end < kept for end in accumulate(map(len, tokens_of(self.scripts[0]))))
        return fields

    def check(self, outcome):
        if self.fails:
            assert not outcome.tool_calls
            assert outcome.error and report(outcome.error).deltas, outcome
            return
        assert repr(outcome.calls) == repr(self.calls)  # which tells 1 from 1.0 and from True
        assert outcome.finish == ("length" if CUT in self.script else "tool_calls" if self.calls else "stop")
        thought, _, answer = self.scripts[0].partition("</think>")
        text, reasoning = outcome.text or "", outcome.reasoning
        assert text == self.text or (self.text is None and text and answer.startswith(text.rstrip("\ufffd")))
        if self.reasoning is None:
            assert reasoning and thought.startswith(reasoning)
        else:  # a stream has already shown the reasoning of a first ask
            assert reasoning in (self.reasoning, self.reasoning * outcome.report.asks)


def answering(text, **more):
    return Case(says(text), text=text, **more)


def calling(name, request=None, /, **arguments):
    return Case(says(markup(name, **arguments)), calls=[(name, arguments)], request=request or {})


_DROP = markup("drop", name="logs", pretend=True)
_DROPPED = [("drop", {"name": "logs", "pretend": True})]
_CUT_PURGE = markup("purge", queue="mail", only=f"older than{CUT} a year, and read")
_WEIGHED = f"I might write {_DROP} here, but should ask."
_JSON = {"type": "json_schema", "json_schema": {"name": "note", "schema": TOOLS[0]["function"]["parameters"]}}

CASES = {
    # Sound turns
    "answer": answering("It is late.\n\n- Sleep."),
    "answer_without_tools": answering("It is late.", request={"tools": None}),
    "split_characters": Case(says("好的🙂é, a你🙂🙂", "想一想🤔。"), text="好的🙂é, a你🙂🙂", reasoning="想一想🤔。"),
    "replacement_character": answering("A bad byte shows as \ufffd, or \ufffd\ufffd."),
    "split_characters_between_letters": answering("abc你d, e好f. Café, naïve, 5 €s."),
    "empty_reasoning": Case(says("Yes.", ""), text="Yes.", reasoning=""),
    "empty_reasoning_before_a_call": Case(says(_DROP, ""), calls=_DROPPED, reasoning=""),
    "calls_after_a_preamble": Case(says(f"On it.{_DROP}{markup('now')}"), calls=[*_DROPPED, ("now", {})]),
    "tags_named_in_prose": answering("Calls open with `<tool_call>`, and `</think>` ends a thought."),
    "older_markup": Case(says("\n" + _DROP.replace("<arg_", "\n<arg_").replace("</tool", "\n</tool")), calls=_DROPPED),
    "end_token_spelled_out": answering("A turn ends with <|user|>"),
    "indented_answer": answering("    a = 1\n\n\n    b = 2\n"),
    # Exact values
    "white_space": calling("save", text="    if a:\r\n\t好 🙂\n"),
    "quoted_string": calling("save", text='"yes"'),
    "string_like_json": calling("save", text='{"a": 1.10}'),
    "empty_string": calling("save", text=""),
    "split_characters_in_a_value": calling("save", text="a文件🙂é\ufffd"),
    "tags_in_a_value": calling("save", text="<think>a</think> <tool_call>b</arg_value> c"),
    "numbers_and_null": calling("page", after=2**63 - 1, label=None, ratio=0.1, filters={"k": [2**53 + 1, None]}),
    # Cut turns
    "cut_call": Case(says(_CUT_PURGE)),
    "cut_second_call": Case(says(_DROP + _CUT_PURGE)),
    "cut_after_split_characters": Case(says(_CUT_PURGE.replace("older than", "a旧🙂的"))),
    "cut_between_calls": Case(says(_DROP + CUT + _CUT_PURGE.replace(CUT, ""))),
    "cut_reasoning": Case(says("Yes.", f"Let me{CUT} think of it."), reasoning=None),
    "cut_inside_a_character": Case(says(f"Well旧{CUT}🙂🙂 and no."), text=None),
    "cut_answer": Case(says(f"One, two,{CUT} three and four."), text=None),
    # Stop strings
    "stop_in_the_answer": Case(says("Here.HALT More."), text="Here.", request={"stop": ["HALT"]}),
    "stop_without_tools": Case(says("Here.HALT More."), text="Here.", request={"stop": ["HALT"], "tools": None}),
    "stop_that_never_comes": calling("save", {"stop": ["\n\n\n"]}, text="a"),
    "stop_in_a_value": calling("purge", {"stop": ["HALT"]}, queue="mail", only="before HALT and read"),
    "stop_in_the_reasoning": Case(
        says("Here.", "No HALT yet."), text="Here.", reasoning="No HALT yet.", request={"stop": ["HALT"]}
    ),
    # Calls that were not meant
    "fenced_call": answering(f"So:\n```\n{_DROP}\n```\nShall I?"),
    "call_weighed_in_reasoning": Case(says("Shall I?", _WEIGHED), text="Shall I?", reasoning=_WEIGHED),
    "call_without_tools": answering(f"One writes {_DROP} for that.", request={"tools": None}),
    "forbidden_call": Case(says(_DROP), fails=True, request={"tool_choice": "none"}),
    # Damaged markup
    "lost_opening_tag": Case(says(_DROP.replace("<arg_value>true", "true")), fails=True),
    "lost_key_tag": Case(says(_DROP.replace("<arg_key>pretend", "pretend")), fails=True),
    "lost_tag_then_sound": Case(says(_DROP.replace("<arg_value>true", "true")), then=says(_DROP), calls=_DROPPED),
    "unfinished_second_call": Case(says(_DROP + "<tool_call>save<arg_key>text</arg_key><arg_value>a"), fails=True),
    "loop": Case("Wait, once more. " * 600, fails=True),
    # Constraints
    "required_call": calling("save", {"tool_choice": "required"}, text=" a\n"),
    "named_call": calling("save", {"tool_choice": {"type": "function", "function": {"name": "save"}}}, text=" a\n"),
    "required_call_not_made": Case(says("No need."), fails=True, request={"tool_choice": "required"}),
    "json_schema": answering('{"text": "好"}', request={"response_format": _JSON, "tools": None}),
    "json_object": answering('{"a": 1}', request={"response_format": {"type": "json_object"}, "tools": None}),
}
