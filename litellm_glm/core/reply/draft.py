"""One choice of one reply, as it is written: reasoning, text and calls, before anything is judged."""

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import RawText
from litellm_glm.core import loops
from litellm_glm.core.reply.ending import Ending
from litellm_glm.core.reply.fragments import Assembler, has_surrogates
from litellm_glm.core.reply.text import ThinkTags, lost_its_opening_tag
from litellm_glm.core.reply.transcript import Transcript, bytes_of
from litellm_glm.core.reply.words import Words
from litellm_glm.core.request.content import THINKING_PARTS, block_text, part_text
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import StreamAssemblyError, UnsupportedProtocolShape
from litellm_glm.schema.jsontext import Json

REASONING, TEXT, CALLS = "reasoning_content", "content", "tool_calls"
_OUTPUT_FIELDS = (TEXT, REASONING, CALLS, "reasoning", "reasoning_details")

SERVER_PARSED = "raw_text: not to be had at this address, so the server's own parser was used"
_IMPOSSIBLE = -9999.0  # OpenAI's log probability for minus infinity, which JSON writers turn into null
_COMMON_FIELDS = frozenset({"role", REASONING, TEXT})


def has_output(increment: object) -> bool:
    """An increment is what OpenAI calls a chunk's `delta`. Here that word is kept for a fault."""
    return isinstance(increment, dict) and any(map(increment.get, _OUTPUT_FIELDS))


class Draft:
    def __init__(self, plan: Plan, raw: RawText | None, *, witnessed: bool) -> None:
        self.words = Words(plan, ThinkTags(), expects_markup=raw is not None)
        self.transcript = Transcript() if raw == "logprobs" else None
        self.witness = bytearray() if witnessed else None  # the tokens, where they only check the parser
        self.calls = Assembler(plan.tools.by_name, plan.journal)
        self.ending = Ending()
        self.extras: Json = {}  # further fields of the message
        self.logprobs: list[object] = []
        self.size = 0  # grows with every payload
        self.bytes_written = 0
        self.bytes_past_stop = 0
        self._plan, self._batch = plan, plan.settings.batch_stream
        self._run: list[str] = []  # increments of one kind go through the filters together
        self._run_kind = REASONING
        self._halves = {REASONING: "", TEXT: ""}  # of a surrogate pair, whose other half is still to come
        self._refusal: list[str] = []
        self._text: list[str] | None = []  # as it came, for as long as it may have to be read again
        self._next_flood_check = loops.FLOOD

    @property
    def may_change(self) -> bool:
        """Whether the rest of the reply may yet show that the text so far was read wrongly.

        The count of tokens may show that think tags were data. Or, on a server without a reasoning parser, a closing
        tag may show that all before it was reasoning.
        """
        if self._text is None:
            return False
        return self.words.thought_in_tags or (self.skipped_thinking and not self._plan.server.answers_without_thinking)

    @property
    def skipped_thinking(self) -> bool:
        """Whether a server's parser found no reasoning where the model was to think."""
        return bool(self.transcript and self.transcript.begins_with_answer) and self._plan.thinks

    def take(self, choice: Json) -> None:
        increment, is_first = choice.get("delta"), not (self.size or self._run)
        tokens = _tokens(choice["logprobs"]) if choice.get("logprobs") else []
        if self.transcript and self._transcribe(self.transcript, choice, tokens):
            pass
        elif isinstance(increment, dict):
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

        if (finish := choice.get("finish_reason")) and finish != "null":
            streamed = isinstance(increment, dict)
            self.ending.take(str(finish), bare=not (tokens or has_output(increment)), first=is_first and streamed)
        if tokens:
            self.size += len(tokens)
            if self.witness is not None:
                self.witness += b"".join(map(bytes_of, tokens))
            if self._plan.wants_logprobs or (not self.transcript and self.witness is None):
                self.logprobs += map(_with_all_fields, tokens)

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
        self.bytes_written += (size := len(text.encode()))
        if self.words.stop is not None:
            self.bytes_past_stop += size
        if kind == REASONING:
            if self._text is not None and text.strip() and self.words.take_tags_as_data():
                self._text = None  # the host has sent the reasoning apart
            self.words.add_reasoning(text)
        else:
            if self._text is not None:
                self._text.append(text)
            self.words.add_text(text)
            self._check_flood()

    def close(self, reasoning_tokens: int | None, *, text_shown: bool) -> None:
        """`reasoning_tokens` is the host's count, if it gave one."""
        self.flush()
        for kind in filter(self._halves.get, (REASONING, TEXT)):  # the other half never came
            self._halves[kind], self._run_kind, self._run = "", kind, ["\N{REPLACEMENT CHARACTER}"]
            self.flush()
        if self._text and not text_shown:
            self._settle_think_tags("".join(self._text), reasoning_tokens)
        self.words.add_text("", last=True)
        self._check_flood(last=True)
        if self._refusal:
            self.extras["refusal"] = "".join(self._refusal)

    def _settle_think_tags(self, text: str, reasoning_tokens: int | None) -> None:
        """Read the text again if the whole reply shows that its tags were taken wrongly."""
        plan, think = self._plan, None
        counted_none = reasoning_tokens == 0 and not plan.target.host.raw_text  # SGLang counts none without a parser
        if not (counted_none and self.words.thought_in_tags):
            if counted_none or not plan.thinks or plan.target.host.vendor or not lost_its_opening_tag(text):
                return
            think = ThinkTags(opened=True)
        self.words = Words(plan, think, expects_markup=self.words.markup.expected)
        self.words.add_text(text)

    def _check_flood(self, *, last: bool = False) -> None:
        """The newest call may still be growing. Looking only when their number has doubled keeps this linear.

        Markup inside a sentence counts too: until the sentence goes on, a stream cannot tell it from calls.
        """
        if self.words.stop is not None:
            return
        calls, markup = self.calls.calls, self.words.markup
        count = max(len(calls), len(markup.mentioned) + len(markup.blocks))
        if count < (loops.FLOOD if last else self._next_flood_check + 1) or not self._plan.settings.stop_loops:
            return
        self._next_flood_check *= 2
        made = [f"{call.name} {call.arguments}" for call in calls if last or call.closed]
        written = [block.text for block in markup.mentioned + markup.blocks if block.complete and block.names_a_tool]
        for each in (made, written):
            loops.check_flood(each)

    def _take_message(self, message: object) -> bool:
        if not isinstance(message, dict):
            return False
        self.flush()
        if not self.size:  # otherwise it only sums up the increments before it
            self._take_all(message, whole=True)
        return True

    def _take_all(self, message: Json, *, whole: bool) -> None:
        if reasoning := message.get(REASONING) or self._renamed_reasoning(message):
            self._add(REASONING, reasoning)
        if text := message.get(TEXT):
            self._add(TEXT, text)
        if entries := message.get(CALLS) or self._enveloped_calls(message):
            self._take_calls(entries, whole=whole)
        if isinstance(refusal := message.get("refusal"), str) and refusal:
            self._refusal.append(refusal)
            self.size += len(refusal)
        if isinstance(annotations := message.get("annotations"), list) and annotations:
            self._keep("annotations", annotations)

    def _transcribe(self, transcript: Transcript, choice: Json, tokens: list[Json]) -> bool:
        """Returns false, from then on, if the server's output has come without its tokens."""
        parsed = choice.get("delta") or choice.get("message")
        parsed = parsed if isinstance(parsed, dict) else {}
        if has_output(parsed) and not (tokens or transcript.count):
            self.transcript, self.words.markup.expected = None, False
            self._plan.journal.changed(SERVER_PARSED)
            return False
        reasoning, text = transcript.take(tokens, parsed, last=bool(choice.get("finish_reason")))
        for kind, words in ((REASONING, reasoning), (TEXT, text)):
            if words:
                self._add(kind, words)
        return True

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
        for entry in entries if self.words.stop is None else ():
            if not isinstance(entry, dict):
                raise _unreadable("A tool call is not an object.", entry)
            if entry.get("type") in ("web_search", "retrieval", "mcp") and not entry.get("function"):
                self._keep("builtin_tool_calls", [entry])  # the host has run it: it is not the client's to run
            else:
                self._take_call(entry, whole=whole)

    def _take_call(self, entry: Json, *, whole: bool) -> None:
        news, call, arguments = self.calls.take(entry, whole=whole)
        self.size += news
        self.bytes_written += news
        if news:
            self.ending.bare = self.words.flows = False
        if call and self._plan.settings.stop_loops:
            if call.watch.add(arguments) is not None:
                raise loops.looping("call", call.arguments)
            self._check_flood()

    def _keep(self, name: str, items: list[object]) -> None:
        self.extras.setdefault(name, []).extend(items)
        self.size += len(str(items))

    def _add(self, kind: str, text: object) -> None:
        if not isinstance(text, str):
            self._add_parts(kind, text)
            return
        if self.ending.bare and text.strip():
            if self.ending.reason == "stop" and not self.ending.habitual:
                raise StreamAssemblyError("A second answer follows the finish.", Delta.STREAM_SPLICED, fragment=text)
            self.ending.bare = False
        if kind != self._run_kind or not self._batch:
            self.flush()
            self._run_kind = kind
        self._run.append(text)

    def _add_parts(self, kind: str, parts: object) -> None:
        if not isinstance(parts, list):
            raise _unreadable(f"{kind} is not text.", parts)
        for part in parts:
            if isinstance(part, dict) and part.get("type") in THINKING_PARTS:
                self._plan.journal.met(Delta.REASONING_PARTS)
                self._add(REASONING, block_text(part))
            elif text := part_text(part):
                self._add(kind, text)


def _tokens(logprobs: object) -> list[Json]:
    tokens = logprobs.get("content") if isinstance(logprobs, dict) else None
    return [_checked(token) for token in tokens] if isinstance(tokens, list) else []


def _checked(token: object) -> Json:
    if not isinstance(token, dict) or not isinstance(token.get("token"), str):
        raise _unreadable("An entry of logprobs has no token.", token)
    return token


def _with_all_fields(token: Json) -> Json:
    """One entry of `logprobs`, as OpenAI has it."""
    others = token["top_logprobs"] if isinstance(token.get("top_logprobs"), list) else []
    return _with_logprob(token) | {"top_logprobs": [_with_logprob(_checked(each)) for each in others]}


def _with_logprob(token: Json) -> Json:
    return token if isinstance(token.get("logprob"), int | float) else token | {"logprob": _IMPOSSIBLE}


def _unreadable(message: str, fragment: object) -> UnsupportedProtocolShape:
    return UnsupportedProtocolShape(message, Delta.REPLY_UNREADABLE, fragment=fragment)
