"""The doctor's requests in order, and what they found."""

from collections.abc import Callable
from dataclasses import dataclass, field

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.doctor.checks import BYTES_PER_TOKEN, CHECKS, Check, Score, follow_up, greeting
from litellm_glm.cli.doctor.diagnosis import Problem, diagnose
from litellm_glm.cli.doctor.flags import MissingFlag, missing_flags
from litellm_glm.cli.doctor.sides import NORMALIZED, RAW, Trial
from litellm_glm.cli.tokens import Tokens
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

SIDES = (RAW, NORMALIZED)
_USUAL_OUTPUT_TOKENS = 300

type Ask = Callable[[str, str, Json], Trial]  # takes the request's name, its side and its fields


@dataclass(frozen=True)
class Estimate:
    requests: int  # without second asks
    tokens: Tokens


@dataclass
class Findings:
    problem: Problem | None = None
    answered_by: str | None = None
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)  # by check, then by side
    warm_turns: dict[str, Trial] = field(default_factory=dict)  # by side
    missing_flags: list[MissingFlag] = field(default_factory=list)

    @property
    def failed(self) -> list[Check]:
        return [check for check in CHECKS if self.scores and self.scores[check.name][NORMALIZED].verdict == "fail"]


def estimate() -> Estimate:
    requests = [greeting(), *(check.request() for check in CHECKS for _ in range(len(SIDES) * (1 + check.warm)))]
    prompt = sum(len(jsontext.encode(request)) for request in requests) // BYTES_PER_TOKEN
    return Estimate(len(requests), Tokens(prompt, _USUAL_OUTPUT_TOKENS * len(requests)))


def examine(deployment: Deployment, ask: Ask) -> Findings:
    first = ask("setup", RAW, greeting()).outcome
    findings = Findings(diagnose(first.error, deployment), (first.completion or {}).get("model"))
    if findings.problem:
        return findings
    raw: dict[str, Trial] = {}
    for check in CHECKS:
        findings.scores[check.name] = {}
        for side in SIDES:
            request = check.request()
            trial = ask(f"{check.name}_cold" if check.warm else check.name, side, request)
            if check.warm and trial.message:
                trial = ask(f"{check.name}_warm", side, follow_up(request, trial.message))
                if trial.message:
                    findings.warm_turns[side] = trial
            findings.scores[check.name][side] = check.score(trial)
            if side == RAW:
                raw[check.name] = trial
    findings.missing_flags = missing_flags(deployment.endpoint.host.name, deployment.model, raw)
    return findings
