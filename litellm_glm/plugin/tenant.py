"""Who may get a remembered turn back: the holder of the proxy's key, or else of the host's."""

import uuid

from litellm_glm.core.endpoint import Endpoint
from litellm_glm.memory.records import digest
from litellm_glm.plugin.patches import proxy
from litellm_glm.schema.jsontext import Json

_IDENTITY = ("api_key", "org_id", "team_id", "user_id")
_CLAIMS = ("user_api_key_hash", "user_api_key_team_id", "user_api_key_user_id")


def tenant_of(params: Json, endpoint: Endpoint) -> str:
    holders = [held for name in ("litellm_metadata", "metadata") if isinstance(held := params.get(name), dict)]
    for metadata in holders:
        # A proxy's client can set any text here, by way of `fallbacks`. JSON cannot make this object.
        if hasattr(auth := metadata.get("user_api_key_auth"), "api_key"):
            return digest("proxy", *(str(getattr(auth, field, None) or "") for field in _IDENTITY))
    if proxy.router() is not None:
        return uuid.uuid4().hex  # a proxy's caller who cannot be told from others shares with nobody
    # A program that serves many users with one key may name them as the proxy does. That only narrows the tenant.
    claims = [next((str(held[name]) for held in holders if held.get(name)), "") for name in _CLAIMS]
    return digest("sdk", endpoint.key or "", endpoint.url, *claims)
