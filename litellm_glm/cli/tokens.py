"""Token counts, and what they cost."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

from litellm_glm.catalog.models import Price
from litellm_glm.schema.jsontext import Json


@dataclass(frozen=True)
class Tokens:
    prompt: int = 0
    completion: int = 0
    cached: int = 0  # part of `prompt`
    reasoning: int = 0  # part of `completion`

    @classmethod
    def from_usage(cls, usage: Json) -> Tokens:
        return cls(
            usage.get("prompt_tokens") or 0,
            usage.get("completion_tokens") or 0,
            (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
        )

    @classmethod
    def total(cls, parts: Iterable[Tokens]) -> Tokens:
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))

    def cost(self, price: Price | None) -> float | None:
        if price is None:
            return None
        fresh = self.prompt - self.cached
        return (fresh * price.input + self.cached * price.cached + self.completion * price.output) / 1e6


def dollars(cost: float | None, places: int = 5) -> str:
    return "no price known" if cost is None else f"${cost:.{places}f}"
