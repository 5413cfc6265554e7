"""What a token costs on each host. Prices are looked up for every request, so a reloaded list takes effect."""

import logging
from collections.abc import Iterable
from functools import lru_cache

import litellm

from litellm_glm.catalog.hosts import Host
from litellm_glm.catalog.models import MODELS, model_for
from litellm_glm.errors import quoted
from litellm_glm.schema.jsontext import Json

Rates = dict[str, float]  # dollars a token, under LiteLLM's names
INPUT, CACHED, OUTPUT = "input_cost_per_token", "cache_read_input_token_cost", "output_cost_per_token"
SEARCH = 0.01  # dollars for one use of Z.ai's web search
_ADVICE = "Set input_cost_per_token and output_cost_per_token on its deployment."
_log = logging.getLogger("litellm_glm")


def rates_on(host: Host, names: Iterable[str]) -> Rates | None:
    """For a model that goes by these names. The first of:

    - LiteLLM's price for this host and model;
    - nothing, on a server that you run yourself;
    - Z.ai's list price, which on any other host is an estimate.
    """
    names = list(names)
    if host.listed_as != "zai":
        if rates := next(filter(None, (_rates_in(row_on(host, name)) for name in names)), None):
            return rates
        if host.own_hardware:
            return _rates(0, 0, 0)
    rates = next(filter(None, map(list_price, names)), None)
    if rates is None:
        _warn_once(f"No price is known for {quoted(f'glm/{names[-1]}')}, so its cost is not tracked.")
    elif host.name != "zai":
        _warn_once(f"The cost of {quoted(f'glm/{names[-1]}')} on {host.name} is an estimate, from Z.ai's list price.")
    return rates


def row_on(host: Host, name: str) -> Json:
    """What LiteLLM's price list says of this model on this host."""
    if not host.listed_as:
        return {}
    bare: Json = litellm.model_cost.get(name, {})  # as Bedrock's are listed
    is_hosts = str(bare.get("litellm_provider")).startswith(host.listed_as)
    return bare if is_hosts else litellm.model_cost.get(f"{host.listed_as}/{name}", {})


def list_price(name: str) -> Rates | None:
    """Z.ai's, from LiteLLM's list or else from ours."""
    price = model_for(name).price
    ours = _rates(price.input / 1e6, price.cached / 1e6, price.output / 1e6) if price else None
    row = litellm.model_cost.get(f"zai/{_name_at_zai(name)}", {})
    listed = _rates_in(row)
    # LiteLLM's older rows lack the cached price. Ours holds for as long as the two lists agree on the rest.
    if listed and ours and row.get(CACHED) is None and abs(listed[INPUT] - ours[INPUT]) < 1e-15:
        return listed | {CACHED: ours[CACHED]}
    return listed or ours


@lru_cache(maxsize=256)
def _name_at_zai(name: str) -> str:
    model = model_for(name)
    return next((known for known, each in MODELS.items() if each is model), name.rpartition("/")[2].lower())


def _rates_in(row: Json) -> Rates | None:
    if row.get(INPUT) is None or row.get(OUTPUT) is None:
        return None
    return _rates(row[INPUT], row[INPUT] if row.get(CACHED) is None else row[CACHED], row[OUTPUT])


def _rates(fresh: float, cached: float, output: float) -> Rates:
    # Filling the cache costs the same as any input. LiteLLM warns if that is left unsaid.
    return {INPUT: fresh, CACHED: cached, OUTPUT: output, "cache_creation_input_token_cost": fresh}


@lru_cache(maxsize=1024)
def _warn_once(problem: str) -> None:
    _log.warning("%s %s", problem, _ADVICE)
