"""`litellm-glm demo`. The modules that import LiteLLM are loaded only once its environment has been set."""

import os
from dataclasses import asdict

from litellm_glm.cli.demo.agent import MAX_TURNS
from litellm_glm.cli.demo.script import STEPS
from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen
from litellm_glm.testing.models import MODELS
from litellm_glm.testing.offline import OFFLINE

# In its default mode LiteLLM would load a .env file, keys and all.
_QUIET_LITELLM = OFFLINE | {"LITELLM_MODE": "PRODUCTION"}


def run_simulated(screen: Screen, model: str) -> Exit:
    if model not in MODELS:
        raise Stop(f"The simulated host has no such model. It has {', '.join(MODELS)}.")
    for name in list(os.environ):
        # A proxy would draw even loopback requests off this machine.
        if name.startswith(("GLM_", "ZAI_", "OPENAI_", "LITELLM_")) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ.update(_QUIET_LITELLM, NO_PROXY="*")
    with screen.spinner("Loading LiteLLM and running the agent twice"):
        from litellm_glm.cli.demo import runs, view

        zai, glm = (runs.simulated_run(provider, model) for provider in ("zai", "glm"))
    if screen.as_json:
        steps = [{"aim": step.aim, "fault": step.fault} for step in STEPS]
        screen.json({"simulated": True, "steps": steps, "runs": [asdict(zai), asdict(glm)]})
    else:
        view.show_simulated(screen, [zai, glm])
    return Exit.OK if glm.task_done and not glm.error else Exit.FAULT


def run_live(screen: Screen, deployment: Deployment) -> Exit:
    os.environ.update(_QUIET_LITELLM)
    screen.note(f"Running up to {MAX_TURNS} small turns of {deployment.model} at {deployment.address}.")
    with screen.spinner("Running the agent"):
        from litellm_glm.cli.demo import runs, view

        run = runs.live_run(deployment)
    if run.refused and not run.turns:
        raise Stop(f"{run.error}\nlitellm-glm doctor can tell you more.", Exit.BAD_SETUP)
    if screen.as_json:
        screen.json({"simulated": False, "address": deployment.address, "runs": [asdict(run)]})
    else:
        view.show_live(screen, run, deployment.address)
    return Exit.OK if run.task_done and not run.error else Exit.FAULT
