"""Who a request is lowered for, and the record of what lowering did to it."""

from dataclasses import dataclass, field

from litellm_glm.errors import UnsupportedRequest
from litellm_glm.hosts import Host
from litellm_glm.models import Model


@dataclass
class Target:
    name: str  # the model, as the host calls it
    model: Model
    host: Host
    drop_params: bool = False
    changes: dict[str, None] = field(default_factory=dict)  # an ordered set

    def note(self, change: str) -> None:
        self.changes[change] = None

    def cannot(self, what: str, why: str) -> None:
        """Refuse what cannot be honoured, unless the caller would rather have it dropped."""
        if not self.drop_params:
            raise UnsupportedRequest(f"{what} cannot be honoured: {why}. Remove it, or set drop_params.")
        self.note(f"{what}: dropped")
