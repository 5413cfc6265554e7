"""What is wrong with a configuration. Each deployment is judged by the code that would serve it."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from litellm.types.router import Deployment
from pydantic import ValidationError

from litellm_glm.catalog.hosts import HOSTS, host_at
from litellm_glm.cli.check.config import Configuration, Place
from litellm_glm.cli.check.view import Finding
from litellm_glm.cli.proxies import ENTRY_NEEDS, HANDLER, PROVIDER_LINE, parameters_of
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.errors import GLMError, MissingKey, quoted
from litellm_glm.plugin import PROVIDER, is_ours
from litellm_glm.plugin.patches.deployments import settings_in
from litellm_glm.plugin.setup import register
from litellm_glm.schema.jsontext import Json

_OTHER_APIS = {"/api/anthropic/": "Anthropic", "/api/v1/": "Responses"}
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")  # anything else may be the key itself
_REDIS_VARIABLES = ("REDIS_URL", "REDIS_HOST", "REDIS_CLUSTER_NODES", "REDIS_SENTINEL_NODES")
_REDIS_TARGETS = ("url", "host", "startup_nodes", "redis_startup_nodes", "sentinel_nodes")
_SECTIONS = {"model_list": list, "litellm_settings": dict, "router_settings": dict, "general_settings": dict}


def examine(configuration: Configuration, workers: int) -> list[Finding]:
    """The configuration's `variables` must be in the environment."""
    content = configuration.content
    if misshapen := [name for name, kind in _SECTIONS.items() if not isinstance(content.get(name) or kind(), kind)]:
        return [Finding(name, f"It must be a {'list' if name == 'model_list' else 'mapping'}.") for name in misshapen]
    register()
    return [
        *_provider_entry(content),
        *_unset_variables(configuration),
        *_deployments(configuration),
        *_sharing(content, workers),
    ]


def _provider_entry(content: Json) -> Iterator[Finding]:
    entries = _at(content, "litellm_settings", "custom_provider_map")
    ours = [entry for entry in _listed(entries) if _at(entry, "provider") == PROVIDER]
    if not ours:
        yield Finding("litellm_settings", f"LiteLLM does not know {PROVIDER}/ without this entry: {PROVIDER_LINE}")
    elif (handler := _at(ours[0], "custom_handler")) != HANDLER:
        # A module of the user's own may pass ours on.
        is_own = isinstance(handler, str) and "." in handler and not handler.startswith("litellm_glm.")
        message = f"The custom_handler of {PROVIDER} is {quoted(handler)}, not {HANDLER}."
        yield Finding("litellm_settings", message, "note" if is_own else "problem")


def _unset_variables(configuration: Configuration) -> Iterator[Finding]:
    for place, name in configuration.unset.items():
        where = _named(configuration.content, place)
        variable = f"The variable {name}" if _VARIABLE_NAME.fullmatch(name) else "The variable after os.environ/"
        if _has_secret_manager(configuration.content):
            yield Finding(where, f"{variable} is not set here, and the secret manager was not asked.", "note")
        elif name in configuration.variables:
            # A provider may still find its key under the usual name.
            yield Finding(where, f"{variable} comes too late: LiteLLM sets environment_variables afterwards.", "note")
        else:
            yield Finding(where, f"{variable} is not set, or is empty.")


def _deployments(configuration: Configuration) -> Iterator[Finding]:
    content, has_ours = configuration.content, False
    for at, entry in enumerate(content.get("model_list") or ()):
        where = _named(content, ("model_list", at))
        if (params := parameters_of(entry)) is None:
            yield Finding(where, f"It {ENTRY_NEEDS}")
        elif is_ours(params):
            has_ours = True
            unset = configuration.unset.get(("model_list", at, "litellm_params", "api_key"))
            is_named = unset is not None and unset not in configuration.variables  # as a problem of its own
            key_is_due = not is_named and not _has_secret_manager(content)
            yield from (Finding(where, fault) for fault in _faults(entry, content, key_is_due=key_is_due))
    if not has_ours:
        in_database = _at(content, "general_settings", "store_model_in_db") or os.environ.get("STORE_MODEL_IN_DB")
        yield Finding("model_list", f"No model here begins with {PROVIDER}/.", "note" if in_database else "problem")


def _faults(entry: Json, content: Json, *, key_is_due: bool) -> Iterator[str]:
    params = entry["litellm_params"]
    credential = _credential(content, params.get("litellm_credential_name"))
    is_in_database = params.get("litellm_credential_name") and not credential
    params = credential | {name: value for name, value in params.items() if value is not None}
    try:
        host = settings_in(dict(Deployment(**entry).model_info)).host  # our patch marks misplaced settings
        # With a stand-in for the key first, so that a missing one does not hide a wrong address.
        url = find_endpoint(host, params.get("api_base"), "stand-in", os.environ.get).url
        yield from _other_api(url)
        find_endpoint(host, params.get("api_base"), params.get("api_key"), os.environ.get)
    except MissingKey as error:
        if key_is_due and not is_in_database:
            yield str(error)
    except GLMError as error:
        yield str(error)
    except ValidationError as error:  # its own text shows the values
        yield from (f"LiteLLM refuses {'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
    except (TypeError, ValueError) as error:
        yield f"LiteLLM cannot make a deployment of it ({type(error).__name__})."


def _other_api(url: str) -> Iterator[str]:
    host, path = host_at(url), urlsplit(url).path
    for prefix, api in _OTHER_APIS.items():
        if host.vendor and path.startswith(prefix):
            yield (
                f"The address is Z.ai's {api} endpoint, and {PROVIDER}/ needs chat completions. "
                f"Use {host.address}, or {HOSTS[f'{host.name}-coding'].address} with a Coding Plan key."
            )


def _sharing(content: Json, workers: int) -> Iterator[Finding]:
    """The Redis is any that `plugin/shared.py` would find."""
    is_cached = _at(content, "litellm_settings", "cache") is True
    cache = _at(content, "litellm_settings", "cache_params") if is_cached else None
    given = [
        *(_at(cache, name) for name in _REDIS_TARGETS if (_at(cache, "type") or "redis") == "redis"),
        *(_at(content, "general_settings", "coordination_redis", name) for name in _REDIS_TARGETS),
        *(_at(content, "router_settings", name) for name in ("redis_url", "redis_host")),
        *map(os.environ.get, _REDIS_VARIABLES),
    ]
    if workers > 1 and not any(given):
        message = (
            f"{workers} workers have no Redis, so GLM loses its earlier turns whenever another worker answers. "
            "Set cache: true and cache_params: {type: redis, url: os.environ/REDIS_URL, supported_call_types: []}"
        )
        yield Finding("litellm_settings", message)


def _credential(content: Json, name: object) -> Json:
    named = (each for each in _listed(content.get("credential_list")) if name and _at(each, "credential_name") == name)
    values = _at(next(named, None), "credential_values")
    return values if isinstance(values, dict) else {}


def _has_secret_manager(content: Json) -> bool:
    names = ("key_management_system", "use_azure_key_vault", "use_google_kms")
    return any(_at(content, "general_settings", name) for name in names)


def _named(content: Json, place: Place) -> str:
    match place:
        case ("model_list", int(at), *rest):
            name = _at(content["model_list"][at], "model_name")
            entry = f"model_list entry {at + 1}{f' ({name})' if name else ''}"
            return f"{entry}, {'.'.join(map(str, rest))}" if rest else entry
    return ".".join(map(str, place))


def _at(holder: object, *names: str) -> Any:
    """None where the way is missing or is not a mapping."""
    for name in names:
        holder = holder.get(name) if isinstance(holder, dict) else None
    return holder


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
