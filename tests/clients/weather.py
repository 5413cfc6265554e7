"""The task that every client is given, and a GLM that plays it out."""

import json
from dataclasses import replace

from pydantic import BaseModel

from litellm_glm.testing import FAULTS, Call, Turn

MODEL = "glm-5.2"
QUESTION = "What is the weather in three cities?"
ANSWER = "It is sunny everywhere."
STEPS = (["北京", "Oslo"], ["Lima"])  # the cities that each tool turn asks about
_RESPELLING_FAULTS = ("markup_in_text", "object_arguments", "values_as_strings")


class Forecast(BaseModel):
    city: str
    degrees: int


FORECAST = Forecast(city="北京", degrees=21)


def get_weather(city: str, days: int) -> str:
    """Gives a city's weather.

    Args:
        city: The city's name.
        days: How far to look ahead.
    """
    if days != 2:
        raise ValueError(f"days is {days!r}")
    return f"Sunny-{city.encode().hex()}"  # ASCII, so that it can be found however the client quotes it


PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
    "required": ["city", "days"],
    "additionalProperties": False,
}
FUNCTION = {"name": "get_weather", "description": "Gives a city's weather.", "parameters": PARAMETERS}


def _odd(**arguments):
    """JSON as no client would write it."""
    return json.dumps(arguments, ensure_ascii=False, separators=(",  ", ":"))


class Scene:
    """A scripted reply for the host. The first try at each step has the fault."""

    def __init__(self, host, fault):
        self.host, self.fault = host, fault
        self.delivered = {}  # step: the last turn given, before its fault
        self.faulty = set()  # the steps whose last turn had the fault
        self.faults = 0
        host.script(self)

    def __call__(self, body):
        step, turn = self.play(body)
        turn = replace(turn, reasoning=f"\nRequest {self.host.request_count}: think.\n\nThen  act. ")
        spoils = self.fault and step not in self.delivered and self.may_spoil(turn)
        given = FAULTS[self.fault](turn) if spoils else turn
        self.delivered[step] = turn
        (self.faulty.add if given != turn else self.faulty.discard)(step)
        self.faults += given != turn
        return given

    def may_spoil(self, turn):
        return True

    def assert_replayed(self):
        """Each request gave GLM all of its earlier tool turns, exactly as they were delivered."""
        assert len(self.delivered) > 1
        for body in self.host.bodies:
            step, _ = self.play(body)
            got = [message for message in body["messages"] if message["role"] == "assistant"]
            assert list(map(_essence, got)) == [self._expected(earlier) for earlier in range(step)]

    def _expected(self, step):
        turn = self.delivered[step]
        arguments = [call.argument_text for call in turn.calls]
        if step in self.faulty and self.fault in _RESPELLING_FAULTS:
            arguments = [json.dumps(json.loads(text), ensure_ascii=False) for text in arguments]
        return turn.reasoning, turn.text, arguments


def _essence(message):
    calls = message.get("tool_calls", ())
    return message.get("reasoning_content"), message["content"], [call["function"]["arguments"] for call in calls]


def _tools(body):
    return {tool["function"]["name"]: tool["function"] for tool in body.get("tools", ())}


class ToolLoop(Scene):
    """Two tool turns, each with a preamble, and then the answer."""

    def play(self, body):
        heard = json.dumps(body["messages"])
        for step, cities in enumerate(STEPS):
            if not all(get_weather(city, 2) in heard for city in cities):
                calls = [Call("get_weather", _odd(days=2, city=city)) for city in cities]
                return step, Turn("Let me check.", calls=calls)
        # Some frameworks take the answer through a tool of their own.
        closing = [Call(name, _odd(answer=ANSWER)) for name in _tools(body) if name != "get_weather"]
        return len(STEPS), Turn(calls=closing) if closing else Turn(ANSWER)

    def may_spoil(self, turn):
        return bool(turn.calls)  # an answer that breaks after it has begun to stream is rightly an error


class Structured(Scene):
    """The forecast, through the tool that is offered or else as text."""

    def play(self, body):
        step = sum(message["role"] == "tool" for message in body["messages"])
        text = _odd(degrees=FORECAST.degrees, city=FORECAST.city)
        calls = [Call(name, text) for name in _tools(body)]
        return step, Turn("Here it is.", calls=calls) if calls else Turn(text)
