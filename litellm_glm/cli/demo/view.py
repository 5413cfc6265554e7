"""The runs of the demo, side by side."""

import json
from collections.abc import Sequence

from litellm_glm.catalog.deltas import Delta
from litellm_glm.cli.demo.agent import ERROR
from litellm_glm.cli.demo.runs import Run, SeenCall, SeenTurn
from litellm_glm.cli.demo.script import STEPS
from litellm_glm.cli.demo.workspace import TASK
from litellm_glm.cli.screen import BAD, GOOD, WEAK, Cell, Screen
from litellm_glm.cli.tokens import dollars
from litellm_glm.testing import FAULT_SUMMARIES

_LONGEST_TEXT = 200
_ONE_LINE = 29  # of a column, when there are two
_DONE = {"repair": "repaired", "ask again": "asked again", "deliver": "delivered"}


def show_simulated(screen: Screen, runs: Sequence[Run]) -> None:
    screen.say("One agent loop, run twice against a SIMULATED GLM host on this machine. No key, no network.", "bold")
    screen.say("Both runs meet the same faults, written after public reports. A real host makes them less often.")
    screen.say(f"Task: {TASK}\n")
    steps = [
        [[_step_title(index), *(_step_cell(run, index, _ONE_LINE) for run in runs)]]  # a section of one row
        for index in range(len(STEPS))
    ]
    heads = ["Step and host's fault", *(run.model for run in runs)]
    screen.table(heads, *steps, _totals(runs), ratios=(26, 36, 38), ruled=True)
    screen.say("\nTokens are the simulated host's count over all requests. Cost is LiteLLM's, at Z.ai's prices.")
    for run in runs:
        if run.error:
            screen.say(f"{run.model} ended with {run.error}", BAD)
        elif not run.task_done:
            screen.say(f"{run.model} raised no error: its agent stopped with the task not done.")


def show_live(screen: Screen, run: Run, address: str) -> None:
    screen.say(f"One agent loop, run through glm/ against {address}. No faults are injected.", "bold")
    screen.say(f"Task: {TASK}\n")
    turns = [[[f"Turn {turn.step + 1}", _step_cell(run, turn.step)]] for turn in run.turns]
    screen.table(["", run.model], *turns, _totals([run]), ratios=(28, 72), ruled=True)
    screen.say("\nTokens are those of the delivered turns. Cost is LiteLLM's, at Z.ai's prices, with second asks.")
    if run.error:
        screen.say(f"The run ended with {run.error}", BAD)


def _step_title(index: int) -> str:
    step = STEPS[index]
    return f"{index + 1}. {step.aim}" + (f"\n{FAULT_SUMMARIES[step.fault]}" if step.fault else "")


def _step_cell(run: Run, step: int, longest: int = _LONGEST_TEXT) -> Cell:
    turns = [turn for turn in run.turns if turn.step == step]
    if not turns:
        return "not reached", "dim"
    lines = [line for turn in turns for line in _turn_lines(turn, run, longest)]
    if not turns[-1].calls and not run.task_done:
        return "\n".join(lines), BAD
    return "\n".join(lines), WEAK if any(_failed(call) for turn in turns for call in turn.calls) else ""


def _turn_lines(turn: SeenTurn, run: Run, longest: int) -> list[str]:
    lines = [f"[{_DONE[Delta(kind).action]}: {kind}]" for kind in turn.deltas]
    for call in turn.calls:
        lines.append(f"{call.name}({_shortened(_arguments(call), _LONGEST_TEXT)})")
        if _failed(call):
            lines.append(f"  {_shortened(call.result, _LONGEST_TEXT)}")
    if turn.cut:
        lines.append("cut at the token limit; retried")
    elif not turn.calls and run.task_done:
        lines.append(f'"{_shortened(turn.text or "", _LONGEST_TEXT)}"')
    elif not turn.calls:
        lines += ["no call, so this is the answer:", f'"{_shortened(turn.text or "", longest)}"']
    return lines


def _failed(call: SeenCall) -> bool:
    return call.result.startswith(ERROR)


def _arguments(call: SeenCall) -> str:
    try:
        return ", ".join(json.dumps(value, ensure_ascii=False) for value in json.loads(call.arguments).values())
    except ValueError, TypeError, AttributeError:
        return str(call.arguments)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def _totals(runs: Sequence[Run]) -> list[list[Cell]]:
    return [
        ["Task done", *(("yes", GOOD) if run.task_done else ("NO: the check still fails", BAD) for run in runs)],
        ["Failed tool calls", *(str(sum(_failed(c) for turn in run.turns for c in turn.calls)) for run in runs)],
        ["Requests to the host", *(str(run.requests) for run in runs)],
        ["Tokens in (cached)", *(f"{run.tokens.prompt:,} ({run.tokens.cached:,})" for run in runs)],
        ["Tokens out (reasoning)", *(f"{run.tokens.completion:,} ({run.tokens.reasoning:,})" for run in runs)],
        ["Cost", *(dollars(run.cost) for run in runs)],
    ]
