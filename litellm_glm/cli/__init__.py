"""The `litellm-glm` command."""

from litellm_glm.cli.commands import app

__all__ = ["app"]
