"""A fixed address in front of a real server. It hands out the scripts, and records what passes."""

from litellm_glm.testing import CHARACTERS, Events
from litellm_glm.testing.server import ChatServer


class Relay(ChatServer):
    """Enough like a `SimulatedHost` for a `Door`. Replies pass unchanged, and live."""

    def __init__(self, server):
        super().__init__()
        self.server, self.character = server, CHARACTERS[server.name]
        self.replies = []  # the status and the bytes so far, for each chat request
        self.left_out = set()  # fields of a request, to play a gateway that does not pass them on
        self._scripts = []

    @property
    def url(self):
        return f"{self.origin}/v1"

    @property
    def prompt(self):
        return self.server.prompt(self.bodies[-1])

    def script(self, *scripts):
        """What the model writes for each ask, the last again and again. A function gets the request's body."""
        self._scripts, self.replies = list(scripts), []
        self.reset()

    def respond(self, request):
        received = bytearray()
        if request.method == "POST":
            script = self._scripts.pop(0) if len(self._scripts) > 1 else self._scripts[0]
            self.server.write(script(request.body) if callable(script) else script)
        http, body = (
            self.server.http,
            {name: value for name, value in request.body.items() if name not in self.left_out},
        )
        reply = http.send(http.build_request(request.method, request.path, json=body or None), stream=True)
        if request.method == "POST":
            self.replies.append((reply.status_code, received))
        return Events(_passing(reply, received), reply.status_code, {"content-type": reply.headers["content-type"]})


def _passing(reply, received):
    try:
        for data in reply.iter_bytes():
            received += data
            yield data
    finally:
        reply.close()
