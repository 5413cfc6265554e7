"""The gates between markup and a call. Running a quoted example is worse than missing a call, so doubt means text."""

from functools import cached_property

from litellm_glm import jsontext
from litellm_glm.deltas import Delta
from litellm_glm.errors import MalformedToolArguments
from litellm_glm.reply.calls import Call, block_arguments, checked_call, new_id
from litellm_glm.reply.echoes import ShownMarkup
from litellm_glm.reply.markup import CLOSE, Block
from litellm_glm.request.plan import Plan


class Gates:
    def __init__(self, plan: Plan, met: set[Delta]) -> None:
        self._plan, self._met = plan, met

    def calls_in(self, blocks: list[Block], prose: str) -> list[Call]:
        """The calls that the blocks after this prose stand for: all of them, or none."""
        prose = prose.rstrip()
        # Prose that ends in markup holds the first blocks of this row, which were quoted.
        if not blocks or prose.endswith(CLOSE) or any(map(self._shown.holds, blocks)):
            return []
        met: set[Delta] = set()
        calls = [self._call(block, met) for block in blocks if block.complete]
        if not all(call and call.fits for call in calls):
            return []
        if cut := next((block for block in blocks if not block.complete), None):
            if self._is_cut_call(cut, expected=not prose or bool(calls)):
                raise _cut(cut)
            return []
        self._met |= met
        return list(filter(None, calls))

    def without_copies(self, blocks: list[Block], calls: list[Call]) -> str:
        """The text of the blocks that do more than repeat a real call."""
        kept = []
        for block in blocks:
            copy = self._call(block, set())
            if copy and any(_repeats(copy, call, whole=block.complete) for call in calls):
                self._met.add(Delta.MARKUP_COPY)
            elif not block.complete and block.named and copy and not self._shown.holds(block):
                raise _cut(block)
            else:
                kept.append(block.text)
        return "".join(kept)

    def _call(self, block: Block, met: set[Delta]) -> Call | None:
        tool, text = self._plan.tools.by_name.get(block.name), block_arguments(block)
        if tool is None or text is None:
            return None
        typed: set[Delta] = set()
        call = checked_call(block.name, jsontext.parse(text), text, tool, typed, new_id())
        met |= typed - {Delta.VALUE_TYPE}  # markup has no types to get wrong
        return call

    def _is_cut_call(self, block: Block, *, expected: bool) -> bool:
        if not block.name:
            return expected  # a bare opening tag after prose is a mention of the tag
        return any(name.startswith(block.name) for name in self._plan.tools.by_name)

    @cached_property
    def _shown(self) -> ShownMarkup:
        return ShownMarkup(self._plan.messages)


def _repeats(copy: Call, call: Call, *, whole: bool) -> bool:
    if copy.name != call.name or (whole and copy.value.keys() != call.value.keys()):
        return False
    # Without a type in the schema, markup's value is still the text of the real one.
    return all(
        key in call.value and (jsontext.same(value, call.value[key]) or value == jsontext.spell(call.value[key]))
        for key, value in copy.value.items()
    )


def _cut(block: Block) -> MalformedToolArguments:
    return MalformedToolArguments("A tool call's markup is cut short.", Delta.MARKUP_CUT, fragment=block.text)
