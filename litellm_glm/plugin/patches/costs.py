"""Has LiteLLM log an attempt's bill as its cost.

LiteLLM prices a response by its model's name. That knows nothing of the host, of wasted asks, or of what we were
holding when a client left. It asks for the cost on many paths, and all of them end in the one function patched here.
"""

import asyncio
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.utils import ModelResponse, Usage

from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.billing import Bill
from litellm_glm.plugin.patches.patch import Call, Patch, Reliance, overwrite
from litellm_glm.plugin.prices import Rates
from litellm_glm.reports import LOG_KEY
from litellm_glm.schema.jsontext import Json

FAILURES = Reliance("what a failed or abandoned request used is not billed")
BILLED_KEY = "glm_billed_tokens"  # within a logging callback's `kwargs`
_EXTRA_COST = "additional_response_cost"  # LiteLLM adds this to every cost that it calculates for the request
_FAILED_USAGE = "combined_usage_object"
_CLIENT_LEFT = 499
_GRACE = 1.0  # seconds for the proxy to log a stream whose client has left
_logging_tasks: set[asyncio.Task[None]] = set()  # the loop holds its tasks only weakly


class Account:
    """One attempt's bill, on the logging object of its request."""

    def __init__(self, logging_obj: Any, bill: Bill) -> None:
        self.bill = bill
        self._logging = logging_obj
        self._earlier_failure = logging_obj.model_call_details.get("exception")
        logging_obj.glm_bill = bill

    def cost(self) -> float:
        """With that of the request's earlier attempts, where LiteLLM does not carry it over itself."""
        return self._logging.response_cost_calculator(result=ModelResponse(usage=Usage(**self.bill.tokens))) or 0.0

    def enter_failure(self) -> None:
        """A failed request has no response to price."""
        with FAILURES.guard():
            if (cost := self.cost()) or self.bill.tokens:
                self._logging.record_partial_usage_for_failure(Usage(**self.bill.tokens), cost)
        self.hand_over()

    def hand_over(self) -> None:
        """The Router may make another attempt."""
        with FAILURES.guard():
            callbacks = self._logging.dynamic_input_callbacks or []
            handover = next((each for each in callbacks if isinstance(each, _Handover)), None)
            if handover is None:
                handover = _Handover(self._logging)
                self._logging.dynamic_input_callbacks = [handover, *callbacks]
            handover.cost += self.cost() - (self._logging.model_call_details.get(_EXTRA_COST) or 0.0)
            handover.due = self.bill

    def log_if_nobody_does(self, loop: asyncio.AbstractEventLoop, response: ModelResponse) -> None:
        """For a stream that was closed early. The proxy logs one only on some routes, and only once it has output."""

        async def log() -> None:
            await asyncio.sleep(_GRACE)
            with FAILURES.guard():
                failure = self._logging.model_call_details.get("exception")
                # A failure has been billed, unless it is the proxy's own note that the client has left.
                is_unbilled = failure is self._earlier_failure or getattr(failure, "status_code", None) == _CLIENT_LEFT
                if is_unbilled and bill_on(self._logging) is self.bill:
                    # This does nothing if the stream has been logged.
                    await self._logging.dispatch_success_handlers(response, cache_hit=False, prefer_async_handlers=True)

        def start() -> None:
            _logging_tasks.add(task := loop.create_task(log()))
            task.add_done_callback(_logging_tasks.discard)

        if not loop.is_closed():
            loop.call_soon_threadsafe(start)  # this may be the garbage collector, in any thread


class _Handover(CustomLogger):
    """The proxy logs all attempts of a request on one object. This readies it for the next, whoever serves that."""

    def __init__(self, logging_obj: Any) -> None:
        super().__init__()
        self._logging = logging_obj
        self.cost = 0.0  # of all attempts so far
        self.due: Bill | None = None  # of the attempt that has ended

    def log_pre_api_call(self, model: str, messages: object, kwargs: Any) -> None:
        ended, self.due = self.due, None
        if ended:
            if self._logging.glm_bill is ended:
                self._logging.glm_bill = None
            kwargs.pop(LOG_KEY, None)
            kwargs.pop(BILLED_KEY, None)
            kwargs.pop(_FAILED_USAGE, None)  # it would be logged in place of the next attempt's usage
            with FAILURES.guard():
                # On some paths the Router has already carried the failed attempts' cost over.
                kwargs[_EXTRA_COST] = max(0.0, self.cost - self._logging.with_failed_attempts_owed(0.0))


def bill_on(logging_obj: Any) -> Bill | None:
    """That of the attempt which is being logged, if it is ours and no cache has answered."""
    bill: Bill | None = getattr(logging_obj, "glm_bill", None)
    if bill is None:
        return None
    details = logging_obj.model_call_details
    return bill if details.get("custom_llm_provider") == PROVIDER and not details.get("cache_hit") else None


class Pricer:
    """Prices one ask by LiteLLM's own arithmetic, which applies the operator's discounts and margins."""

    def __init__(self, call: Call) -> None:
        from litellm.litellm_core_utils.litellm_logging import use_custom_pricing_for_model

        self._call, self._logging = call, call["self"]
        params = self._logging.litellm_params
        self.deployment_has_price = use_custom_pricing_for_model(params) or bool(params.get("base_model"))
        self.extra: float = self._logging.model_call_details.get(_EXTRA_COST) or 0.0

    def as_configured(self, response: ModelResponse) -> Json | None:
        overwrite(self._logging, "cost_breakdown", None)
        cost = self._call.proceed(result=response)
        return None if cost is None else self._itemised(cost - self.extra)

    def at_rates(self, response: ModelResponse, rates: Rates) -> Json:
        overwrite(self._logging, "cost_breakdown", None)
        options: Json = {"custom_cost_per_token": rates, "litellm_logging_obj": self._logging}
        return self._itemised(litellm.completion_cost(response, custom_llm_provider=PROVIDER, **options))

    def _itemised(self, cost: float) -> Json:
        return {**(self._logging.cost_breakdown or {}), "total_cost": cost}


def _is_for_our_bill(call: Call) -> bool:
    if bill_on(call["self"]) is None or call["cache_hit"]:
        return False
    result = call["result"]
    is_open_stream = hasattr(result, "__anext__") or hasattr(result, "__next__")
    is_priced = (getattr(result, "_hidden_params", None) or {}).get("response_cost") is not None
    return not is_open_stream and (not is_priced or bool(call["ignore_stamped_cost"]))


def _cost_of_bill(call: Call) -> Any:
    with CALCULATOR.guard():
        pricer, bill = Pricer(call), call["self"].glm_bill
        call["self"].model_call_details[BILLED_KEY] = bill.tokens
        breakdown = bill.breakdown(pricer)
        if pricer.extra:
            breakdown = breakdown or {"total_cost": 0.0}
            breakdown["total_cost"] += pricer.extra
            breakdown["additional_costs"] = breakdown.get("additional_costs", {}) | {
                "earlier_attempts_cost": pricer.extra
            }
        overwrite(call["self"], "cost_breakdown", breakdown)
        if breakdown and not breakdown["total_cost"]:  # LiteLLM would warn that it has failed to apply Z.ai's price
            overwrite(call["self"], "zero_cost_warned", True)
        return breakdown and breakdown["total_cost"]
    return call.proceed()


CALCULATOR = Patch(
    "litellm.litellm_core_utils.litellm_logging:Logging.response_cost_calculator",
    needs=("self", "result", "cache_hit"),
    applies=_is_for_our_bill,
    around=_cost_of_bill,
    loss="every host is billed at Z.ai's price, and wasted asks not at all",
)
