"""A deployment's options."""

from collections.abc import Callable, Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.errors import InvalidSettings, quoted


class Settings(BaseModel):
    """Read from `model_info={"glm": {...}}`, in the SDK and in the proxy alike."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str | None = Field(
        default=None, description="Which host serves the model. Inferred from the address if not given."
    )
    preamble: Literal["auto", "hide", "keep"] = Field(
        default="auto",
        description="Text beside tool calls. `auto` hides it on chat and keeps it on Messages and Responses.",
    )
    reasoning: Literal["show", "hide"] = Field(default="show", description="Whether the client is sent the reasoning.")
    reasks: int = Field(default=1, ge=0, le=10, description="Extra requests allowed for a broken turn.")
    memory: bool = Field(default=True, description="Give GLM its own earlier tool turns back.")
    keep_thinking: bool = Field(default=False, description="Have the host keep reasoning from before a user message.")
    stream_arguments: bool = Field(default=False, description="Pass a call's arguments on while they are written.")
    batch_stream: bool = Field(default=True, description="Merge output that arrives close together.")
    raw_text: bool = Field(default=True, description="On your own server, read the model's words past its parser.")
    stop_loops: bool = Field(default=True, description="Cut a reply that repeats itself without end, and ask again.")

    @field_validator("host")
    @classmethod
    def _known_host(cls, name: str | None) -> str | None:
        if name is not None and name not in HOSTS:
            raise ValueError(f"should be one of {', '.join(HOSTS)}")
        return name


_DEFAULTS = Settings()


_VARIABLES = {name: f"GLM_{name.upper()}" for name in Settings.model_fields}


def read_settings(given: object, variable: Callable[[str], str | None] | None = None) -> Settings:
    """Settings from a mapping, a `Settings` or nothing. `variable` reads the environment, for those that it lacks."""
    found = {name: value.strip() for name, each in _VARIABLES.items() if variable and (value := variable(each))}
    own = given.model_dump(exclude_unset=True) if found and isinstance(given, Settings) else given
    if own is None and not found:
        return _DEFAULTS
    own = {} if own is None else own
    try:
        return Settings.model_validate({**found, **own} if isinstance(own, Mapping) else own)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(map(str, problem["loc"])) or "glm"
            # These values stay out of the message: they may be misplaced secrets.
            if problem["type"] == "extra_forbidden":
                problems.append(f"{quoted(name)} is not a setting (known: {', '.join(Settings.model_fields)})")
            elif name in found and isinstance(own, Mapping) and name not in own:
                problems.append(f"the variable {_VARIABLES[name]} cannot be used: {problem['msg']}")
            else:
                problems.append(f"{name} is {quoted(problem['input'])}: {problem['msg']}")
        message = "; ".join(problems).replace(": Value error, ", ": it ")
        raise InvalidSettings(f"Bad glm settings: {message}") from None
