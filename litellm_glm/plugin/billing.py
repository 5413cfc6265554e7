"""Makes the cost that LiteLLM logs cover every ask, and not only the delivered one."""

from typing import Any

from litellm.cost_calculator import BaseTokenUsageProcessor
from litellm.types.utils import ModelResponse, Usage

from litellm_glm.jsontext import Json

_EXTRA_COST = "additional_response_cost"  # LiteLLM adds this to every cost that it calculates for the request


class Bill:
    def __init__(self, logging_obj: Any, model: str) -> None:
        self._logging, self._model = logging_obj, model
        self._entered = 0

    def not_entered(self, wasted: list[Json]) -> list[Json]:
        return wasted[self._entered :]

    def enter(self, wasted: list[Json]) -> None:
        """Add the asks of this list that have not been added yet."""
        for usage in self.not_entered(wasted):
            total = self._logging.response_cost_calculator(result=ModelResponse(model=self._model, usage=usage))
            if total:
                self._logging.model_call_details[_EXTRA_COST] = total
            self._entered += 1

    def enter_failure(self, wasted: list[Json]) -> None:
        """A failed request has no response to price."""
        if wasted:
            self.enter(wasted)
            usage = BaseTokenUsageProcessor.combine_usage_objects([Usage(**usage) for usage in wasted])
            cost = self._logging.model_call_details.get(_EXTRA_COST) or 0.0
            self._logging.record_partial_usage_for_failure(usage, cost)
