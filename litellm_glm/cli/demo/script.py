"""The simulated model of the demo: a plan that solves the task, and the faults that spoil it on the way."""

from dataclasses import dataclass

from litellm_glm.cli.demo.agent import ERROR
from litellm_glm.schema.jsontext import Json
from litellm_glm.testing import FAULTS, Call, Turn


@dataclass(frozen=True)
class Step:
    aim: str
    turn: Turn
    fault: str | None = None


STEPS = (
    Step(
        "Look around",
        Turn(
            reasoning="I should see the failure and the settings first.",
            calls=[Call("check_health"), Call("read_file", {"path": "shop.ini"})],
        ),
        "reasoning_loop",
    ),
    Step(
        "Read the log",
        Turn(reasoning="It has no database. The log may say why.", calls=[Call("tail_log", {"lines": 3})]),
        "values_as_strings",
    ),
    Step(
        "Find the right port",
        Turn(reasoning="Port 5423 is refused. Which one is open?", calls=[Call("read_file", {"path": "db.ini"})]),
        "lost_arguments",
    ),
    Step(
        "Write the fix",
        Turn(
            reasoning="Two digits are swapped in shop.ini.",
            calls=[Call("write_file", {"path": "shop.ini", "text": "port=5432"})],
        ),
        "markup_in_text",
    ),
    Step("Check it", Turn(reasoning="Now the check should pass.", calls=[Call("check_health")])),
    Step("Answer", Turn("Fixed: the port was mistyped.", reasoning="The check passes.")),
)


class Script:
    """Takes the first step that has not yet worked. Each fault strikes once, so whoever tries again gets past it."""

    def __init__(self) -> None:
        self.step = 0
        self._struck: set[int] = set()

    def __call__(self, body: Json) -> Turn:
        self.step = _steps_done(body["messages"])
        step = STEPS[self.step]
        if step.fault is None or self.step in self._struck:
            return step.turn
        self._struck.add(self.step)
        return FAULTS[step.fault](step.turn)


def _steps_done(messages: list[Json]) -> int:
    worked: list[bool] = []
    for message in messages:
        if message["role"] == "assistant":
            worked.append(True)
        elif message["role"] == "tool" and message["content"].startswith(ERROR):
            worked[-1] = False
    return sum(worked)
