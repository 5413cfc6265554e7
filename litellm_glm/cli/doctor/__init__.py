"""`litellm-glm doctor`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.doctor import view
from litellm_glm.cli.doctor.examination import estimate, examine
from litellm_glm.cli.doctor.line import Line
from litellm_glm.cli.doctor.sides import Sides, Trial
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen, count
from litellm_glm.schema.jsontext import Json


def run(screen: Screen, deployment: Deployment, *, timeout: float, save: Path | None, dry_run: bool) -> Exit:
    expected = estimate()
    view.announce(screen, deployment, expected)
    if dry_run:
        screen.note("Nothing was sent.")
        if screen.as_json:
            screen.json(view.setup_as_json(deployment, expected))
        return Exit.OK
    if save:
        _prepare(save)  # before any money is spent

    with Line(deployment.endpoint, timeout, screen) as line:
        if deployment.is_unknown and (host := line.recognise(deployment.model)):
            screen.note(f"The server says that it is {host.name}.\n")
            deployment = replace(deployment, endpoint=replace(deployment.endpoint, host=host))
        visit = _Visit(screen, deployment, Sides(deployment, line), expected.requests, save)
        findings = examine(deployment, visit.ask)
    saved = f" Saved {count(len(visit.saved), 'fixture')} in {save}." if save else ""
    screen.note(f"Sent {count(line.request_count, 'request')}.{saved}\n")

    if screen.as_json:
        facts = {"requests": line.request_count, "saved": list(map(str, visit.saved))}
        screen.json(view.setup_as_json(deployment, expected) | facts | view.findings_as_json(deployment, findings))
    elif findings.problem:
        view.show_problem(screen, findings.problem)
    else:
        view.show_findings(screen, deployment, findings)
    return Exit.BAD_SETUP if findings.problem else Exit.FAULT if findings.failed else Exit.OK


class _Visit:
    """Shows progress, and saves each exchange as it ends, so that Ctrl-C loses none that was paid for."""

    def __init__(self, screen: Screen, deployment: Deployment, sides: Sides, total: int, folder: Path | None) -> None:
        self.saved: list[Path] = []
        self._screen, self._deployment, self._sides = screen, deployment, sides
        self._total, self._folder, self._number = total, folder, 0

    def ask(self, name: str, side: str, fields: Json) -> Trial:
        self._number += 1
        label = f"{name.replace('_', ' ')}, {side}"
        with self._screen.progress(f"[{self._number}/{self._total}] {label}"):
            trial = self._sides.ask(side, fields)
        if self._folder and trial.fixture:
            origin = f"Saved by litellm-glm doctor from {self._deployment.address} on {date.today()}."
            fixture = trial.fixture.model_copy(update={"about": f"The doctor's request: {label}.", "origin": origin})
            self.saved.append(self._folder / f"{name}.{side}.json")
            with _writing(self._folder):
                self.saved[-1].write_text(self._screen.redacted(fixture.as_text()), encoding="utf-8")
        return trial


def _prepare(folder: Path) -> None:
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    if any(folder.glob("setup.*.json")):
        raise Stop(f"{folder} holds the fixtures of an earlier run. Give --save another folder.")


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Stop(f"Cannot write to {folder}: {error.strerror}.") from None
