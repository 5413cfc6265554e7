"""Who a request is lowered for, and the record of what lowering did to it."""

from dataclasses import dataclass, field

from litellm_glm.errors import UnsupportedRequest
from litellm_glm.hosts import Host
from litellm_glm.models import Model, model_for


@dataclass
class Target:
    name: str  # the model, as the host calls it
    model: Model
    host: Host
    drop_params: bool = False
    changes: dict[str, None] = field(default_factory=dict)  # an ordered set

    @property
    def json_mode(self) -> bool:
        """Whether `json_object` is safe on the model that will really answer."""
        served_by = self.host.reroutes.get(self.name.lower())
        return (model_for(served_by) if served_by else self.model).json_mode

    def note(self, change: str) -> None:
        self.changes[change] = None

    def cannot(self, what: str, why: str) -> None:
        """Refuse what cannot be honoured, unless the caller would rather have it dropped."""
        if not self.drop_params:
            raise UnsupportedRequest(f"{what} cannot be honoured: {why}. Remove it, or set drop_params.")
        self.note(f"{what}: dropped")
