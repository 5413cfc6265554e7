"""The programs that people serve GLM with, and what each does to the model's words. Seen on the real ones."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal


@dataclass(frozen=True)
class Software:
    owned_by: str  # in its list of models

    # Where its parser looks for calls. All of them look inside code fences.
    parses_calls: bool = True  # False: it was started without that parser
    parses_reasoning: bool = True
    calls_in_reasoning: bool = False
    unwanted_calls: Literal["text", "dropped", "made"] = "text"  # under `tool_choice: none`

    # What it makes of a call.
    string: Callable[[str], str] = str
    plain_string: Callable[[str], str] = str  # as well, in a reply that is not streamed
    integer: Callable[[str], int] = int
    null_is_text: bool = False  # where a string is allowed too
    plain_cut: Literal["cut", "closed", "text", "dropped"] = "cut"  # an unfinished call
    streamed_cut: Literal["cut", "dropped"] = "cut"
    hides_length: bool = False  # it says `tool_calls` if the calls that it gives look whole
    stop_loses_calls: bool = False  # in a stream, whether or not the string comes

    # What else it tells, and does not.
    token_bytes: Literal["exact", "whole characters", "replaced"] = "exact"  # of a character that tokens share
    lists_end_token: bool = True
    reports_cache: bool = True
    trims_history: bool = False


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


VLLM = Software(
    "vllm",
    calls_in_reasoning=True,
    unwanted_calls="dropped",
    plain_cut="closed",
    hides_length=True,
    stop_loses_calls=True,
    token_bytes="whole characters",
)
SGLANG = Software("sglang", calls_in_reasoning=True, plain_string=_unquoted, plain_cut="text")
LLAMACPP = Software(
    "llamacpp", string=lambda text: text.removeprefix(" ").removesuffix("\n"), null_is_text=True, lists_end_token=False
)
OLLAMA = Software(
    "library",
    unwanted_calls="made",
    string=lambda text: text.replace("\r\n", "\n").removeprefix("\n").removesuffix("\n"),
    integer=lambda text: int(Decimal(repr(float(text)))),
    plain_cut="dropped",
    streamed_cut="dropped",
    hides_length=True,
    token_bytes="replaced",
    lists_end_token=False,
    reports_cache=False,
    trims_history=True,
)
