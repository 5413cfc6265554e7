"""The private proxy's process, and its lifeline to the command. Both sides write JSON Lines.

The command first gives the `socket`, `folder`, `name` and `directory`, then what to `guard`, and at last says `finish`.
We answer with the events `secrets`, then `ready` or `error`, and at last `tally`. If standard input ends without
`finish`, the command was killed, and we clean up in its place.
"""

import gc
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from litellm_glm.cli.run.tally import Tally

_GRACE_SECONDS = 5


class Lifeline:
    def __init__(self) -> None:
        self.orders = json.loads(sys.stdin.readline())
        self.tally = Tally()
        self.shut_down: Callable[[], None] = _leave  # until there is a server to shut down
        self._answers = os.dup(1)
        os.dup2(2, 1)  # what LiteLLM prints is no answer

    def say(self, event: str, **facts: object) -> None:
        with suppress(BrokenPipeError):  # `watch` deals with it
            os.write(self._answers, f"{json.dumps({'event': event, **facts})}\n".encode())

    def watch(self) -> None:
        """In a thread from the very start, since LiteLLM takes seconds to load."""
        for line in sys.stdin:
            self.orders |= json.loads(line)
            if self.orders.get("finish"):
                self.say("tally", line=self.tally.settled())
                break
        else:
            if target := self.orders.get("guard"):
                _end(target)
            shutil.rmtree(self.orders["folder"], ignore_errors=True)
        self.shut_down()
        time.sleep(_GRACE_SECONDS)  # the configuration's loggers may have something to send
        _leave()


def _leave() -> None:
    """At once, and with whatever LiteLLM has started."""
    os.killpg(0, signal.SIGKILL)


def _end(target: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(target, signal.SIGTERM)
        for _ in range(_GRACE_SECONDS * 10):
            time.sleep(0.1)
            os.kill(target, 0)
        os.kill(target, signal.SIGKILL)


def main() -> None:
    lifeline = Lifeline()
    threading.Thread(target=lifeline.watch).start()
    try:
        gc.disable()  # collecting during the import frees next to nothing, and takes a quarter of its time
        from litellm_glm.cli.run.serving import server_for

        server = server_for(lifeline)
        gc.freeze()
        gc.enable()
        os.chdir(lifeline.orders["directory"])
        server.run([socket.socket(fileno=lifeline.orders["socket"])])
    except BaseException as error:
        lifeline.say("error", message=str(error) or type(error).__name__)
    _leave()
