"""What a request's thinking switch, stop strings and token limit leave of a scripted turn."""

from dataclasses import replace

from litellm_glm.testing.characters import Character, any_matches, stops_in, value_at
from litellm_glm.testing.models import Model
from litellm_glm.testing.prompts import BYTES_PER_TOKEN, count_tokens
from litellm_glm.testing.raw import Json, to_bytes
from litellm_glm.testing.turns import Turn


def generate(turn: Turn, body: Json, character: Character, model: Model) -> Turn:
    turn = with_thinking(turn, body, character, model)
    turn = _until_stop(turn, stops_in(body))
    limit = body.get("max_tokens") or (None if character.vendor else body.get("max_completion_tokens"))
    return _within(turn, limit) if limit and output_tokens(turn) > limit else turn


def output_tokens(turn: Turn) -> int:
    calls = [text for call in turn.calls for text in (call.name, call.argument_text)]
    return sum(map(count_tokens, [turn.reasoning, turn.text, *calls]))


def expects_reasoning(body: Json, character: Character, model: Model) -> bool:
    if model.thinking == "always":
        switch = "chat_template_kwargs.enable_thinking"
        return not (switch in character.thinking_off and value_at(body, switch) is False)
    unasked = character.thinking_on is not None and not any_matches(body, character.thinking_on)
    return not (model.thinking == "none" or unasked or any_matches(body, character.thinking_off))


def with_thinking(turn: Turn, body: Json, character: Character, model: Model) -> Turn:
    if expects_reasoning(body, character, model):
        return turn
    # Where the template has no such switch, the model thinks, and the server no longer looks for the reasoning.
    leaked = f"{turn.reasoning}</think>" if turn.reasoning and model.thinking == "always" else ""
    return replace(turn, reasoning="", text=leaked + turn.text)


def _until_stop(turn: Turn, stops: list[str]) -> Turn:
    def first_stop(text: str) -> int | None:
        return min((text.index(stop) for stop in stops if stop in text), default=None)

    # As on Z.ai, stop strings match inside the reasoning too.
    if (end := first_stop(turn.reasoning)) is not None:
        return replace(turn, reasoning=turn.reasoning[:end], text="", calls=(), finish="stop")
    if (end := first_stop(turn.text)) is not None:
        return replace(turn, text=turn.text[:end], calls=(), finish="stop")
    return turn


def _within(turn: Turn, tokens: int) -> Turn:
    def spend(text: str) -> str:
        nonlocal tokens
        kept = to_bytes(text)[: tokens * BYTES_PER_TOKEN].decode(errors="ignore")
        tokens = max(0, tokens - count_tokens(text))
        return kept

    reasoning, text = spend(turn.reasoning), spend(turn.text)
    calls = [replace(call, arguments=spend(call.argument_text)) for call in turn.calls if spend(call.name) == call.name]
    return replace(turn, reasoning=reasoning, text=text, calls=calls, finish="length")
