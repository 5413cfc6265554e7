"""What this process has found out about each address that may be somebody's own server."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from litellm_glm.catalog.hosts import HOSTS, Host
from litellm_glm.errors import LimitExceeded
from litellm_glm.schema import jsontext

LISTING_TIMEOUT = 2.0  # seconds
_LONGEST_LISTING = 2 * 2**20  # bytes
_REMEMBERED = 3600  # seconds; a port may be given to another server
_RETRY_AFTER = 30  # seconds, for an address that could not answer, as while it loads its model
_PASSING_STATUSES = (0, 408, 429, 500, 502, 503, 504)
_PRIVATE_ENDINGS = (".local", ".internal", ".lan", ".svc", ".localhost", ".home.arpa", ".ts.net")
_BY_OWNER = {host.owned_by: host for host in HOSTS.values() if host.owned_by}


@dataclass
class Server:
    owners: dict[str, str] = field(default_factory=dict)  # each listed model's `owned_by`
    listing_due: float = -math.inf
    gives_raw_text: bool = True
    streams: bool = True  # for a caller who did not ask it to
    answers_without_thinking: bool = False  # its chat template opens no reasoning unless it is asked to
    forgets_at: float = field(default_factory=lambda: time.monotonic() + _REMEMBERED)

    def current(self) -> Server:
        """What its replies showed is forgotten in time. Its list of models stands until it has given another."""
        if (now := time.monotonic()) >= self.forgets_at:
            self.gives_raw_text, self.streams, self.answers_without_thinking = True, True, False
            self.forgets_at = now + _REMEMBERED
        return self

    def host_for(self, model: str, address: str) -> Host | None:
        """A gateway may list the models of several servers, so the one that is asked for decides."""
        owner = self.owners.get(model) or self.owners.get(f"{model}:latest")
        owners = {owner} if owner else set(self.owners.values())
        host = _BY_OWNER.get(owners.pop()) if len(owners) == 1 else None
        # Resellers run these servers too, and they charge.
        return host if host is None or _is_private(address) else replace(host, own_hardware=False)


@lru_cache(1024)
def server_at(address: str) -> Server:
    return Server()


class Listing:
    """One request for a server's list of models, which says what software it is. It goes to the same address."""

    def __init__(self, server: Server, address: str) -> None:
        parts = urlsplit(address)
        self.url = parts._replace(path=parts.path.removesuffix("/chat/completions") + "/models").geturl()
        self.status = 0
        self._server = server
        self._body = bytearray()
        self._deadline = time.monotonic() + LISTING_TIMEOUT

    def feed(self, data: bytes) -> bool:
        """Returns whether to read on."""
        self._body += data
        return len(self._body) <= _LONGEST_LISTING and time.monotonic() < self._deadline

    def close(self) -> None:
        """Whatever came, or did not, this never fails the request: an unknown server is a generic one."""
        if self.status in (401, 403):
            return  # one caller's wrong key says nothing of the server
        owners: dict[str, str] | None = None if self.status in _PASSING_STATUSES or self.status == 200 else {}
        with suppress(LimitExceeded, TypeError, KeyError, AttributeError):
            owners = {str(model["id"]): _owner_of(model) for model in jsontext.decode(bytes(self._body))["data"]}
        if owners is not None:
            self._server.owners = owners
        self._server.listing_due = time.monotonic() + (_RETRY_AFTER if owners is None else _REMEMBERED)

    def key_was_good(self) -> None:
        """A gateway may refuse its list to a key that it serves, and is then not asked with every request."""
        self._server.listing_due = max(self._server.listing_due, time.monotonic() + _RETRY_AFTER)


def _owner_of(model: jsontext.Json) -> str:
    """Ollama tags every model, and gives its namespace as the owner: `unsloth` for `hf.co/unsloth/glm:latest`."""
    owner, (path, _, name) = str(model.get("owned_by")), str(model["id"]).rpartition("/")
    # Gateways list `z-ai/glm-5.2:free` in the same way, but without a registry in front.
    return str(HOSTS["ollama"].owned_by) if ":" in name and path.endswith(f".co/{owner}") else owner


def _is_private(address: str) -> bool:
    name = urlsplit(address).hostname or ""
    try:
        return not ip_address(name).is_global
    except ValueError:
        return "." not in name or name.endswith(_PRIVATE_ENDINGS)
