"""A stand-in model that plays along with any agent."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from litellm_glm.testing.characters import value_at
from litellm_glm.testing.examples import example_of
from litellm_glm.testing.faults import FAULTS
from litellm_glm.testing.prompts import text_of
from litellm_glm.testing.raw import Json, to_json
from litellm_glm.testing.turns import Call, Turn

_ORDERS_CALL = re.compile(r"\bcall(ing)?\b", re.IGNORECASE)
_FORBIDS_CALL = re.compile(
    r"(\b(not|never|without)|n't) (call|use|using)(ing)? (any |a )?(tool|function)", re.IGNORECASE
)
_SCHEMA_START = re.compile(r'\{\s*"')
_SCHEMA_KEYS = frozenset({"properties", "type", "$ref", "anyOf", "oneOf"})
_QUOTED_CHARACTERS = 200
_STREAM_ONLY = ("no_finish",)  # a plain reply that is whole as JSON was not cut on its way


class Player:
    """Calls an offered tool, answers after its result, and gives JSON when asked for it.

    With `faults` (names from `FAULTS`), that share of the turns given by `rate` gets one of them that applies.
    """

    def __init__(
        self, faults: Iterable[str] = (), *, rate: float = 1, seed: int = 0, piece: int = 8, pace: float = 0
    ) -> None:
        self._faults = list(faults)
        if unknown := [name for name in self._faults if name not in FAULTS]:
            raise ValueError(f"Unknown fault {unknown[0]!r}. Known: {', '.join(FAULTS)}.")
        if not 0 <= rate <= 1:
            raise ValueError(f"rate is {rate}: it is a share, from 0 to 1.")
        self._rate, self._piece, self._pace = rate, piece, pace
        self._random = random.Random(seed)
        self.injected: Counter[str] = Counter()

    def __call__(self, body: Json) -> Turn:
        turn = replace(_sound_turn(body), piece=self._piece, pace=self._pace)
        if self._random.random() >= self._rate:
            return turn
        for name in self._random.sample(self._faults, len(self._faults)):
            if name in _STREAM_ONLY and not body.get("stream"):
                continue
            if (faulty := FAULTS[name](turn)) != turn:
                self.injected[name] += 1
                return faulty
        return turn


def _sound_turn(body: Json) -> Turn:
    last = body["messages"][-1]
    said = text_of(last.get("content"))
    if tools := _tools_to_call(body, said):
        calls = [Call(tool["name"], _arguments_for(tool)) for tool in tools]
        return Turn(reasoning=f"The tool {tools[0]['name']} can help here.\n", calls=calls)
    reasoning = "I have what I need, so I can answer.\n"
    if (schema := _requested_schema(body)) is not None:
        return Turn(to_json(example_of(schema)), reasoning=reasoning)
    # The quotation lets a test tell whose answer this is.
    answer = f"{'The tool said' if last.get('role') == 'tool' else 'You said'}: {said[:_QUOTED_CHARACTERS]}"
    wants_json = value_at(body, "response_format.type") == "json_object"
    return Turn(to_json({"answer": answer}) if wants_json else answer, reasoning=reasoning)


def _arguments_for(tool: Json) -> Json:
    schema = tool.get("parameters")
    arguments = example_of({"type": "object", **schema}) if isinstance(schema, dict) else None
    return arguments if isinstance(arguments, dict) else {}


def _tools_to_call(body: Json, said: str) -> list[Json]:
    tools: dict[object, Json] = {
        tool["function"]["name"]: tool["function"] for tool in body.get("tools") or [] if tool["type"] == "function"
    }
    choice, after_result = body.get("tool_choice"), body["messages"][-1].get("role") == "tool"
    earlier, _, closing = said.rpartition("\n\n")
    instruction = closing if earlier or not after_result else ""
    if not tools or choice == "none" or _FORBIDS_CALL.search(instruction):
        return []
    if forced := tools.get(str(value_at(choice, "function.name"))):
        return [forced]
    words = re.findall(r"[\w-]+", instruction)
    named = [tool for name, tool in tools.items() if name in words]
    if named and "in parallel" in instruction:
        return named
    # Agent frameworks take the answer through a tool such as `final_answer`, so that one goes last.
    ordered = sorted(named or tools.values(), key=lambda tool: tool["name"].startswith("final") != after_result)
    ordered_to = choice == "required" or _ORDERS_CALL.search(instruction)
    return ordered[:1] if not after_result or ordered_to or ordered[0]["name"].startswith("final") else []


def _requested_schema(body: Json) -> Json | None:
    """The schema in `response_format`, or else the last one written into a system message."""
    if isinstance(schema := value_at(body, "response_format.json_schema.schema"), dict):
        return schema
    system = "\n".join(
        text_of(message.get("content")) for message in body["messages"] if message.get("role") == "system"
    )
    found, end = None, 0
    for start in _SCHEMA_START.finditer(system if "schema" in system.lower() else ""):
        if start.start() >= end:
            with suppress(ValueError):
                value, end = json.JSONDecoder().raw_decode(system, start.start())
                found = value if _SCHEMA_KEYS & value.keys() else found
    return found
