"""LiteLLM's proxy, made private: our key, our provider, and a tally."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import litellm
import uvicorn
from litellm.integrations.custom_logger import CustomLogger

from litellm_glm.catalog.models import model_for
from litellm_glm.cli.deployment import KEY_VARIABLES
from litellm_glm.cli.proxies import ENTRY_NEEDS, HANDLER, parameters_of, secrets_among
from litellm_glm.cli.run.tally import Tally
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.patches import proxy
from litellm_glm.plugin.patches.commands import proxy_app
from litellm_glm.reports import report
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import read_settings

if TYPE_CHECKING:
    from litellm_glm.cli.run.server import Lifeline

_IDLE_SECONDS = 3600  # an agent that reuses a connection just as we close it loses that request


def server_for(lifeline: Lifeline) -> uvicorn.Server:
    key = os.environ["LITELLM_MASTER_KEY"]

    def private_config(config: Json) -> Json:
        """Amended in memory: a copy on disk would hold its keys, and lose the files beside it."""
        lifeline.say("secrets", secrets=[secret for each in _deployments(config) for secret in _secrets_of(each)])
        settings = config["litellm_settings"] = dict(config.get("litellm_settings") or {})
        others = [entry for entry in settings.get("custom_provider_map") or [] if entry["provider"] != PROVIDER]
        settings["custom_provider_map"] = [*others, {"provider": PROVIDER, "custom_handler": HANDLER}]
        config["general_settings"] = {**(config.get("general_settings") or {}), "master_key": key}
        return config

    @asynccontextmanager
    async def lifespan(app: Any) -> AsyncIterator[Any]:
        try:
            async with start_litellm(app) as state:
                litellm.logging_callback_manager.add_litellm_callback(_Counter(lifeline.tally))
                lifeline.shut_down = partial(setattr, server, "should_exit", True)
                lifeline.say("ready", **_served(lifeline.orders["name"]))
                yield state
        except Exception as error:  # uvicorn would only log it
            lifeline.say("error", message=str(error))
            raise

    app = proxy_app(private_config)
    start_litellm, app.router.lifespan_context = app.router.lifespan_context, lifespan
    options = uvicorn.Config(app, log_config=None, timeout_keep_alive=_IDLE_SECONDS, timeout_graceful_shutdown=1)
    server = uvicorn.Server(options)
    return server


def _deployments(config: Json) -> Iterator[Json]:
    """The `litellm_params` of each."""
    if not isinstance(config.get("model_list"), list):
        raise ValueError("The configuration needs a model_list.")
    for number, entry in enumerate(config["model_list"], 1):
        if (parameters := parameters_of(entry)) is None:
            raise ValueError(f"Entry {number} of model_list {ENTRY_NEEDS}")
        yield parameters


def _secrets_of(parameters: Json) -> tuple[str, ...]:
    named = {**parameters, **(parameters.get("extra_headers") or {})}
    defaults = (os.environ.get(name, "").strip() for name in KEY_VARIABLES)
    return (*secrets_among(named, str(parameters.get("api_base"))), *defaults)


def _served(name: str | None) -> Json:
    """What the agent must know of its model. A key or a setting that is wrong is named now, not at the first turn."""
    router = proxy.router()
    names = list(dict.fromkeys(entry["model_name"] for entry in router.model_list)) if router else []
    name = name or next((each for each in names if "*" not in each), None)
    group: list[Any] | None = router.get_model_list(model_name=name) if router and name else None
    if not group:
        raise ValueError(
            f"--model must name a model that the configuration serves: {', '.join(names) or 'it has none'}."
        )
    contexts = []
    for entry in group:
        parameters, info = entry["litellm_params"], entry["model_info"]
        if parameters["model"].startswith(f"{PROVIDER}/"):
            host = read_settings(info.get(PROVIDER), os.environ.get).host
            find_endpoint(host, parameters.get("api_base"), parameters.get("api_key"), os.environ.get)
        contexts.append(info.get("max_input_tokens") or model_for(parameters["model"]).context)
    return {
        "name": name,
        "model": group[0]["litellm_params"]["model"],
        "context": min((int(context) for context in contexts if context), default=None),
        "max_output": group[0]["model_info"].get("max_output_tokens"),
    }


class _Counter(CustomLogger):
    def __init__(self, tally: Tally) -> None:
        super().__init__()
        self._tally = tally

    def log_pre_api_call(self, model: str, messages: object, kwargs: Any) -> None:
        self._tally.begin(kwargs["litellm_call_id"])

    async def async_log_success_event(self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._tally.end(kwargs["litellm_call_id"], report(kwargs), kwargs.get("response_cost"), served=True)

    async def async_log_failure_event(self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._tally.end(kwargs["litellm_call_id"], report(kwargs), kwargs.get("response_cost"), served=False)
