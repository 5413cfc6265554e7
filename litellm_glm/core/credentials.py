"""What in a request is secret, so that it can be kept out of errors, reports and logs."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, urlsplit

from litellm_glm.errors import redacted

_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_SECRET_NAME = re.compile(r"authorization|cookie|(?:key|token|secret|password|signature)$")


def key_in(headers: Mapping[str, str]) -> str | None:
    """The key that a request really carries: the caller's own headers can replace `api_key`."""
    return next((value.removeprefix("Bearer ") for name in _KEY_HEADERS if (value := headers.get(name))), None)


def secrets_in(url: str, headers: Mapping[str, str]) -> tuple[str, ...]:
    """Header names are in lower case."""
    found = [value.removeprefix("Bearer ") for name, value in headers.items() if _SECRET_NAME.search(name)]
    if "@" in url or "?" in url:
        parts = urlsplit(url)
        found += [parts.password or "", *(value for _, value in parse_qsl(parts.query))]
    return tuple(found)


def public_headers(headers: Mapping[str, str], secrets: Collection[str]) -> dict[str, str]:
    """Headers, less those that must not travel on to logs and a proxy's clients."""
    return {
        name.lower(): value
        for name, value in headers.items()
        if not _SECRET_NAME.search(name.lower()) and redacted(value, secrets) == value
    }


def without_credentials(value: object) -> object:
    """Options, less each text whose name says that it is a secret, and less any headers."""
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: "[key]" if isinstance(item, str) and _SECRET_NAME.search(str(name).lower()) else without_credentials(item)
        for name, item in value.items()
        if name != "headers"
    }


def without_secrets(fragment: object, secrets: Collection[str]) -> object:
    """Part of a reply, less the keys that the host echoed in it."""
    if isinstance(fragment, bytes):
        return redacted(fragment.decode("latin-1"), secrets).encode("latin-1")
    if isinstance(fragment, dict):
        return {redacted(name, secrets): without_secrets(value, secrets) for name, value in fragment.items()}
    if isinstance(fragment, list):
        return [without_secrets(item, secrets) for item in fragment]
    return redacted(fragment, secrets) if isinstance(fragment, str) else fragment
