"""The doors that a server is asked through, with its kind named in the settings or left to be recognised."""

from tests.support.doors import SDK, Door

WAYS = [f"{naming}-{door}" for naming in ("named", "unnamed") for door in SDK]
WAYS += ["unnamed-wrap", "unnamed-async-wrap-stream"]


class Way:
    def __init__(self, name, host, model, run):
        naming, _, door = name.partition("-")
        self.host, self._model, self._door = host, model, Door(door, host, run)
        self.unnamed = naming == "unnamed"
        self._settings = {"host": None} if self.unnamed else {}

    def ask(self, *scripts, settings=None, **request):
        request = {"tools": None, "model": self._model, "timeout": 120, **request}
        return self._door.ask(*scripts, settings=self._settings | (settings or {}), **request)
