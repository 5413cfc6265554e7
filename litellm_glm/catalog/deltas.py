"""Every departure from OpenAI's rules that we handle. The code that handles one also records it."""

from enum import StrEnum
from typing import Literal

Action = Literal["repair", "ask again", "deliver"]


class Delta(StrEnum):
    """One way in which a GLM reply departs from OpenAI's rules. It equals its kind, which names its fixture."""

    action: Action
    summary: str

    PREAMBLE = "preamble", "repair", "Text stands beside tool calls. The `preamble` setting hides or keeps it."
    ARGUMENTS_OBJECT = "arguments_object", "repair", "Arguments are an object, not a JSON string."
    ARGUMENTS_EMPTY = "arguments_empty", "repair", "Arguments are empty or null, and the tool requires none."
    ARGUMENTS_ENCODED_TWICE = "arguments_encoded_twice", "repair", "Arguments are a JSON string inside a JSON string."
    ARGUMENTS_REPEATED = (
        "arguments_repeated",
        "repair",
        "The same arguments come twice, or the last fragment repeats them whole.",
    )
    TRAILING_COMMA = "trailing_comma", "repair", "Complete arguments have a comma before a closing bracket."
    CONTROL_CHARACTER = (
        "control_character",
        "repair",
        "Complete arguments have a raw line break or tab inside a string.",
    )
    VALUE_TYPE = (
        "value_type",
        "repair",
        "A value is a string that fits the schema only once it is parsed, or an integer where only a string fits.",
    )
    KEY_DAMAGED = "key_damaged", "repair", "Tags or white space surround a declared key."
    NAME_DAMAGED = "name_damaged", "repair", "Tags or white space surround a declared tool's name."
    NAME_REPEATED = "name_repeated", "repair", "A call's name comes more than once."
    ARGUMENTS_IN_NAME = "arguments_in_name", "repair", "The arguments are inside the tool's name."
    CALL_ID = "call_id", "repair", "A call's id is missing, empty, numeric or used twice, or changes within a stream."
    CALL_INDEX = "call_index", "repair", "A streamed call's index is missing or wrong."
    CALLS_ENVELOPE = "calls_envelope", "repair", "Calls stand under `parallel_tool_calls`, not `tool_calls`."
    FINISH_REASON = (
        "finish_reason",
        "repair",
        "The finish reason is `stop` beside calls, has another name, or a plain reply has none.",
    )
    MARKUP_IN_TEXT = "markup_in_text", "repair", "Native `<tool_call>` markup ends the text, in place of a call."
    MARKUP_IN_REASONING = (
        "markup_in_reasoning",
        "repair",
        "Native `<tool_call>` markup ends the reasoning, and there is no text.",
    )
    MARKUP_COPY = "markup_copy", "repair", "The text ends with a markup copy of a real call."
    END_TOKEN = "end_token", "repair", "A token that ends a turn, such as `<|observation|>`, follows markup."
    REASONING_PARTS = "reasoning_parts", "repair", "Reasoning comes as `thinking` parts of the content."
    REASONING_FIELD = "reasoning_field", "repair", "Reasoning is named `reasoning` or `reasoning_details`."
    THINK_TAGS = "think_tags", "repair", "Reasoning opens the text, in `<think>` tags or before a lone closing tag."
    BOX_MARKERS = "box_markers", "repair", "A vision model wraps its answer in box markers."
    STOP_STRING = "stop_string", "repair", "The text runs past a `stop` string."
    FENCED_JSON = "fenced_json", "repair", "The JSON that `response_format` asked for is inside a code fence."
    PARALLEL_CALLS = (
        "parallel_calls",
        "repair",
        "Several calls come despite `parallel_tool_calls: false`. The first is delivered.",
    )

    ARGUMENTS_INVALID = (
        "arguments_invalid",
        "ask again",
        "Arguments are cut, are no JSON object, or are different calls glued together.",
    )
    ARGUMENTS_LOST = "arguments_lost", "ask again", "Arguments are empty, and the tool requires some."
    NAME_INVALID = "name_invalid", "ask again", "A call has no name, or one that no tool can have."
    MARKUP_CUT = "markup_cut", "ask again", "A declared tool's markup is cut short."
    MARKUP_DAMAGED = "markup_damaged", "ask again", "A declared tool's markup has a tag out of place, or holds JSON."
    MARKUP_UNFIT = "markup_unfit", "ask again", "Markup misses its tool's schema. After the last ask it is delivered."
    MARKUP_DOUBTFUL = (
        "markup_doubtful",
        "ask again",
        "Markup may be a call or an example: text follows it, or it stands among markup that is no call.",
    )
    MARKUP_BESIDE_CALLS = "markup_beside_calls", "ask again", "Markup beside real calls is cut, or is another call."
    MARKUP_FORBIDDEN = "markup_forbidden", "ask again", "The text has a call's markup, and `tool_choice` is `none`."
    ARGUMENT_SPILLED = "argument_spilled", "ask again", "A string holds the tags and value of a key that is missing."
    NAME_CUT = (
        "name_cut",
        "ask again",
        "A name is only the start of a declared one. After the last ask it is delivered.",
    )
    EXAMPLE_RUN = "example_run", "ask again", "A call begins inside an open code fence, or no tools were offered."
    LOOP = "loop", "ask again", "The reasoning, the text or a call's arguments repeat themselves without end."
    CALL_FLOOD = "call_flood", "ask again", "The same call comes 16 times in one reply."
    CALLS_MISSING = "calls_missing", "ask again", "The finish reason is `tool_calls`, and there are none."
    EMPTY_REPLY = "empty_reply", "ask again", "The turn stops with neither text nor calls."
    STOP_IN_REASONING = "stop_in_reasoning", "ask again", "A `stop` string ended the turn inside the reasoning."
    TURN_ABORTED = "turn_aborted", "ask again", "The finish reason is `network_error`, or another that means failure."
    STREAM_CUT = "stream_cut", "ask again", "The connection drops, or the stream ends without a finish reason."
    STREAM_SPLICED = "stream_spliced", "ask again", "An event is torn, or a second response continues the first."
    REPLY_UNREADABLE = "reply_unreadable", "ask again", "The reply is not a chat completion."
    SERVER_ERROR = "server_error", "ask again", "A server error comes inside a 200."
    TOOL_CHOICE_IGNORED = "tool_choice_ignored", "ask again", "The turn ignores `tool_choice`."
    STRICT_ARGUMENTS = "strict_arguments", "ask again", "Arguments miss a strict tool's schema."
    FORMAT_IGNORED = "format_ignored", "ask again", "The text is not the JSON that `response_format` asked for."
    THINKING_REQUIRED = (
        "thinking_required",
        "ask again",
        "The host refuses the thinking level, so it is asked at one that it takes.",
    )

    TURN_STOPPED = (
        "turn_stopped",
        "deliver",
        "A length limit or moderation stopped the turn. It says so, and has no calls.",
    )
    THINKING_IGNORED = "thinking_ignored", "deliver", "Thinking was to be off, and the turn has reasoning."
    SCHEMA_MISSED = "schema_missed", "deliver", "A well-formed call misses a schema that is not strict."
    SCHEMA_UNCHECKED = (
        "schema_unchecked",
        "deliver",
        "A schema that is not strict cannot be checked, or the check ran out of time.",
    )
    TOOL_UNDECLARED = "tool_undeclared", "deliver", "A well-formed call names a tool that was not declared."

    def __new__(cls, kind: str, action: Action = "deliver", summary: str = "") -> Delta:
        delta = str.__new__(cls, kind)
        delta._value_, delta.action, delta.summary = kind, action, summary
        return delta

    @property
    def kind(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"Delta.{self.name}"


DELTAS = tuple(Delta)
