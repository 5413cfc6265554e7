"""Which flags a server was started without, as its raw replies show."""

from collections.abc import Mapping
from dataclasses import dataclass

from litellm_glm.catalog.deltas import Delta
from litellm_glm.cli.doctor.sides import Trial

_OLDER_CALLS = ("glm-4.5", "glm-4.6")  # they put line breaks between the tags
_REFUSALS = ("--tool-call-parser", "--jinja", "does not support tools")  # of vLLM, llama.cpp and Ollama

_TOOLS, _REASONING, _CACHE = "Calls are not parsed", "Reasoning comes in the text", "No cached tokens are reported"
_MODELFILE = "PARSER glm-4.7, in the model's Modelfile"
_FLAGS = {
    "vllm": {
        _TOOLS: "--enable-auto-tool-choice --tool-call-parser {parser}",
        _REASONING: "--reasoning-parser glm45",
        _CACHE: "--enable-prompt-tokens-details",
    },
    "sglang": {
        _TOOLS: "--tool-call-parser {parser}",
        _REASONING: "--reasoning-parser glm45",
        _CACHE: "--enable-cache-report",
    },
    "llamacpp": {_TOOLS: "--jinja", _REASONING: "--reasoning-format deepseek", _CACHE: "--cache-prompt"},
    "ollama": {_TOOLS: _MODELFILE, _REASONING: _MODELFILE},  # it never reports its cache
}


@dataclass(frozen=True)
class MissingFlag:
    sign: str
    flag: str


def missing_flags(host: str, model: str, raw: Mapping[str, Trial]) -> list[MissingFlag]:
    """`raw` has each check's raw trial. One slip may be the model's, so a parser that ever worked is there."""
    warm = raw["cache_hits"].tokens
    seen = {
        _TOOLS: all(_lacks_tool_parser(raw[name]) for name in ("parallel_calls", "streaming")),
        _REASONING: any(map(_has_tags, raw.values())) and not any(map(_has_reasoning_apart, raw.values())),
        _CACHE: warm.prompt and not warm.cached,
    }
    parser = "glm45" if any(name in model.lower() for name in _OLDER_CALLS) else "glm47"
    return [MissingFlag(sign, flag.format(parser=parser)) for sign, flag in _FLAGS.get(host, {}).items() if seen[sign]]


def _lacks_tool_parser(trial: Trial) -> bool:
    said = str(trial.outcome.error.fragment) if trial.outcome.error else ""
    return Delta.MARKUP_IN_TEXT in trial.outcome.report.deltas or any(words in said for words in _REFUSALS)


def _has_tags(trial: Trial) -> bool:
    return Delta.THINK_TAGS in trial.outcome.report.deltas or "</think>" in (trial.message.get("content") or "")


def _has_reasoning_apart(trial: Trial) -> bool:
    return bool(trial.message.get("reasoning_content")) and not _has_tags(trial)
