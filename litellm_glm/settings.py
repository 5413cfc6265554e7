"""A deployment's options."""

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
    stream_arguments: bool = Field(default=False, description="Pass a call's arguments on while they are written.")
    batch_stream: bool = Field(default=True, description="Merge deltas that arrive close together.")

    @field_validator("host")
    @classmethod
    def _known_host(cls, name: str | None) -> str | None:
        if name is not None and name not in HOSTS:
            raise ValueError(f"should be one of {', '.join(HOSTS)}")
        return name


_DEFAULTS = Settings()


def read_settings(given: object) -> Settings:
    """Settings from a mapping, a `Settings` or nothing."""
    if given is None:
        return _DEFAULTS
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        problems = [
            # The value of an unknown key stays out of the message: it may be a misplaced secret.
            f"{quoted(problem['loc'][0])} is not a setting (known: {', '.join(Settings.model_fields)})"
            if problem["type"] == "extra_forbidden"
            else f"{'.'.join(map(str, problem['loc'])) or 'glm'} is {quoted(problem['input'])}: {problem['msg']}"
            for problem in error.errors()
        ]
        message = "; ".join(problems).replace(": Value error, ", ": it ")
        raise InvalidSettings(f"Bad glm settings: {message}") from None
