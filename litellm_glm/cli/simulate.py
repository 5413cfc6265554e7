"""`litellm-glm simulate`."""

import queue
import signal
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen, count
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.testing import CHARACTERS, FAULT_SUMMARIES, FAULTS, Body, Events, Player, Request, SimulatedHost
from litellm_glm.testing.characters import value_at

_MODEL = "glm-5.2"
_KEY = "simulated"
_LONGEST_TEXT = 200
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Served:
    number: int
    model: str
    stream: bool
    status: int
    fault: str | None
    refusal: str | None

    def __str__(self) -> str:
        if self.refusal is not None:
            what = f"refused with {self.status}: {self.refusal}"
        else:
            what = f"injected {self.fault}: {FAULT_SUMMARIES[self.fault]}" if self.fault else "sound"
        line = f"{self.number:>4}  {self.model or '-'}  {'stream' if self.stream else 'plain '}  {what}"
        return line.replace("\n", " ")


class _TellingHost(SimulatedHost):
    """Tells what it did with each request. It keeps none, so that it can run for days."""

    def __init__(self, player: Player, character: str, port: int) -> None:
        super().__init__(player, character=character, port=port, record=False)
        self.served: queue.SimpleQueue[_Served] = queue.SimpleQueue()
        self.count = 0
        self._player, self._telling = player, threading.Lock()

    def respond(self, request: Request) -> Body | Events:
        if request.lists_models:
            return super().respond(request)
        with self._telling:
            before = Counter(self._player.injected)
            reply = super().respond(request)
            fault = next(iter(self._player.injected - before), None)
            self.count += 1
            model, stream = str(request.body.get("model", ""))[:_LONGEST_TEXT], bool(request.body.get("stream"))
            self.served.put(_Served(self.count, model, stream, reply.status, fault, self._refusal(request, reply)))
        return reply

    def _refusal(self, request: Request, reply: Body | Events) -> str | None:
        if reply.status == 404:
            return f"{request.method} {request.path.partition('?')[0][:_LONGEST_TEXT]} is not served"
        refused = isinstance(reply, Body) and reply.status != 200
        return str(value_at(vars(reply), "content.error.message"))[:_LONGEST_TEXT] if refused else None


def list_choices(screen: Screen) -> None:
    if screen.as_json:
        screen.json({"characters": list(CHARACTERS), "faults": FAULT_SUMMARIES}, one_line=True)
        return
    screen.table(["Fault", "What the host sends"], FAULT_SUMMARIES.items())
    screen.say(f"\nCharacters: {', '.join(CHARACTERS)}.")


def serve(
    screen: Screen, character: str, faults: list[str] | None, *, rate: float, pace: float, port: int, seed: int
) -> None:
    chosen = [name.strip() for given in faults or FAULTS for name in given.split(",")]
    try:
        player = Player(chosen, rate=rate, seed=seed, pace=pace)
        host = _TellingHost(player, character, port)
    except ValueError as error:
        raise Stop(str(error)) from None
    with ExitStack() as stack:
        try:
            stack.enter_context(host)
        except OSError as error:
            message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port, or 0 for any."
            raise Stop(message, Exit.BAD_SETUP) from None
        # A flag, because an exception could strike between taking a line and showing it.
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda caught, _: signals.append(caught)))
        _show_start(screen, host, chosen, rate)
        while not signals:
            with suppress(queue.Empty):
                _show_served(screen, host.served.get(timeout=_POLL_SECONDS))
    while not host.served.empty():
        _show_served(screen, host.served.get())
    _show_end(screen, host.count, player.injected)


def _show_start(screen: Screen, host: SimulatedHost, faults: list[str], rate: float) -> None:
    name = host.character.name
    if screen.as_json:
        screen.json(
            {"event": "start", "url": host.url, "character": name, "faults": faults, "rate": rate}, one_line=True
        )
        return
    which = f"any of the {len(FAULTS)} that --list shows" if set(faults) == set(FAULTS) else ", ".join(faults)
    entry = Deployment(_MODEL, find_endpoint(name, host.url, _KEY, lambda _: None), "SIMULATED_KEY").proxy_entry
    screen.say(f"A SIMULATED GLM host, playing {name}, is at {host.url}", "bold")
    screen.say("No model is behind it: it calls your tools with made-up arguments, and takes any key.")
    screen.say(f"Faults: in {rate:.0%} of turns, {which}." if rate else "Faults: none.")
    screen.say(f"\nAn OpenAI agent, with nothing in between (ask for the model {_MODEL}):", "bold")
    screen.verbatim(f"  export OPENAI_BASE_URL={host.url} OPENAI_API_KEY={_KEY}")
    screen.say("\nLiteLLM's SDK, after litellm_glm.register():", "bold")
    screen.verbatim(f'  litellm.completion("glm/{_MODEL}", messages, api_base="{host.url}",')
    screen.verbatim(f'                     api_key="{_KEY}", model_info={{"glm": {{"host": "{name}"}}}})')
    screen.say("\nA proxy, through glm/:", "bold")
    screen.verbatim("  " + entry.replace("os.environ/SIMULATED_KEY", _KEY).replace("\n", "\n  "))
    screen.say("\nWaiting for requests. Ctrl-C stops it.")


def _show_served(screen: Screen, served: _Served) -> None:
    if screen.as_json:
        screen.json({"event": "request", **asdict(served)}, one_line=True)
    else:
        screen.verbatim(str(served))


def _show_end(screen: Screen, requests: int, injected: Counter[str]) -> None:
    if screen.as_json:
        screen.json({"event": "end", "requests": requests, "injected": injected}, one_line=True)
        return
    screen.say(f"\nServed {count(requests, 'request')}, and injected {count(injected.total(), 'fault')}.")
    if injected:
        screen.say()
        screen.table(["Fault", "Times"], [(name, str(times)) for name, times in injected.most_common()])
