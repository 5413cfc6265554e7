"""Who a request is lowered for."""

from dataclasses import dataclass, field

from litellm_glm.catalog.hosts import Host
from litellm_glm.catalog.models import Model, model_for
from litellm_glm.core.journal import Journal
from litellm_glm.errors import UnsupportedRequest
from litellm_glm.schema.budget import Budget


@dataclass(frozen=True)
class Target:
    name: str  # the model, as the host calls it
    model: Model
    host: Host
    journal: Journal
    drop_params: bool
    stop_loops: bool = True
    budget: Budget = field(default_factory=lambda: Budget(0.02))  # for looking at the patterns of its schemas

    @property
    def json_mode(self) -> bool:
        """Whether `json_object` is safe on the model that will really answer."""
        served_by = self.host.reroutes.get(self.name.lower())
        return (model_for(served_by) if served_by else self.model).json_mode

    def cannot(self, what: str, why: str) -> None:
        """Refuse what cannot be honoured, unless the caller would rather have it dropped."""
        if not self.drop_params:
            raise UnsupportedRequest(f"{what} cannot be honoured: {why}. Remove it, or set drop_params.")
        self.journal.changed(f"{what}: dropped")
