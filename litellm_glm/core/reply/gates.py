"""The gates between markup and a call.

Running a quoted example is worse than missing a call, and an agent takes text for the final answer. So an attempt at
a call is run only if it passes every gate, and is otherwise asked for again. Only an echo is let through as text.
"""

from functools import cached_property

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.loops import check_flood
from litellm_glm.core.reply.blocks import CLOSE, Block
from litellm_glm.core.reply.calls import CheckedCall, block_arguments, checked_call, named, new_id
from litellm_glm.core.reply.demands import schema_correction
from litellm_glm.core.reply.doubts import check_whole
from litellm_glm.core.reply.echoes import ShownMarkup
from litellm_glm.core.reply.markup import Scanner
from litellm_glm.core.request.plan import Plan
from litellm_glm.core.request.tools import POSSIBLE_NAME
from litellm_glm.errors import BrokenTurn, ConstraintViolation, MalformedToolArguments
from litellm_glm.schema import jsontext

_HOW_TO_QUOTE = "If you only mean to show a call, put it in a code fence."


class Gates:
    def __init__(self, plan: Plan, *, last_ask: bool) -> None:
        self._plan, self._last_ask = plan, last_ask

    def is_attempt(self, markup: Scanner) -> bool:
        if markup.expected and markup.blocks and not markup.is_introduced:
            return True  # every call comes as markup here, so one that a prompt also shows may well be meant
        return not all(self._shown.holds(block) for block in markup.blocks)

    def check_nothing_awaits(self, text: str, markup: Scanner) -> None:
        """Where markup is expected, an answer that ends in it may be a call after a stray backtick or an indent."""
        if markup.expected and not markup.blocks and self._plan.may_call and text.rstrip().endswith(CLOSE):
            raise _doubtful("The text ends in markup that may be quoted, or may be a call.", text)

    def calls_in(self, markup: Scanner) -> list[CheckedCall]:
        """The calls that an attempt stands for, all of them. It raises if there is doubt about any."""
        if self._plan.choice.mode == "none":
            raise ConstraintViolation(
                "tool_choice allows no call, and the model wrote one into its text.",
                Delta.MARKUP_FORBIDDEN,
                fragment=markup.held,
                correction=f"Your last reply was refused because it called a tool. {_HOW_TO_QUOTE}",
            )
        if self._plan.settings.stop_loops:
            check_flood([block.text for block in markup.blocks])
        calls = [self._whole_call(block, markup) for block in markup.blocks]
        # A model that was told how to quote, and writes a prompt's example again, means it. A result never calls.
        insists = markup.expected and Delta.MARKUP_DOUBTFUL.kind in self._plan.journal.deltas
        echoed = any(map((self._in_results if insists else self._shown).holds, markup.blocks))
        if markup.sequel or markup.follows_markup or echoed:
            raise _doubtful("It cannot be told whether markup in the text is a call or an example.", markup.held)
        for call in calls:
            check_whole(call, self._plan, last_ask=self._last_ask)
            # A strict tool's schema is checked with the caller's other demands.
            is_let_off = self._last_ask or (markup.expected and call.value)
            if call.tool and call.fits is False and not (call.tool.strict or is_let_off):
                raise MalformedToolArguments(
                    f"The markup of the call to {named(call.tool)} misses its schema.",
                    Delta.MARKUP_UNFIT,
                    fragment=markup.held,
                    correction=schema_correction(call.tool, call.value),
                )
        if markup.has_end_token:
            self._plan.journal.met(Delta.END_TOKEN)
        return calls

    def text_beside(self, markup: Scanner, calls: list[CheckedCall]) -> str:
        """What is left of markup that stands beside structured calls. Only a whole copy of one is dropped."""
        made = {likeness for call in calls for likeness in _likenesses(call)}
        kept = []
        for at, block in enumerate((*markup.mentioned, *markup.blocks)):
            copy = self._call(block) if block.complete else None
            if copy and not made.isdisjoint(_likenesses(copy)):
                self._plan.journal.met(Delta.MARKUP_COPY)
            elif not self._shown.holds(block):
                message = "Beside its tool calls, the turn has markup of one that is cut or is different."
                raise MalformedToolArguments(message, Delta.MARKUP_BESIDE_CALLS, fragment=block.text)
            elif at >= len(markup.mentioned):
                kept.append(block.text)
        return "".join(kept + markup.sequel)

    def _whole_call(self, block: Block, markup: Scanner) -> CheckedCall:
        if block.damaged:
            raise _damaged(block)
        if not block.complete:
            raise MalformedToolArguments("A tool call's markup is cut short.", Delta.MARKUP_CUT, fragment=block.text)
        if block.name not in self._plan.tools.by_name and not (markup.expected and POSSIBLE_NAME.fullmatch(block.name)):
            raise _doubtful("Markup in the text calls a tool that was not declared.", block.text)
        if (call := self._call(block)) is None:
            raise _damaged(block)
        return call

    def _call(self, block: Block) -> CheckedCall | None:
        tool, pairs = self._plan.tools.by_name.get(block.name), block_arguments(block)
        if pairs is None:
            return None
        call = checked_call(block.name, pairs, tool, from_markup=True)
        call.id = new_id()
        return call

    @cached_property
    def _shown(self) -> ShownMarkup:
        return ShownMarkup(self._plan.messages)

    @cached_property
    def _in_results(self) -> ShownMarkup:
        return ShownMarkup(message for message in self._plan.messages if message["role"] == "tool")


def _likenesses(call: CheckedCall) -> list[object]:
    """What a call means, and how markup writes it: that has no types, so a copy's values may have been read as text."""
    written = [(key, value if isinstance(value, str) else jsontext.spell(value)) for key, value in call.value.items()]
    return [(call.name, jsontext.meaning_of_text(call.arguments)), (call.name, frozenset(written))]


def _damaged(block: Block) -> BrokenTurn:
    return MalformedToolArguments(
        "A tool call's markup is damaged.",
        Delta.MARKUP_DAMAGED,
        fragment=block.text,
        correction=f"Your last tool call was refused because it is not in the required format. {_HOW_TO_QUOTE}",
    )


def _doubtful(message: str, text: str) -> BrokenTurn:
    correction = f"Your last reply was refused. End your turn with the calls that you mean to make. {_HOW_TO_QUOTE}"
    return MalformedToolArguments(message, Delta.MARKUP_DOUBTFUL, fragment=text, correction=correction)
