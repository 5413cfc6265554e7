"""Registers `glm/*` when the program has imported LiteLLM, and costs nothing if it never does.

Every Python under `litellm-glm run --` loads this at its start, whatever its version and its environment.
"""

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

OLDEST_PYTHON = (3, 14)
OLDEST_LITELLM = (1, 108, 22)
UNSUPPORTED_LITELLM = "1.109."


class _Watcher:
    """An import hook. LiteLLM and the plugin import each other's parts, so it acts when the outermost import ends."""

    def __init__(self) -> None:
        self._depth = 0

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "litellm" and not name.startswith("litellm_glm.plugin"):
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._load(load, module)
        return spec

    def _load(self, load: Any, module: Any) -> None:
        self._depth += 1
        try:
            with _collector_paused():
                load(module)
        finally:
            self._depth -= 1
        if not self._depth and "litellm" in sys.modules and self in sys.meta_path:
            sys.meta_path.remove(self)
            _register()


@contextmanager
def _collector_paused() -> "Iterator[None]":
    """Collecting while LiteLLM loads frees next to nothing, and takes longer than all that we add to the start."""
    if not gc.isenabled() or gc.get_freeze_count():  # the program manages it
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # together they make the new objects old, so that the next collection passes them over
        gc.enable()


def _register() -> None:
    """A failure is told, not raised: this may be a child process that has no use for GLM."""
    # The program's environment may lack this package and what it needs. Its own packages come first.
    lent = [entry for entry in os.environ.get("LITELLM_GLM_PATH", "").split(os.pathsep) if entry not in sys.path]
    try:
        _require("Python", sys.version.split()[0], OLDEST_PYTHON)
        release = import_module("importlib.metadata").version("litellm")
        _require("LiteLLM", release, OLDEST_LITELLM)
        if release.startswith(UNSUPPORTED_LITELLM):
            raise ImportError(f"it has LiteLLM {release}, which is not supported, and needs a later one")
        sys.path += lent
        import_module("litellm_glm").register()
    except Exception as error:
        print(f"litellm-glm: this program cannot use glm/: {error}.", file=sys.stderr)
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in lent]


def _require(what: str, version: str, oldest: "tuple[int, ...]") -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < oldest:
        raise ImportError(f"it has {what} {version}, and needs {'.'.join(map(str, oldest))} or later")


def _load_the_shadowed_one() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        module = sys.modules[__name__] = import_module("importlib.util").module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Watcher())
_load_the_shadowed_one()
