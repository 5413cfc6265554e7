"""What one attempt cost: every ask once, delivered or not, as far as the host has written it."""

from typing import Protocol

from litellm.types.utils import ModelResponse, Usage

from litellm_glm.core.ask import Ask
from litellm_glm.core.exchange import Exchange
from litellm_glm.plugin import PROVIDER, models, prices
from litellm_glm.schema.jsontext import Json

_STATED_BY_A_GATEWAY = "x-litellm-response-cost"


class Pricer(Protocol):
    """Turns one ask's usage into a breakdown of its cost."""

    deployment_has_price: bool

    def as_configured(self, response: ModelResponse) -> Json | None: ...

    def at_rates(self, response: ModelResponse, rates: prices.Rates) -> Json: ...


class Bill:
    def __init__(self, exchange: Exchange, model: str) -> None:
        self._exchange, self._model = exchange, model
        self._settled: dict[Ask, Json | None] = {}  # the breakdown of each ask that has ended

    @property
    def tokens(self) -> Json:
        """Of all asks. Empty if the host has written nothing."""
        return _added([usage.tokens for ask in self._exchange.asks if (usage := ask.usage)])

    @property
    def wasted_cost(self) -> float:
        """Of the asks that have failed, as far as `breakdown` has priced them."""
        return float(sum(part["total_cost"] for ask, part in self._settled.items() if part and ask.error))

    def breakdown(self, pricer: Pricer) -> Json | None:
        """In LiteLLM's layout: the last ask item by item, the earlier ones as one sum. None without a price."""
        exchange, parts = self._exchange, []
        for ask in exchange.asks:
            part = self._settled[ask] if ask in self._settled else self._breakdown_of(ask, pricer)
            if ask.error or exchange.completion:
                self._settled[ask] = part
            parts += [part] if part else []
        if len(parts) < 2:
            return dict(parts[0]) if parts else None
        last, wasted = parts[-1], sum(part["total_cost"] for part in parts[:-1])
        return last | {"total_cost": last["total_cost"] + wasted, "additional_costs": {"wasted_asks_cost": wasted}}

    def _breakdown_of(self, ask: Ask, pricer: Pricer) -> Json | None:
        """The user's own price comes first, then what the host says it charged, and then the lists."""
        if (usage := ask.usage) is None:
            return None
        answered_by = ask.reading.head.get("model") or self._model
        names = dict.fromkeys([answered_by, self._model])
        own_name = next(filter(models.has_users_price, names), None)
        response = ModelResponse(model=f"{PROVIDER}/{own_name or self._model}", usage=Usage(**usage.tokens))
        charge = _amount(ask.headers.get(_STATED_BY_A_GATEWAY)) if usage.charge is None else usage.charge
        if own_name or pricer.deployment_has_price:
            breakdown = pricer.as_configured(response)
        elif charge is not None:
            return {"total_cost": charge}
        elif rates := prices.rates_on(self._exchange.host, names):
            breakdown = pricer.at_rates(response, rates)
        else:
            return None
        if breakdown and self._exchange.host.vendor and ask.reading.extras.get("web_search"):
            breakdown |= {"tool_usage_cost": prices.SEARCH, "total_cost": breakdown["total_cost"] + prices.SEARCH}
        return breakdown


def _amount(text: str | None) -> float | None:
    try:
        amount = float(text or "")
    except ValueError:
        return None
    return amount if 0 <= amount < 1e9 else None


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
