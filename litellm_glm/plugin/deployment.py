"""A deployment's settings, on whichever route the call came. No route chooses an address without them."""

from litellm_glm.errors import InvalidSettings
from litellm_glm.plugin import PROVIDER, is_ours
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.patches import deployments, health, proxy
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings

_HEALTH_CHECK_TAG = "litellm-internal-health-check"


def settings_of(arguments: Json, bridge: Bridge) -> Settings:
    if PROVIDER in arguments["optional_params"] or PROVIDER in bridge.fields:
        raise deployments.misplaced("among the parameters")  # not logged: a proxy's client may have sent it
    model_info = _model_info(arguments)
    try:
        return deployments.settings_in(model_info)
    except InvalidSettings as error:
        if model_info.get("id"):
            deployments.CHECK.expect()
        else:  # no Router has seen it
            deployments.log_once(f"{PROVIDER}/{arguments['model']}", str(error))
        raise


def _model_info(arguments: Json) -> Json:
    """The cases:

    - A health check, whose settings our patch has carried.
    - A call in the SDK, or one that a Router has routed: it has its `model_info`.
    - A call that the proxy made past its Router. If it may be for a deployment that names a host, it is refused.
    """
    params, options, router = arguments["litellm_params"], arguments["optional_params"], proxy.router()
    given: Json = params.get("model_info") or {}
    if not isinstance(given, dict):
        raise InvalidSettings(f"model_info must be a mapping, not {type(given).__name__}.")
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
