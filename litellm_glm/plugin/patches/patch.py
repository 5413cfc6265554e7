"""How we rely on LiteLLM's internals: never in silence, and never at another provider's expense.

A name that still exists proves little, because LiteLLM may have stopped calling it. So the code that needs a patch's
effect looks for that effect, and calls `missed` when it is not there.
"""

import asyncio
import inspect
import logging
import pkgutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib.metadata import version
from typing import Any

from litellm_glm.plugin import Function

_CHANGED = (ImportError, AttributeError, LookupError, TypeError)  # what a renamed or reshaped internal raises
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
PATIENCE = 5.0  # seconds for LiteLLM to reach a patch that a failure is on its way to
_log = logging.getLogger("litellm_glm")


class InternalsChanged(Exception):
    """LiteLLM lacks something that the work cannot go on without."""


class Reliance:
    """Something that we assume of LiteLLM, and what a user loses if it no longer holds."""

    def __init__(self, loss: str) -> None:
        self.loss = loss
        self.warned = False

    def missed(self) -> None:
        if not self.warned:
            self.warned = True
            _log.warning(self._message(), exc_info=_log.isEnabledFor(logging.DEBUG))

    @contextmanager
    def guard(self) -> Iterator[None]:
        """For a block that uses private names. If one is gone, the rest of the block is skipped."""
        try:
            yield
        except _CHANGED:
            self.missed()

    @contextmanager
    def required(self) -> Iterator[None]:
        """For a block that uses private names or files, and cannot be skipped."""
        try:
            yield
        except (*_CHANGED, FileNotFoundError) as error:
            raise InternalsChanged(self._message()) from error

    def _message(self) -> str:
        return f"LiteLLM {version('litellm')} has changed its internals, so {self.loss}. Upgrade litellm-glm."


def overwrite(owner: object, name: str, value: object) -> None:
    """Plain assignment would succeed on a name that LiteLLM no longer reads."""
    getattr(owner, name)
    setattr(owner, name, value)


class Call:
    """A call to a patched function. Its arguments go by name, however they were passed."""

    def __init__(self, original: Function, positions: dict[str, int], args: tuple[Any, ...], kwargs: dict[str, Any]):
        self._original, self._positions, self._args, self._kwargs = original, positions, args, kwargs

    def get(self, name: str) -> Any:
        """None for an argument that was left out."""
        return self._args[self._positions[name]] if self._is_positional(name) else self._kwargs.get(name)

    __getitem__ = get

    def proceed(self, **changes: object) -> Any:
        args, kwargs = list(self._args), dict(self._kwargs)
        for name, value in changes.items():
            if self._is_positional(name):
                args[self._positions[name]] = value
            else:
                kwargs[name] = value
        return self._original(*args, **kwargs)

    def _is_positional(self, name: str) -> bool:
        return self._positions.get(name, len(self._args)) < len(self._args)


class Patch(Reliance):
    """A wrapper around one of LiteLLM's functions. `around` gets the calls that `applies` picks; the rest go by."""

    def __init__(
        self,
        *places: str,
        needs: tuple[str, ...],
        applies: Callable[[Call], object],
        around: Callable[[Call], Any],
        loss: str,
    ) -> None:
        super().__init__(loss)
        self._places = places  # `module:attribute`, wherever a supported version of LiteLLM keeps the function
        self._needs = needs  # the parameters that it must have
        self._applies, self._around = applies, around
        self._replaced: list[tuple[object, str, object]] = []  # owner, name and what was there
        self._reached = False  # by any provider's call

    def install(self) -> None:
        if self._replaced:
            return
        for place in self._places:
            # LiteLLM may keep a module's old path as a deprecated alias of the new one.
            with suppress(*_CHANGED), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._replace(place)
        if not self._replaced:
            self.missed()

    def remove(self) -> None:
        while self._replaced:
            setattr(*self._replaced.pop())
        self._reached = False

    def expect(self) -> None:
        """Say that LiteLLM must have called the function by now."""
        if not self._reached:
            self.missed()

    def expect_soon(self) -> None:
        if not self._reached:
            asyncio.get_running_loop().call_later(PATIENCE, self.expect)

    def _replace(self, place: str) -> None:
        path, _, name = place.replace(":", ".").rpartition(".")
        owner, original = pkgutil.resolve_name(path), pkgutil.resolve_name(place)
        parameters = inspect.signature(original).parameters
        if not parameters.keys() >= set(self._needs) or (owner, name) in (each[:2] for each in self._replaced):
            return
        positions = {each.name: at for at, each in enumerate(parameters.values()) if each.kind in _POSITIONAL}

        @wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            self._reached = True
            call = Call(original, positions, args, kwargs)
            try:
                applies = self._applies(call)
            except _CHANGED:
                self.missed()
                applies = False
            return self._around(call) if applies else original(*args, **kwargs)

        stored = inspect.getattr_static(owner, name)
        setattr(owner, name, staticmethod(wrapper) if isinstance(stored, staticmethod) else wrapper)
        self._replaced.append((owner, name, stored))
