"""The simulated host: it checks a request, takes the next scripted reply, and answers."""

import threading
from collections import deque
from collections.abc import Callable

from cachetools import LRUCache

from litellm_glm.testing.characters import CHARACTERS, Character
from litellm_glm.testing.generation import expects_reasoning, generate, output_tokens, with_thinking
from litellm_glm.testing.models import MODELS, Model
from litellm_glm.testing.player import Player
from litellm_glm.testing.prompts import PrefixCache, count_tokens, render_prompt, render_turn
from litellm_glm.testing.raw import Body, Events, Json
from litellm_glm.testing.refusals import Refusal
from litellm_glm.testing.rules import refusal_for, refuse, serving_model
from litellm_glm.testing.server import ChatServer, Request
from litellm_glm.testing.serving import is_only_words, serve
from litellm_glm.testing.turns import Turn, Usage
from litellm_glm.testing.wire import Answer, lay_out_refusal

_Fixed = Turn | Refusal | Body | Events
Reply = _Fixed | Callable[[Json], _Fixed]
_REMEMBERED_REQUEST_IDS = 10_000


class SimulatedHost(ChatServer):
    """A GLM host at `url`, inside a `with` block. Without replies, a `Player` answers."""

    def __init__(
        self,
        *replies: Reply,
        character: str | Character = "zai",
        key: str | None = None,
        port: int = 0,
        record: bool = True,
    ) -> None:
        super().__init__(port=port, record=record)
        self.key = key
        self._lock = threading.Lock()
        self.play(character)
        self.reset()
        self.script(*replies)

    @property
    def url(self) -> str:
        """The value for `api_base`. Its path depends on the character."""
        return self.origin + self.character.path

    def play(self, character: str | Character) -> None:
        """Take on another host's character."""
        if isinstance(character, str) and character not in CHARACTERS:
            raise ValueError(f"Unknown character {character!r}. Known: {', '.join(CHARACTERS)}.")
        self.character = CHARACTERS[character] if isinstance(character, str) else character

    def script(self, *replies: Reply) -> None:
        """Answer with these in order, and then with the last again. A refused request uses none up."""
        for reply in replies:
            if not isinstance(reply, _Fixed) and not callable(reply):
                raise TypeError(f"A reply is a Turn, Refusal, Body, Events or callable, not {type(reply).__name__}.")
        self._replies = deque(replies or [Player()])

    def reset(self) -> None:
        """Also forget the script and empty the cache."""
        self.script()
        self.usages: list[Usage] = []  # of each turn that was served, while recording
        self._cache = PrefixCache()
        self._request_ids: LRUCache[str, bool] = LRUCache(_REMEMBERED_REQUEST_IDS)
        super().reset()

    def respond(self, request: Request) -> Body | Events:
        body, character = request.body, self.character
        route, software = (request.method, request.path.partition("?")[0]), character.software
        if software and route == ("GET", f"{character.path}/models"):
            refusal = self._check_key(request)
            models = [{"id": name, "object": "model", "owned_by": software.owned_by} for name in MODELS]
            return lay_out_refusal(refusal, body) if refusal else Body({"object": "list", "data": models})
        if route != ("POST", f"{character.path}/chat/completions"):
            return Body({"status": 404, "error": "Not Found", "path": request.path}, 404)
        if refusal := self._check_key(request) or refusal_for(body, character) or self._check_request_id(body):
            return lay_out_refusal(refusal, body)
        model = serving_model(body, character)
        prompt = render_prompt(body, character, model)
        if count_tokens(prompt) > model.context and software and software.trims_history:
            prompt = render_prompt(body | {"messages": body["messages"][-1:]}, character, model)
        if count_tokens(prompt) > model.context:
            return lay_out_refusal(refuse(character, 1261), body)

        reply = self._next_reply(body)
        if isinstance(reply, Refusal):
            return lay_out_refusal(reply, body)
        return self._answer(reply, body, model, prompt).lay_out() if isinstance(reply, Turn) else reply

    def _answer(self, scripted: Turn, body: Json, model: Model, prompt: str) -> Answer:
        character, software = self.character, self.character.software
        if software and is_only_words(scripted):
            meant, thinks = with_thinking(scripted, body, character, model), expects_reasoning(body, character, model)
            turn, steps, written = serve(meant, body, software, thinks=thinks)
        else:
            turn = generate(scripted, body, character, model)
            steps, written = None, output_tokens(turn)
        cached = self._cache.serve(body["model"], prompt, render_turn(turn))
        choices = (body.get("n") or 1) if character.honours_n else 1
        usage = turn.usage or Usage(
            prompt=count_tokens(prompt),
            completion=written * choices,
            cached=0 if software and not software.reports_cache else cached,
            reasoning=count_tokens(turn.reasoning or turn.text.rpartition("</think>")[0]) * choices,
        )
        if self.record:
            self.usages.append(usage)
        splits_calls = bool(body.get("tool_stream") and model.tool_stream) if character.vendor else steps is None
        return Answer(turn, usage, body, character, choices, splits_calls, steps)

    def _check_key(self, request: Request) -> Refusal | None:
        given = request.headers.get("authorization")
        if self.key is None or given == f"Bearer {self.key}":
            return None
        return refuse(self.character, 1000 if given else 1001)

    def _check_request_id(self, body: Json) -> Refusal | None:
        if not self.character.vendor or not (request_id := body.get("request_id")):
            return None
        with self._lock:
            used = request_id in self._request_ids
            self._request_ids[request_id] = True
        return Refusal(1231) if used else None

    def _next_reply(self, body: Json) -> _Fixed:
        with self._lock:
            reply = self._replies.popleft() if len(self._replies) > 1 else self._replies[0]
            if isinstance(reply, Player):  # under the lock, which guards its counts
                return reply(self.character.heeded(body))
        return reply(body) if callable(reply) else reply
