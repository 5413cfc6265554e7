"""`litellm-glm demo`. The modules that import LiteLLM are loaded only once its environment has been set."""

from dataclasses import asdict

from litellm_glm.cli.demo.agent import MAX_TURNS
from litellm_glm.cli.demo.script import STEPS
from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.environment import NO_ENV_FILE, quiet, sealed
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen
from litellm_glm.testing.models import MODELS


def run_simulated(screen: Screen, model: str) -> Exit:
    if model not in MODELS:
        raise Stop(f"The simulated host has no such model. It has {', '.join(MODELS)}.")
    with screen.spinner("Loading LiteLLM and running the agent twice"), sealed():
        from litellm_glm.cli.demo import runs, view

        zai, glm = (runs.simulated_run(provider, model) for provider in ("zai", "glm"))
    if screen.as_json:
        steps = [{"aim": step.aim, "fault": step.fault} for step in STEPS]
        screen.json({"simulated": True, "steps": steps, "runs": [asdict(zai), asdict(glm)]})
    else:
        view.show_simulated(screen, [zai, glm])
    return Exit.OK if glm.succeeded else Exit.FAULT


def run_live(screen: Screen, deployment: Deployment) -> Exit:
    screen.note(f"Running up to {MAX_TURNS} small turns of {deployment.model} at {deployment.address}.")
    with screen.spinner("Running the agent"), quiet(**NO_ENV_FILE):
        from litellm_glm.cli.demo import runs, view

        run = runs.live_run(deployment)
    if run.refused and not run.turns:
        raise Stop(f"{run.error}\nlitellm-glm doctor can tell you more.", Exit.BAD_SETUP)
    if screen.as_json:
        screen.json({"simulated": False, "address": deployment.address, "runs": [asdict(run)]})
    else:
        view.show_live(screen, run, deployment.address)
    return Exit.OK if run.succeeded else Exit.FAULT
