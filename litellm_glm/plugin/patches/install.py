"""The list of patches. docs/apis.md says what each is for."""

from litellm_glm.plugin.patches import (
    costs,
    deployments,
    encoding,
    gemini,
    health,
    messages,
    opening,
    payload,
    proxy,
    registry,
    responses,
    retries,
    stops,
    sync_calls,
    takeover,
)

EVERYWHERE = (
    deployments.CHECK,
    stops.ALL_STOPS,
    opening.EARLY_OPENING,
    opening.ADOPTION,
    messages.BRIDGE,
    responses.BRIDGE,
    gemini.BRIDGE,
    takeover.ON_MESSAGES,
    takeover.ON_RESPONSES,
    costs.CALCULATOR,
    payload.REPORT,
    retries.NO_RETRY,
    sync_calls.SIFTING,
)
IN_PROXY = (health.SETTINGS, messages.RETRY_AFTER, encoding.APART)


def install() -> None:
    registry.enter_provider()
    for patch in (*EVERYWHERE, *(IN_PROXY if proxy.is_loaded() else ())):
        patch.install()
