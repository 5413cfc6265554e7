"""What a door knows about a request beyond its body."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    tenant: str = ""  # who may get remembered turns back
    timeout: float | None = None  # seconds to wait for the next payload
    drop_params: bool = False  # what cannot be honoured is dropped, not refused
    native_preamble: bool = False  # the caller's API has text beside calls
    pulse: float | None = None  # seconds for which a stream may be silent while the host is writing
    secrets: tuple[str, ...] = ()  # kept out of errors and reports
    request_known: bool = True  # false for a reply that is judged without the request that it answers
    names_stop: bool = False  # the caller's API says which stop string matched, which no host tells us
    raw_input_tools: Mapping[str, str] = field(default_factory=dict)  # tool: the key that raw input is put under
    never_refuses_history: bool = False  # a refusal would block the conversation for good, so the model is told instead
    keeps_replies: bool = False  # each ask keeps the bytes that it was sent
    address: str = ""  # where the asks go; a turn is given back only to the address that wrote it
    max_output: int | None = None  # the host's own cap on output tokens, if it is known
