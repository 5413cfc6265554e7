"""Who may get a remembered turn back: the holder of the proxy's key, or else of the host's."""

from typing import Any

from litellm_glm.endpoint import Endpoint
from litellm_glm.jsontext import Json
from litellm_glm.memory.records import digest

_IDENTITY = ("user_api_key_hash", "user_api_key_team_id", "user_api_key_user_id")


def tenant_of(logging_obj: Any, params: Json, endpoint: Endpoint) -> str:
    # On Messages and Responses `metadata` is the client's own field, and the proxy's is `litellm_metadata`.
    metadata: Any = params.get("litellm_metadata") or params.get("metadata") or {}
    identity = [str(metadata.get(name) or "") for name in _IDENTITY]
    return digest(*identity) if identity[0] else digest(*identity, endpoint.key or "", endpoint.url)
