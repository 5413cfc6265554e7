"""A judged turn, in the layout of OpenAI's responses."""

import time
import uuid

from litellm_glm.core.pieces import Piece
from litellm_glm.core.reply.draft import CALLS, REASONING, TEXT, Draft
from litellm_glm.core.reply.judge import Turn
from litellm_glm.schema.jsontext import Json


class Head:
    """The fields that name a response. They are fixed by its first output, whichever ask gives the rest."""

    def __init__(self, model: str) -> None:
        self.fields: Json = {}
        self._model = model
        self._role_sent = False

    def settle(self, given: Json) -> None:
        if not self.fields:
            self.fields = {"created": int(time.time()), "model": self._model, **given}
            self.fields["id"] = given.get("id") or f"chatcmpl-{uuid.uuid4().hex}"

    def chunk(self, piece: Piece | None = None, *, finish: str | None = None) -> Json:
        """The next chunk of the stream. The first one carries the role."""
        increment: Json = {} if self._role_sent else {"role": "assistant"}
        self._role_sent = True
        increment |= piece.as_openai() if piece else {}
        choice = {"index": 0, "delta": increment, "finish_reason": finish}
        return {**self.fields, "object": "chat.completion.chunk", "choices": [choice]}

    def with_closing_facts(self, chunk: Json, completion: Json) -> Json:
        """A chunk that also says what is known only at the end: the report, log probabilities and the like."""
        (choice,), whole = chunk["choices"], completion["choices"][0]
        extras = {
            name: value for name, value in whole["message"].items() if name not in ("role", REASONING, TEXT, CALLS)
        }
        choice = {**choice, "delta": choice["delta"] | extras, "logprobs": whole.get("logprobs")}
        facts = {name: value for name, value in completion.items() if name != "usage"}
        return {**facts, **chunk, "choices": [choice]}


def render_choice(index: int, turn: Turn, draft: Draft, *, hide_text: bool, show_reasoning: bool) -> Json:
    null_content = hide_text or (not turn.text and bool(turn.calls or draft.extras.get("refusal")))
    message = {"role": "assistant", TEXT: None if null_content else turn.text, **draft.extras}
    if turn.reasoning and show_reasoning:
        message[REASONING] = turn.reasoning
    if turn.calls:
        message[CALLS] = [call.as_openai() for call in turn.calls]
    choice = {"index": index, "message": message, "finish_reason": turn.finish}
    return choice | {"logprobs": {"content": draft.logprobs}} if draft.logprobs else choice
