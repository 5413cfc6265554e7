"""Every departure from OpenAI's rules that we handle. The code that handles one also records it."""

from enum import Enum
from typing import Literal

Action = Literal["repair", "ask again", "deliver"]


class Delta(Enum):
    """One way in which a GLM reply departs from OpenAI's rules. Its fixture is `fixtures/<kind>.json`."""

    PREAMBLE = "repair", "Text stands beside tool calls. The `preamble` setting hides or keeps it."
    ARGUMENTS_OBJECT = "repair", "Arguments are an object, not a JSON string."
    ARGUMENTS_EMPTY = "repair", "Arguments are empty or null, and the tool requires none."
    ARGUMENTS_ENCODED_TWICE = "repair", "Arguments are a JSON string inside a JSON string."
    ARGUMENTS_REPEATED = "repair", "The same arguments come twice, or the last fragment repeats them whole."
    TRAILING_COMMA = "repair", "Complete arguments have a comma before a closing bracket."
    CONTROL_CHARACTER = "repair", "Complete arguments have a raw line break or tab inside a string."
    VALUE_TYPE = "repair", "A value is a string where the schema allows none, or an integer where only a string fits."
    KEY_DAMAGED = "repair", "Tags or white space surround a declared key."
    NAME_DAMAGED = "repair", "Tags or white space surround a declared tool's name."
    NAME_REPEATED = "repair", "A call's name comes more than once."
    ARGUMENTS_IN_NAME = "repair", "The arguments are inside the tool's name."
    CALL_ID = "repair", "A call's id is missing, empty, numeric or used twice, or changes within a stream."
    CALL_INDEX = "repair", "A streamed call's index is missing or wrong."
    CALLS_ENVELOPE = "repair", "Calls stand under `parallel_tool_calls`, not `tool_calls`."
    FINISH_REASON = "repair", "The finish reason is `stop` beside calls, has another name, or a plain reply has none."
    MARKUP_IN_TEXT = "repair", "Native `<tool_call>` markup ends the text, in place of a call."
    MARKUP_IN_REASONING = "repair", "Native `<tool_call>` markup ends the reasoning, and there is no text."
    MARKUP_COPY = "repair", "The text ends with a markup copy of a real call."
    REASONING_FIELD = "repair", "Reasoning is named `reasoning` or `reasoning_details`."
    THINK_TAGS = "repair", "Reasoning opens the text, in `<think>` tags or before a lone closing tag."
    BOX_MARKERS = "repair", "A vision model wraps its answer in box markers."
    STOP_STRING = "repair", "The text runs past a `stop` string."
    FENCED_JSON = "repair", "The JSON that `response_format` asked for is inside a code fence."
    PARALLEL_CALLS = "repair", "Several calls come despite `parallel_tool_calls: false`. The first is delivered."

    ARGUMENTS_INVALID = "ask again", "Arguments are cut, are no JSON object, or are different calls glued together."
    ARGUMENTS_LOST = "ask again", "Arguments are empty, and the tool requires some."
    NAME_INVALID = "ask again", "A call has no name, or one that no tool can have."
    MARKUP_CUT = "ask again", "A declared tool's markup is cut short."
    CALLS_MISSING = "ask again", "The finish reason is `tool_calls`, and there are none."
    EMPTY_REPLY = "ask again", "The turn stops with neither text nor calls."
    STOP_IN_REASONING = "ask again", "A `stop` string ended the turn inside the reasoning."
    TURN_ABORTED = "ask again", "The finish reason is `network_error`, or another that means failure."
    STREAM_CUT = "ask again", "The connection drops, or the stream ends without a finish reason."
    STREAM_SPLICED = "ask again", "An event is torn, or a second response continues the first."
    REPLY_UNREADABLE = "ask again", "The reply is not a chat completion."
    SERVER_ERROR = "ask again", "A server error comes inside a 200."
    TOOL_CHOICE_IGNORED = "ask again", "The turn ignores `tool_choice`."
    STRICT_ARGUMENTS = "ask again", "Arguments miss a strict tool's schema."
    FORMAT_IGNORED = "ask again", "The text is not the JSON that `response_format` asked for."
    THINKING_REQUIRED = "ask again", "The host refuses the thinking level, so it is asked at one that it takes."

    TURN_STOPPED = "deliver", "A length limit or moderation stopped the turn. It says so, and has no calls."
    SCHEMA_MISSED = "deliver", "A well-formed call misses a schema that is not strict."
    TOOL_UNDECLARED = "deliver", "A well-formed call names a tool that was not declared."

    def __init__(self, action: Action, summary: str) -> None:
        self.kind = self.name.lower()
        self.action = action
        self.summary = summary

    def __repr__(self) -> str:
        return f"Delta.{self.name}"


DELTAS = tuple(Delta)
