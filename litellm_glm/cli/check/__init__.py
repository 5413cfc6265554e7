"""`litellm-glm check`. The modules that import LiteLLM are loaded only once its environment has been set."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from litellm_glm.cli.check import view
from litellm_glm.cli.environment import quiet, sealed
from litellm_glm.cli.exits import Exit
from litellm_glm.cli.screen import Screen
from litellm_glm.plugin.patches.patch import Reliance


def run(screen: Screen, path: Path | None, workers: int) -> Exit:
    with screen.spinner("Loading LiteLLM and trying it on the simulated host"), _patch_warnings() as missed:
        findings = _examine(screen, path, workers) if path else []
        results = [*_prove(), view.Result("No patch warns that it had no effect", " ".join(missed) or None)]
    if screen.as_json:
        shown = {"findings": list(map(asdict, findings)), "guarantees": list(map(asdict, results))}
        screen.json({"litellm": version("litellm"), **shown})
    else:
        if path:
            view.show_findings(screen, path, findings)
        view.show_results(screen, version("litellm"), results)
    failed = any(finding.level == "problem" for finding in findings) or any(result.failure for result in results)
    return Exit.FAULT if failed else Exit.OK


def _examine(screen: Screen, path: Path, workers: int) -> list[view.Finding]:
    with quiet():
        from litellm_glm.cli.check import config, rules  # LiteLLM loads any .env file now, as it does in the proxy

        configuration = config.read(path)
        for secret in configuration.secrets:
            screen.keep_secret(secret)
        os.environ.update(configuration.variables)
        return rules.examine(configuration, workers)


def _prove() -> list[view.Result]:
    with sealed():
        from litellm_glm.cli.check import proof

        return proof.prove()


@contextmanager
def _patch_warnings() -> Iterator[list[str]]:
    """Collects them. Nothing of our log is printed: the rest repeats the findings, or is about injected faults."""
    missed: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.funcName == Reliance.missed.__name__:
            missed.append(record.getMessage())
        return False

    log = logging.getLogger("litellm_glm")
    log.addFilter(collect)
    try:
        yield missed
    finally:
        log.removeFilter(collect)
