"""`litellm-glm run -- PROGRAM`, for a Python program that calls LiteLLM itself."""

import os
import signal
import site
from pathlib import Path
from typing import NoReturn

from litellm_glm.cli.deployment import key_named_by
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.settings import read_settings

_HOOK = Path(__file__).with_name("hook")


def become(command: list[str], host: str | None, api_base: str | None, key_env: str | None) -> NoReturn:
    """The program takes this process's place. No key is demanded, since it may pass its own."""
    read_settings({"host": host} if host else {}, os.environ.get)
    given = {"GLM_HOST": host, "GLM_API_BASE": api_base, "GLM_API_KEY": key_named_by(key_env)}
    variables = os.environ | {name: value for name, value in given.items() if value}
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_HOOK), os.environ.get("PYTHONPATH")]))
    variables["LITELLM_GLM_PATH"] = os.pathsep.join([str(_HOOK.parents[3]), *site.getsitepackages()])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)  # Python ignores them, and the program would inherit that
    try:
        os.execvpe(command[0], command, variables)
    except OSError as error:
        hint = " For a script, put python before it." if command[0].endswith(".py") else ""
        raise Stop(f"Cannot start {command[0]}: {error.strerror}.{hint}", Exit.BAD_SETUP) from None
