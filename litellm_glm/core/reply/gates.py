"""The gates between markup and a call. Running a quoted example is worse than missing a call, so doubt means text."""

from functools import cached_property

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.reply.calls import CheckedCall, block_arguments, checked_call, new_id
from litellm_glm.core.reply.echoes import ShownMarkup
from litellm_glm.core.reply.markup import CLOSE, Block
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import MalformedToolArguments
from litellm_glm.schema import jsontext


class Gates:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def calls_in(self, blocks: list[Block], prose: str) -> list[CheckedCall]:
        """The calls that the blocks after this prose stand for: all of them, or none."""
        prose = prose.rstrip()
        # Prose that ends in markup holds the first blocks of this row, which were quoted.
        if not blocks or prose.endswith(CLOSE) or any(map(self._shown.holds, blocks)):
            return []
        calls = [self._call(block) for block in blocks if block.complete]
        if not all(call and call.fits for call in calls):
            return []
        if cut := next((block for block in blocks if not block.complete), None):
            if self._is_cut_call(cut, expected=not prose or bool(calls)):
                raise _cut(cut)
            return []
        return list(filter(None, calls))

    def without_copies(self, blocks: list[Block], calls: list[CheckedCall]) -> str:
        """The text of the blocks that do more than repeat a real call."""
        kept = []
        for block in blocks:
            copy = self._call(block)
            if copy and any(_repeats(copy, call, whole=block.complete) for call in calls):
                self._plan.journal.met(Delta.MARKUP_COPY)
            elif not block.complete and block.named and copy and not self._shown.holds(block):
                raise _cut(block)
            else:
                kept.append(block.text)
        return "".join(kept)

    def _call(self, block: Block) -> CheckedCall | None:
        tool, pairs = self._plan.tools.by_name.get(block.name), block_arguments(block)
        if tool is None or pairs is None:
            return None
        call = checked_call(block.name, pairs, tool)
        call.id = new_id()
        call.repairs.discard(Delta.VALUE_TYPE)  # markup has no types to get wrong
        return call

    def _is_cut_call(self, block: Block, *, expected: bool) -> bool:
        if not block.name:
            return expected  # a bare opening tag after prose is a mention of the tag
        return any(name.startswith(block.name) for name in self._plan.tools.by_name)

    @cached_property
    def _shown(self) -> ShownMarkup:
        return ShownMarkup(self._plan.messages)


def _repeats(copy: CheckedCall, call: CheckedCall, *, whole: bool) -> bool:
    if copy.name != call.name or (whole and copy.value.keys() != call.value.keys()):
        return False
    # Without a type in the schema, markup's value is still the text of the real one.
    return all(
        key in call.value and (jsontext.same(value, call.value[key]) or value == jsontext.spell(call.value[key]))
        for key, value in copy.value.items()
    )


def _cut(block: Block) -> MalformedToolArguments:
    return MalformedToolArguments("A tool call's markup is cut short.", Delta.MARKUP_CUT, fragment=block.text)
