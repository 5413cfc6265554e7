"""A proxy's configuration, as LiteLLM reads it."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from litellm_glm.cli.exits import Stop
from litellm_glm.cli.proxies import require_yaml_name, secrets_among
from litellm_glm.plugin.patches.commands import with_includes
from litellm_glm.schema.jsontext import Json

_REFERENCE = "os.environ/"
_BOOLEANS = {"true": True, "false": False}
_DEEPEST = 100  # an anchor can hold itself
_QUOTED = re.compile(r" ?'[^']{12,}'")  # YAML's errors quote tags and aliases, and an unquoted key can look like one

type Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Configuration:
    content: Json
    unset: dict[Place, str]  # the variable of each `os.environ/` value that came to nothing
    variables: dict[str, str]  # what `environment_variables` sets
    secrets: frozenset[str]


def read(path: Path) -> Configuration:
    require_yaml_name(path)
    unset: dict[Place, str] = {}
    content = _resolved(asyncio.run(_merged(os.path.abspath(path))), (), unset)
    given = content.get("environment_variables") or {}
    if not isinstance(given, dict):
        raise Stop("environment_variables must be a mapping of names to values.")
    variables = {str(name): str(value) for name, value in given.items()}
    if any(not name or "=" in name or "\0" in name + value for name, value in variables.items()):
        raise Stop("environment_variables has a name or a value that no variable can have.")
    return Configuration(content, unset, variables, frozenset(_secrets([content, dict(os.environ)])))


async def _merged(location: str) -> Json:
    if not (root := await _load(location)):
        raise Stop(f"{location} is empty.")
    try:
        return await with_includes(root, location, _load)
    except ValueError as error:
        raise Stop(f"The includes of {location} cannot be read: {error}.") from None


async def _load(location: str) -> Json:
    """No error shows the file's text, which may be a key."""
    try:
        content = yaml.safe_load(Path(location).read_text(encoding="utf-8"))
    except OSError as error:
        raise Stop(f"{location} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise Stop(f"{location} is not UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Stop(f"{location} is not valid YAML{line}: {_QUOTED.sub('', str(error.problem))}.") from None
    except yaml.YAMLError, ValueError, RecursionError:
        raise Stop(f"{location} has a control character, an impossible value or too deep a nesting.") from None
    if not isinstance(content, dict | None):
        raise Stop(f"{location} must be a mapping, with sections such as model_list.")
    return content or {}


def _resolved(value: Any, place: Place, unset: dict[Place, str]) -> Any:
    if len(place) > _DEEPEST:
        raise Stop("The configuration is nested too deeply. Does an anchor hold itself?")
    match value:
        case dict():
            return {name: _resolved(item, (*place, name), unset) for name, item in value.items()}
        case list():  # LiteLLM looks only into a list's mappings
            return [
                _resolved(item, (*place, at), unset) if isinstance(item, dict) else item
                for at, item in enumerate(value)
            ]
        case str() if value.startswith(_REFERENCE):
            name = value.removeprefix(_REFERENCE)
            if not (found := os.environ.get(name)):
                unset[place] = name
            return found and _BOOLEANS.get(found.strip().lower(), found)
    return value


def _secrets(holders: list[Any]) -> Iterator[str]:
    for holder in filter(lambda each: isinstance(each, dict), holders):
        for secret in secrets_among(holder):
            yield from (secret, secret[:80])  # as `quoted` cuts it
        for value in holder.values():
            yield from _secrets(value if isinstance(value, list) else [value])
