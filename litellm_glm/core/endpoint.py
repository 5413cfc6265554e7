"""Which address a request goes to, and with which key."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from litellm_glm.catalog.hosts import HOSTS, Host, host_at
from litellm_glm.errors import InvalidSettings, MissingKey

_PATH = "/chat/completions"


@dataclass(frozen=True)
class Endpoint:
    host: Host
    url: str = field(repr=False)
    key: str | None = field(repr=False)


def find_endpoint(
    host_name: str | None, api_base: str | None, api_key: str | None, variable: Callable[[str], str | None]
) -> Endpoint:
    """Apply the address and key rules. `variable` reads one environment variable."""
    named = HOSTS[host_name] if host_name else None
    address, zai_address = api_base or variable("GLM_API_BASE"), variable("ZAI_API_BASE")
    # Otherwise a variable set for Z.ai would draw another company's key there.
    if not address and (named is None or named.has_vendor_limits):
        address = zai_address
    address = address or (named or HOSTS["zai"]).address
    if not address:
        raise InvalidSettings(f"The host {host_name} has no address of its own: pass api_base or set GLM_API_BASE.")
    url = _completions_url(address)
    if url is None:
        # The address stays out of the message: it may hold a password, or be a key in the wrong place.
        raise InvalidSettings(
            "The address (api_base, GLM_API_BASE or ZAI_API_BASE) is not a URL such as https://api.z.ai/api/paas/v4."
        )
    found = host_at(url)
    said_to_be_zai = bool(zai_address) and _completions_url(zai_address) == url
    # A gateway in ZAI_API_BASE leads to Z.ai, and as a generic host it could not be told to stop thinking.
    host = named or (HOSTS["zai"] if said_to_be_zai and found.name == "generic" else found)

    key = api_key or variable("GLM_API_KEY")
    if not key and (said_to_be_zai or (found.vendor and url.startswith("https://"))):
        key = variable("ZAI_API_KEY")
    if not isinstance(key, str | None):
        raise InvalidSettings(f"The API key must be a string, not {type(key).__name__}.")
    key = (key or "").strip()
    if not key and host.needs_key:
        raise MissingKey(
            f"No key for {host.name}: pass api_key or set GLM_API_KEY. "
            "ZAI_API_KEY is read too, but only for Z.ai's own addresses and the one in ZAI_API_BASE."
        )
    if not (key.isascii() and key.isprintable()):
        raise InvalidSettings("The API key has a line break or another character that cannot be part of a key.")
    return Endpoint(host, url, key or None)


def _completions_url(address: object) -> str | None:
    """None for what is not a URL."""
    text = str(address).strip()
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    if not usable or not text.isprintable() or " " in parts.netloc:
        return None
    return parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
