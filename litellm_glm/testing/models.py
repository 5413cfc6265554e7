"""The models that the simulated host knows."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Model:
    context: int = 200_000
    max_output: int = 131_072
    thinking: Literal["always", "switchable", "none"] = "switchable"
    efforts: tuple[str, ...] | None = None  # None: the field is not read
    tool_stream: bool | None = True  # None: undocumented, so it is ignored
    vision: bool = False
    keeps_reasoning: Literal["never", "on request", "by default"] = "on request"  # from before the last user turn


_5_3 = Model(context=1_000_000, thinking="always", efforts=("low", "high", "max"))
_4_6V = Model(128_000, 32_768, tool_stream=None, vision=True, keeps_reasoning="never")
_4_5 = Model(128_000, 98_304, tool_stream=False, keeps_reasoning="never")

MODELS = {
    f"glm-{name}": model
    for names, model in (
        ("5.4", replace(_5_3, tool_stream=None, vision=True, keeps_reasoning="by default")),
        ("5.3", _5_3),
        ("5.3-flash 5.3-flashx 5.3-flashx-legal", replace(_5_3, vision=True)),
        ("5.2", Model(context=1_000_000, efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"))),
        ("5.1 5 5-turbo 4.7 4.7-flash 4.7-flashx", Model()),
        ("5v-turbo", Model(tool_stream=None, vision=True)),
        ("4.6", Model(keeps_reasoning="never")),
        ("4.6v 4.6v-flash 4.6v-flashx", _4_6V),
        ("4.5", replace(_4_5, max_output=131_072)),
        ("4.5-x 4.5-air 4.5-airx 4.5-flash", _4_5),
        ("4.5v", replace(_4_5, context=64_000, max_output=16_384, vision=True)),
        ("4-32b-0414-128k", replace(_4_5, max_output=16_384, thinking="none")),
    )
    for name in names.split()
}


def model_within(name: str) -> Model:
    """The model inside another host's name for it, such as `zai-org/GLM-5.2-FP8`."""
    return MODELS[max((known for known in MODELS if known in name.lower()), key=len, default="glm-5.1")]
