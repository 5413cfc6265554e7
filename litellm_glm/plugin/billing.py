"""Makes the cost that LiteLLM logs cover every ask once, and not only the delivered one."""

from typing import Any

from litellm.integrations.custom_logger import CustomLogger
from litellm.types.utils import ModelResponse, Usage

from litellm_glm.reports import LOG_KEY
from litellm_glm.schema.jsontext import Json

_EXTRA_COST = "additional_response_cost"  # LiteLLM adds this to every cost that it calculates for the request
_FAILED_USAGE = "combined_usage_object"


class Bill:
    """The wasted asks of one attempt."""

    def __init__(self, logging_obj: Any, model: str) -> None:
        self._logging, self._model = logging_obj, model
        self._entered = 0
        self._cost = 0.0

    def enter(self, wasted: list[Json]) -> None:
        """Add the asks of this list that have not been added yet."""
        details = self._logging.model_call_details
        for usage in wasted[self._entered :]:
            total = self._logging.response_cost_calculator(result=ModelResponse(model=self._model, usage=usage))
            if total:
                self._cost += total - (details.get(_EXTRA_COST) or 0.0)
                details[_EXTRA_COST] = total
            self._entered += 1

    def enter_failure(self, wasted: list[Json]) -> None:
        """A failed request has no response to price."""
        self.enter(wasted)
        cost = self._logging.model_call_details.get(_EXTRA_COST) or 0.0
        if wasted or cost:
            self._logging.record_partial_usage_for_failure(Usage(**_added(wasted)), cost)
        self.hand_over()

    def enter_broken_stream(self, wasted: list[Json]) -> Json:
        """LiteLLM prices a broken stream from its chunks. This gives the usage to put there."""
        self.enter(wasted)
        if self._cost:
            self._logging.model_call_details[_EXTRA_COST] -= self._cost
        self.hand_over()
        return _added(wasted)

    def hand_over(self) -> None:
        """The Router may make another attempt."""
        callbacks = self._logging.dynamic_input_callbacks or []
        handover = next((each for each in callbacks if isinstance(each, _Handover)), None)
        if handover is None:
            handover = _Handover(self._logging)
            self._logging.dynamic_input_callbacks = [handover, *callbacks]
        handover.cost += self._cost
        handover.due = True


class _Handover(CustomLogger):
    """The proxy logs all attempts of a request on one object. This readies it for the next, whoever serves that."""

    def __init__(self, logging_obj: Any) -> None:
        super().__init__()
        self._logging = logging_obj
        self.cost = 0.0  # of all attempts so far
        self.due = False

    def log_pre_api_call(self, model: str, messages: object, kwargs: Json) -> None:
        if self.due:
            self.due = False
            kwargs.pop(LOG_KEY, None)
            kwargs.pop(_FAILED_USAGE, None)  # it would be logged in place of the next attempt's usage
            # On some paths the Router has already carried the failed attempts' cost over.
            carried = self._logging.with_failed_attempts_owed(0.0)
            kwargs[_EXTRA_COST] = max(0.0, self.cost - carried)


def _added(usages: list[Json]) -> Json:
    """LiteLLM's own adding up of usage prints pydantic's deprecation warnings into the user's program."""
    total: Json = {}
    for usage in usages:
        for name, value in usage.items():
            if isinstance(value, dict):
                total[name] = _added([total.get(name, {}), value])
            elif name.endswith("tokens") and isinstance(value, int):
                total[name] = total.get(name, 0) + value
    return total
