"""Which part of the set-up the first request's error points to, and what to do about it."""

import difflib
from dataclasses import dataclass

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.catalog.models import MODELS
from litellm_glm.catalog.refusals import Failure
from litellm_glm.cli.deployment import Deployment
from litellm_glm.errors import BrokenTurn, GLMError, HostError, UnsupportedProtocolShape

_NO_BALANCE_OR_PLAN_KEY = "1113"
_PARTS_BY_CODE = {"1211": "model", "1212": "model", "1311": "model", "1221": "address", "1222": "address"}
_PARTS = {
    Failure.AUTHENTICATION: "key",
    Failure.FORBIDDEN: "key",
    Failure.NO_BALANCE: "account",
    Failure.QUOTA: "account",
    Failure.CONNECTION: "address",
    Failure.TIMEOUT: "address",
    Failure.NOT_FOUND: "address",
}


@dataclass(frozen=True)
class Problem:
    part: str  # key, address, model, account or host
    message: str
    advice: str


def diagnose(error: GLMError | None, deployment: Deployment) -> Problem | None:
    """None if a model answered, however badly: that is for the checks to score."""
    if error is None or (isinstance(error, BrokenTurn) and not _is_foreign(error)):
        return None
    part = _part(error, deployment)
    return Problem(part, str(error), _advice(part, error, deployment))


def _is_foreign(error: GLMError) -> bool:
    """Whether something other than a chat API answered. JSON that was cut on its way says nothing of the address."""
    cut = isinstance(error.fragment, bytes) and error.fragment.startswith(b"{")
    return isinstance(error, UnsupportedProtocolShape) and not cut


def _part(error: GLMError, deployment: Deployment) -> str:
    if _is_foreign(error):
        return "address"
    if isinstance(error, HostError):
        if error.code in _PARTS_BY_CODE:
            return _PARTS_BY_CODE[error.code or ""]
        # Other hosts have no code for an unknown model, but they name it.
        if error.failure in (Failure.NOT_FOUND, Failure.BAD_REQUEST) and deployment.model in str(error.fragment):
            return "model"
    return _PARTS.get(error.failure, "host")


def _advice(part: str, error: GLMError, deployment: Deployment) -> str:
    host = deployment.endpoint.host
    if isinstance(error, HostError) and error.code == _NO_BALANCE_OR_PLAN_KEY:
        if host.switch == "plan":
            general = HOSTS[host.name.removesuffix("-coding")]
            return f"This key has no Coding Plan. For a pay-as-you-go key, {_rerun(general.name)}"
        plan = f"{host.name}-coding" if host.vendor else "zai-coding"
        return (
            f"If this is a Coding Plan key, {_rerun(plan)}\n"
            "The doctor never tries another address itself. The plan is only for the coding tools that it lists."
        )
    if part == "key":
        variable = deployment.key_variable
        return f"The key came from {variable}." if variable else "No key was sent: set GLM_API_KEY, or use --key-env."
    if part == "model":
        close = difflib.get_close_matches(deployment.name, MODELS, n=3)
        if host.vendor and close and deployment.model not in close:
            return f"Give another name with --model. The nearest are {', '.join(close)}."
        return "Give --model the name under which this host serves the model to your key."
    if part == "address":
        usual = f"For {host.name} it is usually:\n  {host.address}" if host.address else "It usually ends in /v1."
        if deployment.address == host.address:
            usual = "This is the host's usual one, so check the network, and that the host is running."
        return f"The address is all that comes before /chat/completions. {usual}"
    return "Run the doctor again once that is put right." if part == "account" else "Try again later."


def _rerun(host_name: str) -> str:
    return f"run again with:\n  --host {host_name} --api-base {HOSTS[host_name].address}"
