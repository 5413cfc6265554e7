"""A deployment's settings, on whichever route the call came. No route chooses an address without them."""

import logging
import os
from functools import lru_cache

from litellm_glm.errors import InvalidSettings
from litellm_glm.plugin import PROVIDER, is_ours
from litellm_glm.plugin.bridge import Api
from litellm_glm.plugin.patches import health, proxy
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings, read_settings

_HEALTH_CHECK_TAG = "litellm-internal-health-check"
_log = logging.getLogger("litellm_glm")


def settings_of(arguments: Json, api: Api) -> Settings:
    try:
        return read_settings(_model_info(arguments, api).get(PROVIDER), os.environ.get)
    except InvalidSettings as error:
        _log_once(str(error))  # a fallback would serve every request, and nobody would know
        raise


def _model_info(arguments: Json, api: Api) -> Json:
    """The cases:

    - `glm` is among the parameters, where it would be ignored: refused.
    - A health check, whose settings our patch has carried.
    - A call in the SDK, or one that a Router has routed: it has its `model_info`.
    - A call that the proxy made past its Router. If it may be for a deployment that names a host, it is refused.
    """
    params, options, router = arguments["litellm_params"], arguments["optional_params"], proxy.router()
    given: Json = params.get("model_info") or {}
    if api == "gemini" and router and given.get("id"):  # that bridge passes on only the parameters that it knows
        options = (router.get_model_info(given["id"]) or {}).get("litellm_params", {})
    if PROVIDER in options:
        raise InvalidSettings("Bad glm settings: they belong under model_info, not among the parameters.")
    if isinstance(carried := options.get(health.PARAMETER), health.Carried):
        return carried
    if router and not given.get("id") and PROVIDER not in given:
        if _HEALTH_CHECK_TAG in ((params.get("litellm_metadata") or {}).get("tags") or ()):
            health.SETTINGS.missed()
        if not arguments["api_base"] and any(_names_host(each, arguments) for each in router.get_model_list() or ()):
            raise InvalidSettings("This route left out model_info.glm, which says where the key may go. Set api_base.")
    return given


def _names_host(deployment: Json, arguments: Json) -> bool:
    params, settings = deployment["litellm_params"], (deployment.get("model_info") or {}).get(PROVIDER)
    has_the_key = is_ours(params) and params.get("api_key") == arguments["api_key"]
    return has_the_key and isinstance(settings, dict) and settings.get("host") not in (None, "zai")


@lru_cache(maxsize=256)
def _log_once(problem: str) -> None:
    _log.error("A glm/* deployment cannot serve requests. %s", problem)
