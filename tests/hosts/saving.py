"""Exchanges with the real servers, saved by `make test-hosts ARGS=--save` for `make test` to replay."""

import json
from pathlib import Path

from litellm_glm.testing import CHARACTERS, Body, Events
from litellm_glm.testing.server import ChatServer

SAVED_CASES = ("white_space", "cut_call", "fenced_call")
_FOLDER = Path(__file__).parent / "saved"


def deciding(body):
    """What a reply depends on, apart from the script. If we come to ask otherwise, it has to be saved anew."""
    return {name: body.get(name) for name in ("stream", "logprobs", "tool_choice", "stop", "max_tokens")}


def save(relay, case):
    """The first line has the request and the list of models. Each further line is an event, as the server sent it."""
    ((_, content),) = relay.replies
    head = {"request": deciding(relay.bodies[0]), "models": relay.server.http.get("/v1/models").json()}
    events = [frame.removeprefix("data: ") for frame in content.decode().split("\n\n") if frame]
    _path(relay.server.name, case).write_text("\n".join([json.dumps(head), *events, ""]), encoding="utf-8")


class Replay(ChatServer):
    """Enough like a `SimulatedHost` for a `Door`."""

    def __init__(self, server, case):
        super().__init__()
        self.character = CHARACTERS[server]
        head, *self._events = _path(server, case).read_text(encoding="utf-8").splitlines()
        self._head = json.loads(head)

    @property
    def url(self):
        return f"{self.origin}/v1"

    def respond(self, request):
        if request.lists_models:
            return Body(self._head["models"])
        assert deciding(request.body) == self._head["request"]
        return Events(self._events)


def _path(server, case):
    return _FOLDER / f"{server}.{case}.txt"
