"""What `doctor` prints."""

from collections.abc import Iterator
from dataclasses import asdict

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.doctor.checks import CHECKS, Score
from litellm_glm.cli.doctor.diagnosis import Problem
from litellm_glm.cli.doctor.examination import SIDES, Estimate, Findings
from litellm_glm.cli.doctor.sides import Trial
from litellm_glm.cli.screen import BAD, GOOD, WEAK, Cell, Screen
from litellm_glm.cli.tokens import dollars
from litellm_glm.schema.jsontext import Json

_STYLES = {"ok": GOOD, "no": WEAK, "fail": BAD, "n/a": "dim"}
_LEGEND = (
    "Raw: an OpenAI request as it is. Normalized: the same through litellm_glm.\n"
    "Each check is one try, so a rare fault may not show. Prices are Z.ai's."
)


def announce(screen: Screen, deployment: Deployment, estimate: Estimate) -> None:
    """On standard error, where it shows at once even if the results are piped."""
    host, cost = deployment.endpoint.host, estimate.tokens.cost(deployment.price)
    screen.note(f"Model    {deployment.model}")
    screen.note(f"Address  {deployment.address} (host: {host.name})")
    screen.note(f"Key      {f'from {deployment.key_variable}' if deployment.key_variable else 'none'}")
    price = (
        "No price is known for this model." if cost is None else f"That is about {dollars(cost, 3)} at Z.ai's prices."
    )
    if host.switch == "plan":
        price = "They count towards the Coding Plan's quota."
    tokens = round(estimate.tokens.prompt + estimate.tokens.completion, -3)
    screen.note(f"\nThis takes {estimate.requests} small requests, and one more for each turn that is asked again.")
    screen.note(f"They hold about {tokens:,} tokens. {price}\n")


def setup_as_json(deployment: Deployment, estimate: Estimate) -> Json:
    cost = estimate.tokens.cost(deployment.price)
    return {
        "model": deployment.model,
        "address": deployment.address,
        "host": deployment.endpoint.host.name,
        "key_variable": deployment.key_variable,
        "estimate": {"requests": estimate.requests, "cost": cost},
    }


def findings_as_json(deployment: Deployment, findings: Findings) -> Json:
    return {
        "problem": findings.problem and asdict(findings.problem),
        "answered_by": findings.answered_by,
        "checks": {name: {side: asdict(each[side]) for side in SIDES} for name, each in findings.scores.items()},
        "missing_flags": list(map(asdict, findings.missing_flags)),
        "warm_turn": {
            side: {"seconds": round(trial.seconds, 3), "tokens": asdict(trial.tokens), "cost": _cost(trial, deployment)}
            for side, trial in findings.warm_turns.items()
        },
        "proxy_entry": None if findings.problem else deployment.proxy_entry,
    }


def show_problem(screen: Screen, problem: Problem) -> None:
    screen.say(f"There is a problem with the {problem.part}, so no check was run.", BAD)
    screen.say(f"{problem.message}\n")
    screen.say(problem.advice)


def show_findings(screen: Screen, deployment: Deployment, findings: Findings) -> None:
    screen.say("The key, the address and the model name work.", GOOD)
    if findings.answered_by and findings.answered_by.lower() != deployment.model.lower():
        screen.say(f"The host answers {deployment.model} with {findings.answered_by}.", WEAK)
    screen.say()
    checks = [[check.title, *_cells(findings.scores[check.name])] for check in CHECKS]
    raw, normalized = (_passed([each[side] for each in findings.scores.values()]) for side in SIDES)
    total: list[Cell] = ["Passed", raw, "", normalized, ""]
    screen.table(["Check", "Raw", "", "Normalized", ""], checks, [total], ratios=(0, 0, 1, 0, 1), ruled=True)
    screen.say()
    warm = [[side.capitalize(), *_warm_cells(findings.warm_turns.get(side), deployment)] for side in SIDES]
    screen.table(["A warm turn", "Latency", "Reasoning tokens", "Cost"], warm)
    screen.say(f"\n{_LEGEND}", "dim")
    for missing in findings.missing_flags:
        screen.say(f"\n{missing.sign}. Start the server with:", WEAK)
        screen.verbatim(f"  {missing.flag}")
    if findings.failed:
        screen.say(f"\nFailed even when normalized: {', '.join(check.title for check in findings.failed)}.", BAD)
        if deployment.endpoint.host.name == "generic":
            screen.say("Nothing says what kind of host this is. If you know, name it with --host.")
    screen.say("\nPaste this into your proxy's configuration:\n", "bold")
    screen.verbatim(deployment.proxy_entry)


def _cells(scores: dict[str, Score]) -> Iterator[Cell]:
    for side in SIDES:
        yield scores[side].verdict, _STYLES[scores[side].verdict]
        yield scores[side].detail


def _passed(scores: list[Score]) -> str:
    return f"{sum(score.verdict == 'ok' for score in scores)} of {sum(score.verdict != 'n/a' for score in scores)}"


def _warm_cells(trial: Trial | None, deployment: Deployment) -> tuple[str, str, str]:
    if trial is None:
        return "-", "-", "-"
    if not trial.tokens.prompt:
        return f"{trial.seconds:.2f} s", "not reported", "not reported"
    uncounted = trial.message.get("reasoning_content") and not trial.tokens.reasoning
    reasoning = "not reported" if uncounted else f"{trial.tokens.reasoning:,}"
    return f"{trial.seconds:.2f} s", reasoning, dollars(_cost(trial, deployment))


def _cost(trial: Trial, deployment: Deployment) -> float | None:
    return trial.tokens.cost(deployment.price) if trial.tokens.prompt else None
