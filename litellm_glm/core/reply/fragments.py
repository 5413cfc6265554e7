"""Call fragments to whole calls, whatever the host did to indexes, ids and names."""

import io
import re
from collections.abc import Container

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.limits import MAX_CALLS, MAX_NAME_CHARS
from litellm_glm.core.journal import Journal
from litellm_glm.core.loops import ANSWER_RUN, LoopWatch
from litellm_glm.errors import LimitExceeded, UnsupportedProtocolShape
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_STRUCTURE = re.compile(r'\\.?|["{}\[\]]', re.DOTALL)


def has_surrogates(text: str) -> bool:
    try:
        text.encode()  # ten times as fast as a search
    except UnicodeEncodeError:
        return True
    return False


def sendable(arguments: str) -> str:
    """Argument text in which surrogate pairs that came in halves are whole again, and lone halves are escaped."""
    if not has_surrogates(arguments):
        return arguments
    joined = arguments.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode(errors="backslashreplace").decode()


class RawCall:
    """One call as the host sent it."""

    def __init__(self, index: int | None, id: str, name: str, *, maybe_repeat: bool = False) -> None:
        self.index, self.id, self.name = index, id, name
        self.maybe_repeat = maybe_repeat  # nothing but its content tells it from the call before
        self.id_changes = False  # each fragment has its own id, so a new one does not mean a new call
        self.last_fragment = ""
        self.size = 0
        self.watch = LoopWatch(ANSWER_RUN)
        self._arguments = io.StringIO()
        self._scanned = self._depth = 0
        self._in_string = self._escaped = self._closed = False

    def add(self, fragment: str) -> None:
        self.size += self._arguments.write(fragment)
        self.last_fragment = fragment

    def since(self, start: int, size: int = -1) -> str:
        self._arguments.seek(start)
        text = self._arguments.read(size)
        self._arguments.seek(self.size)
        return text

    @property
    def first_value_size(self) -> int:
        return self._scanned if self.closed else self.size

    @property
    def arguments(self) -> str:
        return sendable(self._arguments.getvalue())

    @property
    def closed(self) -> bool:
        """Whether the first bracket has met its match. Each character is scanned once, however often this is asked."""
        if self._closed or self._scanned == self.size:
            return self._closed
        text = ("\\" if self._escaped else "") + self.since(self._scanned)
        self._scanned, self._escaped = self.size, False
        for found in _STRUCTURE.finditer(text):
            token = found[0]
            if token[0] == "\\":
                self._escaped = len(token) == 1
            elif token == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                self._depth += 1 if token in "{[" else -1
                if self._depth == 0:
                    self._closed, self._scanned = True, self.size - len(text) + found.end()
                    break
        return self._closed


class Assembler:
    def __init__(self, declared: Container[str], journal: Journal) -> None:
        self.calls: list[RawCall] = []
        self._declared, self._journal = declared, journal
        self._by_index: dict[int, RawCall] = {}
        self._by_id: dict[str, RawCall] = {}

    def take(self, entry: Json, *, whole: bool) -> tuple[int, RawCall | None, str]:
        """Add one entry of `tool_calls`: how much was new, its call and its arguments. A `whole` one is a new call."""
        function = entry.get("function", entry) or {}
        if not isinstance(function, dict) or not isinstance(name := function.get("name") or "", str):
            raise UnsupportedProtocolShape("A tool call has an unknown layout.", Delta.REPLY_UNREADABLE, fragment=entry)
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            if arguments is not None:
                self._journal.met(Delta.ARGUMENTS_OBJECT)
            arguments = "" if arguments is None else jsontext.spell(arguments)
        index = entry["index"] if type(entry.get("index")) is int else None
        id = self._read_id(entry.get("id"))
        if not (whole or id or name or arguments):
            return 0, None, ""

        call = None if whole else self._continued(index, id, name, arguments)
        if call is None:
            call = self._begin(RawCall(index, id, name, maybe_repeat=not whole and self._anonymous(index, id, name)))
            news = 1 + len(name) + len(id)
        else:
            news = self._update(call, id, name)
        if not whole and (index is None or not 0 <= index < len(self.calls) or self.calls[index] is not call):
            self._journal.met(Delta.CALL_INDEX)
        if arguments:
            call.add(arguments)
        return news + len(arguments), call, arguments

    def _read_id(self, id: object) -> str:
        if isinstance(id, str):
            return id if id.strip() and not has_surrogates(id) else ""
        if id is not None:
            self._journal.met(Delta.CALL_ID)
        return str(id) if type(id) is int else ""

    def _continued(self, index: int | None, id: str, name: str, arguments: str) -> RawCall | None:
        """The call that a fragment belongs to, or None if it begins one.

        OpenAI gives a call's id and name once, and ties the rest to it by index. Hosts do each of these instead:

        - leave the index out, or give every call index 0;
        - count fragments with it, not calls;
        - repeat the id, the name or both on every fragment (Baseten repeats the id);
        - make up a new id for every fragment, or use one id for all calls;
        - send the name in pieces.

        So index and id only find the call that is most likely meant, and the content decides whether it is.
        """
        if not self.calls:
            return None
        known = self._by_id.get(id)
        if index is None:
            call = known or self.calls[-1]
        elif known and known.index == index:
            call = known
        elif index in self._by_index:
            call = self._by_index[index]
        else:
            # A new index is a new call, unless it only counts: nothing else is new, and the last call is still open.
            call = known or self.calls[-1]
            return call if not name and (known or not id) and not call.closed else None
        return None if self._begins_another(call, index, id, name, arguments) else call

    def _begins_another(self, call: RawCall, index: int | None, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment that points at `call` is the start of another all the same. Its name says most:

        - None: only if it has a new id and opens an object, after the call has closed its own.
        - Another one: yes, unless the two may be pieces of one name.
        - The same, under a new id: yes, unless the call's arguments are under way and this may go on with them.
        - The same, without an id: only if the call has closed, and this does not just repeat its name.

        Some hosts open every call with `{}` and send the real arguments after it, so that closes nothing.
        """
        opens = arguments.lstrip().startswith("{")
        placeholder = call.size <= len("{}")
        if index is None and id in self._by_id and name == call.name and opens and call.closed and not placeholder:
            return True  # the same call again, or another under the same id
        id = "" if call.id_changes else id
        other_id = bool(id and call.id and id != call.id)
        if not name:
            return other_id and opens and call.closed
        if not call.name:
            return False
        if name != call.name:
            return other_id or bool(call.size) or not self._may_be_one_name(call.name, name)
        if other_id:
            return call.closed or not (call.size or arguments) or (opens and index is None)
        return not id and call.closed and (opens or not (arguments or call.id)) and not placeholder

    def _may_be_one_name(self, start: str, more: str) -> bool:
        """A name may come in pieces, but two declared names are two calls."""
        declared = self._declared
        return start not in declared or more not in declared or start + more in declared

    def _anonymous(self, index: int | None, id: str, name: str) -> bool:
        if not self.calls:
            return False
        last = self.calls[-1]
        return (id in ("", last.id) or last.id_changes) and (last.index, last.name) == (index, name)

    def _begin(self, call: RawCall) -> RawCall:
        if len(self.calls) == MAX_CALLS:
            raise LimitExceeded(f"The turn has more than {MAX_CALLS} tool calls.")
        self.calls.append(call)
        if call.index is not None:
            self._by_index[call.index] = call
        if call.id:
            self._by_id[call.id] = call
        return call

    def _update(self, call: RawCall, id: str, name: str) -> int:
        if id and not call.id:
            call.id = id
            self._by_id[id] = call
        elif id and id != call.id:
            call.id_changes = True
            self._journal.met(Delta.CALL_ID)
        if name and name == call.name:
            self._journal.met(Delta.NAME_REPEATED)
            return 0
        if name:
            call.name = name if name.startswith(call.name) else call.name + name
            if len(call.name) > MAX_NAME_CHARS:
                raise LimitExceeded(f"A tool's name has grown past {MAX_NAME_CHARS:,} characters.")
        return len(name)
