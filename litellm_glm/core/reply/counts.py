"""What a server's count of tokens gives away, of faults that its reply does not show."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.reply.reading import Reading
from litellm_glm.core.reply.transcript import CharactersLost, RawTextLost
from litellm_glm.core.request.content import text_of
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import HostError, LimitExceeded
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.strings import slices

# GLM's tokenizer first splits a text about like this, and no token spans two parts. So their number is a lower bound.
# Chinese has no spaces, and is taken at four characters a token, where fewer than two are usual.
_PART = re.compile(r"[\u4e00-\u9fff]{1,4}|[^\W\d_\u4e00-\u9fff]+|\d{1,3}|[^\w\s]{2,}")
_MARGIN = 0.9


def check_counts(reading: Reading, body: Json, plan: Plan) -> None:
    for draft in reading.drafts.values():
        if draft.transcript and draft.transcript.has_holes and draft.ending.reason != "length":
            raise CharactersLost
    if reading.usage is None or plan.target.host.raw_text is None:
        return
    prompt, written = (reading.usage.tokens[name] for name in ("prompt_tokens", "completion_tokens"))
    drafts = list(reading.drafts.values())

    if plan.target.host.trims_history and 0 < prompt < _fewest_tokens(_history_in(plan.messages)):
        message = "The server cut the conversation to fit its context. Shorten it, or give the server a longer context."
        raise HostError(message, failure=Failure.CONTEXT_OVERFLOW)
    if reading.raw == "tool_choice" and 0 < prompt < _fewest_tokens(_words_of(body)):
        raise RawTextLost("The server left the tools out of the prompt.", Delta.REPLY_UNREADABLE)
    # Ollama counts the end token and does not list it.
    transcripts = [draft.transcript for draft in drafts if draft.transcript]
    if transcripts and sum(each.count + 1 for each in transcripts) < written:
        raise RawTextLost("The server's logprobs lack some of the tokens.", Delta.REPLY_UNREADABLE)
    # A parser that has found a call reports `tool_calls`, also when the limit cut that call or the next.
    for draft in drafts:
        used = draft.transcript.count if draft.transcript else written
        if draft.ending.reason == "tool_calls" and used == body.get("max_tokens"):
            draft.ending.reason = "length"


def _history_in(messages: list[Json]) -> Iterator[str]:
    for message in messages:
        yield text_of(message)
        for call in message.get("tool_calls") or ():
            with suppress(ValueError, TypeError, KeyError, AttributeError, LimitExceeded):  # it was sent as {}
                yield from (
                    each for each in jsontext.parse(call["function"]["arguments"]).values() if type(each) is str
                )


def _words_of(body: Json) -> list[str]:
    functions = [tool["function"] for tool in body["tools"]]
    return [*map(text_of, body["messages"]), *(f"{each['description']} {each['parameters']}" for each in functions)]


def _fewest_tokens(texts: Iterable[str]) -> float:
    return _MARGIN * sum(len(_PART.findall(part)) for text in texts for part in slices(text))
