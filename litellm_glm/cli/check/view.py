"""What `check` finds, and how it is shown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from litellm_glm.cli.screen import BAD, GOOD, WEAK, Screen, count


@dataclass(frozen=True)
class Finding:
    place: str
    message: str
    level: Literal["problem", "note"] = "problem"


@dataclass(frozen=True)
class Result:
    guarantee: str
    failure: str | None


def show_findings(screen: Screen, path: Path, findings: list[Finding]) -> None:
    problems = sum(finding.level == "problem" for finding in findings)
    screen.say(f"{path}: {count(problems, 'problem') if problems else 'no problems'}.", BAD if problems else GOOD)
    for finding in findings:
        screen.say()
        screen.say(f"{finding.level.title()} in {finding.place}", BAD if finding.level == "problem" else WEAK)
        screen.verbatim(f"  {finding.message}")
    screen.say()


def show_results(screen: Screen, version: str, results: list[Result]) -> None:
    rows = [(each.guarantee, (f"fail: {each.failure}", BAD) if each.failure else ("ok", GOOD)) for each in results]
    screen.table([f"On LiteLLM {version}, with a simulated host", "Verdict"], rows)
    if any(result.failure for result in results):
        screen.say()
        screen.say("Upgrade litellm-glm, or go back to a LiteLLM on which this check passes.", BAD)
