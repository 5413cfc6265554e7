"""What each GLM model can do and what it costs, wherever it is served."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens on api.z.ai."""

    input: float
    cached: float
    output: float


@dataclass(frozen=True)
class Model:
    context: int | None = None
    max_output: int | None = None
    price: Price | None = None
    thinking: Literal["switchable", "always", "none"] = "switchable"
    efforts: tuple[str, ...] = ()  # the levels that its chat template tells apart, lowest first
    tool_stream: bool = True
    vision: bool = False
    json_mode: bool = True  # false where `json_object` is reported to delete parts of strings


ALWAYS_THINKING_EFFORTS = ("low", "high", "max")
FREE = Price(0, 0, 0)

_5_3 = Model(1_000_000, 131_072, Price(1.40, 0.26, 4.40), "always", ALWAYS_THINKING_EFFORTS)
_5_3_FLASH = replace(_5_3, price=Price(0.15, 0.03, 0.50), vision=True, json_mode=False)
_5 = Model(200_000, 131_072)
_4_6V = Model(128_000, 32_768, tool_stream=False, vision=True)
_4_5 = Model(128_000, 98_304, tool_stream=False, json_mode=False)

# Where no cached price is published, cached tokens cost as much as the others.
MODELS = {
    "glm-5.4": replace(_5_3, vision=True),
    "glm-5.3": _5_3,
    "glm-5.3-flash": _5_3_FLASH,
    "glm-5.3-flashx": replace(_5_3_FLASH, price=Price(0.37, 0.075, 1.25)),
    "glm-5.3-flashx-legal": replace(_5_3_FLASH, price=None),
    "glm-5.2": replace(_5_3, thinking="switchable", efforts=("high", "max")),
    "glm-5.1": replace(_5, price=Price(1.40, 0.26, 4.40)),
    "glm-5": replace(_5, price=Price(1.00, 0.20, 3.20)),
    "glm-5-turbo": replace(_5, price=Price(1.20, 0.24, 4.00)),
    "glm-5v-turbo": replace(_5, price=Price(1.20, 0.24, 4.00), tool_stream=False, vision=True),
    "glm-4.7": replace(_5, price=Price(0.60, 0.11, 2.20)),
    "glm-4.7-flashx": replace(_5, price=Price(0.07, 0.01, 0.40)),
    "glm-4.7-flash": replace(_5, price=FREE),
    "glm-4.6": replace(_5, price=Price(0.60, 0.11, 2.20)),
    "glm-4.6v": replace(_4_6V, price=Price(0.30, 0.05, 0.90)),
    "glm-4.6v-flashx": replace(_4_6V, price=Price(0.04, 0.004, 0.40)),
    "glm-4.6v-flash": replace(_4_6V, price=FREE),
    "glm-4.5": replace(_4_5, max_output=131_072, price=Price(0.60, 0.11, 2.20)),
    "glm-4.5-x": replace(_4_5, price=Price(2.20, 0.45, 8.90)),
    "glm-4.5-air": replace(_4_5, price=Price(0.20, 0.03, 1.10)),
    "glm-4.5-airx": replace(_4_5, price=Price(1.10, 0.22, 4.50)),
    "glm-4.5-flash": replace(_4_5, price=FREE),
    "glm-4.5v": replace(_4_5, context=64_000, max_output=16_384, price=Price(0.60, 0.11, 1.80), vision=True),
    "glm-4-32b-0414-128k": Model(128_000, 16_384, Price(0.10, 0.10, 0.10), "none", tool_stream=False),
}

# Nothing is refused for a model that we do not know, and its efforts are taken to be those of the newest.
UNKNOWN = Model(efforts=ALWAYS_THINKING_EFFORTS, vision=True)

_VERSION = re.compile(r"glm[-_]?(\d)(?:[.p_-](\d)(?![\db]))?")  # hosts write 4.5 as 4p5 and 4-5 too
_FAMILY = re.compile(f"({'|'.join(map(re.escape, sorted(MODELS, key=len, reverse=True)))})(?![a-z0-9]|\\.\\d)(.*)")
_SAME_WEIGHTS = re.compile(r"([-:_.](n?v?fp\d+|bf16|int\d|q\d[a-z0-9_]*|awq|gguf|\d{4,}|latest|cloud|maas))*")


@lru_cache(maxsize=256)
def model_for(name: str) -> Model:
    """The model inside a host's name for it, such as `zai-org/GLM-5.2-FP8`."""
    spelled = _VERSION.sub(lambda found: "glm-" + ".".join(filter(None, found.groups())), name.lower())
    found = _FAMILY.search(spelled)
    if not found:
        return UNKNOWN
    model = MODELS[found[1]]
    # An unlisted variant, such as `-fast`, behaves like its family but may cost anything.
    return model if _SAME_WEIGHTS.fullmatch(found[2]) else replace(model, price=None)
