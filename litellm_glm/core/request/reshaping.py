"""Whether a host's refusal is of the shape that we gave a request, and how to ask in its place."""

import re
from dataclasses import dataclass, replace

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.thinking import Wish, lower_thinking
from litellm_glm.errors import GLMError, HostError
from litellm_glm.schema.jsontext import Json

_THINKING = re.compile(r"think|reasoning|effort|思考|推理(?:强度|力度|程度|等级|模式)", re.I)
_SWITCH_FIELD = re.compile(r"\b(?:thinking|reasoning_effort)\b(?! (?:mode|block))")
_OTHER_FIELD = re.compile(
    r"\b(?:messages|reasoning_(?:content|details)|thinking blocks?|tools?|tool_choice|response_format"
    r"|max_(?:completion_)?tokens|temperature|top_p)\b"
)
_RAW_TEXT_FIELD = re.compile(r"logprob|stream|tool_choice", re.I)
_CANNOT_STOP = re.compile(r"disabl|always|mandatory|turn(?:ed)? off|关闭|始终", re.I)


@dataclass(frozen=True)
class Shape:
    """What the host's refusals have shown."""

    always_thinks: bool = False  # it serves the name with a model that cannot stop, and has that model's levels
    effort_alone: bool = False  # it does not take the `thinking` field

    def fields(self, wish: Wish, target: Target) -> Json:
        """The body's thinking fields."""
        wish = replace(wish, by_thinking=False) if self.effort_alone else wish
        return lower_thinking(wish, target, always=self.always_thinks)

    def after(self, error: GLMError, wish: Wish, target: Target) -> Shape | None:
        """The shape to ask in next, or None if no other can cure this error. Each is tried once.

        - A host whose switch we do not know was sent `thinking`, and does not say that the model cannot stop or
          that another field is at fault: resellers refuse it in words as bare as "invalid arguments".
        - The refusal is about the switch. Z.ai has no code for that, so its words are read.
        """
        if not isinstance(error, HostError) or error.failure is not Failure.BAD_REQUEST:
            return None
        said, sent = str(error.fragment), self.fields(wish, target)
        about_switch = _is_about_the_switch(said)
        about_the_field = not _CANNOT_STOP.search(said) if about_switch else not _OTHER_FIELD.search(said)
        if target.host.switch == "as given" and "thinking" in sent and about_the_field:
            target.journal.changed("thinking: refused by the host, so the effort was sent alone")
            return replace(self, effort_alone=True)
        shape = replace(self, always_thinks=True)
        if not about_switch or shape.fields(wish, target) == sent:
            return None
        target.journal.met(Delta.THINKING_REQUIRED)
        return shape


def _is_about_the_switch(said: str) -> bool:
    """It speaks of thinking, and names no other field before the switch. Some go on to list the fields they take."""
    if other := _OTHER_FIELD.search(said):
        return bool(_SWITCH_FIELD.search(said[: other.start()]))
    return bool(_THINKING.search(said))


def may_refuse_raw_text(error: GLMError) -> bool:
    """Whether a refusal may be of what we added to get the model's own words: it names that, or no field at all."""
    if not isinstance(error, HostError):
        return False
    said = str(error.fragment)
    if error.failure is Failure.BAD_REQUEST:
        return bool(_RAW_TEXT_FIELD.search(said)) or not (_OTHER_FIELD.search(said) or _THINKING.search(said))
    return error.failure is Failure.SERVER and "logprob" in said.lower()
