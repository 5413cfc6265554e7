"""`stream_arguments`: passes calls on while they are written, and squares that with the verdict on them."""

from dataclasses import dataclass, field

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.pieces import Arguments, Piece
from litellm_glm.core.reply.calls import CheckedCall, settled_id
from litellm_glm.core.reply.fragments import RawCall, sendable
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import MalformedToolArguments, quoted
from litellm_glm.schema import jsontext


@dataclass
class _Shown:
    id: str
    name: str
    fragments: list[str] = field(default_factory=list)
    size: int = 0


class Preview:
    """Calls go out one after another. The fragment that closes the last of them waits for the verdict, because some
    clients run a call as soon as its arguments parse."""

    def __init__(self, plan: Plan) -> None:
        self.shown: list[_Shown] = []
        self._plan = plan
        self._ids: set[str] = set()

    def advance(self, calls: list[RawCall]) -> list[Piece]:
        pieces: list[Piece] = []
        for index in range(max(len(self.shown) - 1, 0), len(calls)):
            raw = calls[index]
            if index == len(self.shown):
                if not self._can_begin(raw, index):
                    break
                if index:
                    pieces += self._more(index - 1, calls[index - 1])
                tool = self._plan.tools.by_name[raw.name]
                self.shown.append(_Shown(settled_id(raw.id, self._ids, self._plan.journal), tool.name))
                pieces.append(Arguments("", index, self.shown[-1].id, tool.name))
            if not raw.closed:
                return pieces + self._more(index, raw)
        return pieces

    def settle(self, calls: list[CheckedCall]) -> list[Piece]:
        """What the client still lacks of the judged calls. They take on the ids and the text that it has seen."""
        pieces: list[Piece] = []
        for index, shown in enumerate(self.shown):
            sent = "".join(shown.fragments)
            if index >= len(calls) or calls[index].name != shown.name:
                raise _taken_back(shown, sent)
            call = calls[index]
            call.id = shown.id
            if not call.arguments.startswith(sent):
                # A repair would come too late, so the call stands only if it is sound without one.
                if call.unrepaired is None or not call.unrepaired.startswith(sent) or (call.tool and call.tool.strict):
                    raise _taken_back(shown, sent)
                call.arguments, call.value = call.unrepaired, jsontext.parse(call.unrepaired)
                self._plan.journal.met(Delta.SCHEMA_MISSED)
            if index < len(self.shown) - 1:
                call.arguments = sent  # only white space is left, and clients cannot go back to an earlier call
            elif rest := call.arguments[len(sent) :]:
                pieces.append(Arguments(rest, index))
        unseen = list(enumerate(calls))[len(self.shown) :]
        return pieces + [Arguments(call.arguments, index, call.id, call.name) for index, call in unseen]

    def _can_begin(self, raw: RawCall, index: int) -> bool:
        """A call that is whole at first sight has nothing to preview, so it keeps its chance of a repair."""
        tool, choice = self._plan.tools.by_name.get(raw.name), self._plan.choice
        if not tool or not choice.allows(tool) or raw.maybe_repeat or (index and choice.single) or raw.closed:
            return False
        opening = raw.since(0, 64).lstrip()
        return opening.startswith("{") and '"' in opening

    def _more(self, index: int, raw: RawCall) -> list[Piece]:
        shown = self.shown[index]
        fresh = raw.since(shown.size, raw.first_value_size - shown.size)
        if fresh and "\ud800" <= fresh[-1] <= "\udbff":
            fresh = fresh[:-1]  # its other half is still to come
        if not fresh:
            return []
        shown.fragments.append(sendable(fresh))
        shown.size += len(fresh)
        return [Arguments(shown.fragments[-1], index)]


def _taken_back(shown: _Shown, sent: str) -> MalformedToolArguments:
    message = (
        f"The call to {quoted(shown.name)} was already being streamed when it turned out cut or in need of repair."
    )
    return MalformedToolArguments(message, Delta.ARGUMENTS_INVALID, fragment=sent)
