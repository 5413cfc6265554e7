"""`audit` on a folder of fixtures: one table of deltas by model and host."""

from collections import Counter
from pathlib import Path

from litellm_glm.cli.audit.layouts import read_reply
from litellm_glm.cli.audit.source import Source
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import BAD, Screen, count
from litellm_glm.errors import GLMError
from litellm_glm.fixtures import Fixture


def run(screen: Screen, folder: str, *, strict: bool) -> Exit:
    paths = sorted(Path(folder).glob("*.json", case_sensitive=False))
    if not paths:
        raise Stop(f"{folder}: it has no .json files.")
    met: Counter[tuple[str, str, str]] = Counter()
    failed: Counter[tuple[str, str, str]] = Counter()
    unread = []
    for path in paths:
        try:
            fixture = _fixture_in(path)
            outcome = fixture.play()
        except (Stop, GLMError) as error:
            unread.append(str(error) if isinstance(error, Stop) else f"{path}: {error}")
            continue
        where = str(fixture.request.get("model", "")), str(fixture.settings.get("host") or "zai")
        # A refusal is no delta, so it goes under its error's name.
        kinds = outcome.report.deltas or ([type(outcome.error).__name__] if outcome.error else [])
        met.update((*where, kind) for kind in kinds)
        failed.update((*where, kind) for kind in kinds if outcome.error)

    played = len(paths) - len(unread)
    rows = sorted(((*key, total, failed[key]) for key, total in met.items()), key=lambda row: (row[:2], -row[3]))
    if screen.as_json:
        names = ("model", "host", "delta", "exchanges", "failed")
        screen.json({"played": played, "rows": [dict(zip(names, row, strict=True)) for row in rows], "unread": unread})
    else:
        screen.say(f"{folder}: {count(played, 'exchange')}.\n", "bold")
        screen.table(["Model", "Host", "Delta", "Exchanges", "Failed"], [tuple(map(str, row)) for row in rows])
        for problem in unread:
            screen.say(f"Not played: {problem}", BAD)
    return Exit.BAD_INPUT if unread else Exit.FAULT if failed or (strict and met) else Exit.OK


def _fixture_in(path: Path) -> Fixture:
    reply = read_reply(Source.read(str(path))).reply
    if not isinstance(reply, Fixture):
        raise Stop(f"{path}: it is a reply and not a fixture. Audit it by itself.")
    return reply
