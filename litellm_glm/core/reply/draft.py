"""One choice of one reply, as it is written: reasoning, text and calls, before anything is judged."""

import io

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.pieces import Reasoning, Text
from litellm_glm.core.reply.fragments import Assembler, has_surrogates
from litellm_glm.core.reply.markup import Block, Scanner
from litellm_glm.core.reply.text import BoxMarkers, StopStrings, ThinkTags, restore_opening_tag
from litellm_glm.core.request.content import block_text, text_of
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import StreamAssemblyError, UnsupportedProtocolShape
from litellm_glm.schema.jsontext import Json

REASONING, TEXT, CALLS = "reasoning_content", "content", "tool_calls"
_OUTPUT_FIELDS = (TEXT, REASONING, CALLS, "reasoning", "reasoning_details")

CALL_FINISHES = frozenset({"tool_calls", "function_call", "tool_use"})
NORMAL_FINISHES = CALL_FINISHES | {"stop", "end_turn", "stop_sequence", "eos", "eos_token"}
_IMPOSSIBLE = -9999.0  # OpenAI's log probability for minus infinity, which JSON writers turn into null
_COMMON_FIELDS = frozenset({"role", REASONING, TEXT})


def has_output(increment: object) -> bool:
    """An increment is what OpenAI calls a chunk's `delta`. Here that word is kept for a fault."""
    return isinstance(increment, dict) and any(map(increment.get, _OUTPUT_FIELDS))


class Draft:
    def __init__(self, plan: Plan) -> None:
        self.fresh: list[Reasoning | Text] = []  # reasoning and prose that nobody has collected yet
        self.calls = Assembler(plan.tools.by_name, plan.journal)
        self.finish: str | None = None
        self.extras: Json = {}  # further fields of the message
        self.logprobs: list[object] = []
        self.size = 0
        self._plan, self._batch = plan, plan.settings.batch_stream
        self._written = {REASONING: io.StringIO(), TEXT: io.StringIO()}
        self._halves = {REASONING: "", TEXT: ""}
        self._run: list[str] = []  # increments of one kind go through the filters together
        self._run_kind = REASONING
        self._refusal: list[str] = []
        self._ended = False  # a chunk came only to finish the turn; some hosts put a finish reason on every one
        self._think = ThinkTags(plan.journal)
        self._boxes = BoxMarkers(plan.journal) if plan.target.model.vision else None
        self._stops = StopStrings(plan.stops, plan.journal) if plan.stops else None
        self._markup = Scanner(plan.tools.by_name) if plan.may_call else None

    @property
    def reasoning(self) -> str:
        return self._written[REASONING].getvalue()

    @property
    def prose(self) -> str:
        """The text, without the markup that ends it."""
        return self._written[TEXT].getvalue()

    @property
    def bytes_written(self) -> int:
        """About how much the model wrote, whether or not it was passed on."""
        calls = [call.name + call.arguments for call in self.calls.calls]
        return len("".join([self.reasoning, self.prose, *(block.text for block in self.blocks), *calls]).encode())

    @property
    def blocks(self) -> list[Block]:
        return self._markup.blocks if self._markup else []

    @property
    def stopped(self) -> bool:
        """Whether we ended the text at a stop string, which makes all that follows void."""
        return self._stops is not None and self._stops.stopped

    def take(self, choice: Json) -> None:
        increment = choice.get("delta")
        if isinstance(increment, dict):
            if not increment.keys() <= _COMMON_FIELDS:
                self._take_all(increment, whole=False)
            else:
                if reasoning := increment.get(REASONING):
                    self._add(REASONING, reasoning)
                if text := increment.get(TEXT):
                    self._add(TEXT, text)
            if "message" in choice:
                self._take_message(choice["message"])
        elif not self._take_message(message := choice.get("message")) and (increment or message or choice.get("text")):
            raise _unreadable("A choice has neither a message nor a delta.", choice)

        if choice.get("finish_reason") or choice.get("logprobs"):
            self._take_ending(choice)

    def flush(self) -> None:
        """Pass the increments taken so far through the filters."""
        if not self._run:
            return
        kind = self._run_kind
        text = self._halves[kind] + "".join(self._run)
        self._run.clear()
        self._halves[kind] = ""
        self.size += len(text)
        if has_surrogates(text):
            if "\ud800" <= text[-1] <= "\udbff":
                text, self._halves[kind] = text[:-1], text[-1]
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if kind == REASONING:
            self._write(REASONING, text)
        else:
            self._filter(*self._think.feed(text))

    def close(self) -> None:
        self.flush()
        for kind in filter(self._halves.get, (REASONING, TEXT)):  # the other half never came
            self._halves[kind], self._run_kind, self._run = "", kind, ["\N{REPLACEMENT CHARACTER}"]
            self.flush()
        self._filter(*self._think.close(), last=True)
        if self._refusal:
            self.extras["refusal"] = "".join(self._refusal)

    def _take_message(self, message: object) -> bool:
        if not isinstance(message, dict):
            return False
        self.flush()
        if not self.size:  # otherwise it only sums up the increments before it
            self._take_all(message, whole=True)
        return True

    def _take_all(self, message: Json, *, whole: bool) -> None:
        reasoning = message.get(REASONING) or self._renamed_reasoning(message)
        if reasoning:
            self._add(REASONING, reasoning)
        if text := message.get(TEXT):
            if whole and isinstance(text, str) and not reasoning:
                lost_its_tag = self._plan.thinks and not self._plan.target.host.vendor
                text = restore_opening_tag(text) if lost_its_tag else text
            self._add(TEXT, text)
        if entries := message.get(CALLS) or self._enveloped_calls(message):
            self._take_calls(entries, whole=whole)
        if isinstance(refusal := message.get("refusal"), str) and refusal:
            self._refusal.append(refusal)
            self.size += len(refusal)
        if isinstance(annotations := message.get("annotations"), list) and annotations:
            self._keep("annotations", annotations)

    def _take_ending(self, choice: Json) -> None:
        finish = choice.get("finish_reason")
        # A failure is not undone by a `stop` after it.
        if finish and finish != "null" and (self.finish is None or self.finish in NORMAL_FINISHES):
            self.finish = str(finish)
            increment = choice.get("delta")
            self._ended = finish == "stop" and isinstance(increment, dict) and not has_output(increment)
        logprobs = choice.get("logprobs")
        if isinstance(logprobs, dict) and isinstance(tokens := logprobs.get("content"), list):
            self.logprobs += [_token(token) for token in tokens]
            self.size += len(tokens)

    def _renamed_reasoning(self, message: Json) -> object:
        reasoning = message.get("reasoning")
        if not reasoning and isinstance(details := message.get("reasoning_details"), list):
            reasoning = "".join([block_text(detail) for detail in details if isinstance(detail, dict)])
        if reasoning:
            self._plan.journal.met(Delta.REASONING_FIELD)
        return reasoning

    def _enveloped_calls(self, message: Json) -> object:
        envelope = message.get("parallel_tool_calls")
        envelope = envelope.get(CALLS, envelope.get("calls")) if isinstance(envelope, dict) else envelope
        if not isinstance(envelope, list) and isinstance(legacy := message.get("function_call"), dict):
            envelope = [{"function": legacy}]
        if not isinstance(envelope, list) or not envelope:
            return None
        self._plan.journal.met(Delta.CALLS_ENVELOPE)
        return envelope

    def _take_calls(self, entries: object, *, whole: bool) -> None:
        self.flush()
        if not isinstance(entries, list):
            raise _unreadable("tool_calls is not a list.", entries)
        for entry in () if self.stopped else entries:
            if not isinstance(entry, dict):
                raise _unreadable("A tool call is not an object.", entry)
            if entry.get("type") in ("web_search", "retrieval", "mcp") and not entry.get("function"):
                self._keep("builtin_tool_calls", [entry])  # the host has run it: it is not the client's to run
            else:
                self.size += self.calls.take(entry, whole=whole)

    def _keep(self, name: str, items: list[object]) -> None:
        self.extras.setdefault(name, []).extend(items)
        self.size += len(str(items))

    def _add(self, kind: str, text: object) -> None:
        if not isinstance(text, str):
            if not isinstance(text, list):
                raise _unreadable(f"{kind} is not text.", text)
            text = text_of({TEXT: text})
        if self._ended and text.strip():
            raise StreamAssemblyError("A second answer follows the finish.", Delta.STREAM_SPLICED, fragment=text)
        if kind != self._run_kind or not self._batch:
            self.flush()
            self._run_kind = kind
        self._run.append(text)

    def _filter(self, reasoning: str, text: str, *, last: bool = False) -> None:
        self._write(REASONING, reasoning)
        if self._boxes:
            text = self._boxes.feed(text, last=last)
        if self._stops:
            text = self._stops.feed(text, last=last)
        if self._markup:
            text = self._markup.feed(text) + (self._markup.close() if last else "")
        self._write(TEXT, text)

    def _write(self, kind: str, text: str) -> None:
        if text:
            self._written[kind].write(text)
            # Text that follows the start of a call waits for the verdict on that call.
            if kind == REASONING or not self.calls.calls:
                self.fresh.append(Reasoning(text) if kind == REASONING else Text(text))


def _token(token: object, *, nested: bool = False) -> Json:
    """One entry of `logprobs`, with the fields that OpenAI always has."""
    if not isinstance(token, dict) or not isinstance(token.get("token"), str):
        raise _unreadable("An entry of logprobs has no token.", token)
    whole = token if isinstance(token.get("logprob"), int | float) else token | {"logprob": _IMPOSSIBLE}
    if nested:
        return whole
    others = token.get("top_logprobs")
    return whole | {"top_logprobs": [_token(each, nested=True) for each in others] if isinstance(others, list) else []}


def _unreadable(message: str, fragment: object) -> UnsupportedProtocolShape:
    return UnsupportedProtocolShape(message, Delta.REPLY_UNREADABLE, fragment=fragment)
