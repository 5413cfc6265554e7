"""The door into LiteLLM, and the only package that imports it."""

from collections.abc import Callable
from typing import Any

PROVIDER = "glm"
Function = Callable[..., Any]
