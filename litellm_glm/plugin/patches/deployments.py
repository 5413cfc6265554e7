"""Checks a deployment's settings when a Router takes it, which is the last time that all of its entry can be seen."""

import logging
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.errors import InvalidSettings, quoted
from litellm_glm.plugin import PROVIDER, is_ours
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.settings import Settings, read_settings

MISPLACED = "glm_misplaced"  # in `model_info`: where the settings were found, so that every request can be refused
_log = logging.getLogger("litellm_glm")


def settings_in(model_info: Mapping[str, Any]) -> Settings:
    if place := model_info.get(MISPLACED) or _stray_key(model_info):
        raise misplaced(place)
    return read_settings(model_info.get(PROVIDER), os.environ.get)


def misplaced(place: str) -> InvalidSettings:
    return InvalidSettings(f"Bad glm settings: they belong under model_info.glm, not {place}.")


@lru_cache(maxsize=1024)
def log_once(deployment: str, problem: str) -> None:
    """A fallback would serve every request, and nobody would know."""
    _log.error("The deployment %s cannot serve requests. %s", quoted(deployment), problem)


def _stray_key(model_info: Mapping[str, Any]) -> str | None:
    """`model_info` is free for the user's own keys, so only these are taken for mistakes."""
    if model_info.get(PROVIDER) is not None:
        return None
    for name, value in model_info.items():
        is_miscased = name != PROVIDER and str(name).lower() == PROVIDER
        is_unindented = PROVIDER in model_info and name in Settings.model_fields
        if is_miscased or is_unindented or (name == "host" and isinstance(value, str) and value in HOSTS):
            return f"model_info.{name}"
    return None


def _fields(holder: object) -> Mapping[str, Any]:
    return dict(holder) if isinstance(holder, BaseModel | dict) else {}


def _check(call: Call) -> None:
    call.proceed()
    with CHECK.guard():
        params, model_info = _fields(call["litellm_params"]), call["self"].model_info
        inner = _fields(params.get("model_info")).get(PROVIDER)  # the Router overwrites it with the outer one
        places = {
            "beside model_name": call[PROVIDER] is not None,
            "under litellm_params": params.get(PROVIDER) is not None or inner not in (None, model_info.get(PROVIDER)),
        }
        if place := next(filter(places.get, places), None) or _stray_key(_fields(model_info)):
            setattr(model_info, MISPLACED, place)
        try:
            settings_in(_fields(model_info))
        except InvalidSettings as error:
            log_once(call["model_name"], str(error))


CHECK = Patch(
    "litellm.types.router:Deployment.__init__",
    needs=("self", "model_name", "litellm_params", "model_info"),
    applies=lambda call: is_ours(_fields(call["litellm_params"])),
    around=_check,
    loss="a deployment's bad settings are not logged at start-up, and misplaced ones may be ignored",
)
