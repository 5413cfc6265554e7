"""Writes the manual's tables of hosts and models from their rows: python scripts/write_catalog_tables.py"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from litellm_glm.catalog.hosts import HOSTS, Host, host_at
from litellm_glm.catalog.models import MODELS
from litellm_glm.core.journal import Journal
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.thinking import Wish, lower_thinking
from litellm_glm.schema.jsontext import Json

PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("hosts.md", "models.md")]
_MARKED_TABLE = re.compile(r"(<!-- (\w+): written by scripts/write_catalog_tables.py -->\n\n)(?:\|.*\n)*")

Rows = Iterator[list[str]]


def _listed(items: Iterable[str], otherwise: str = "none") -> str:
    return ", ".join(f"`{item}`" for item in items) or otherwise


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def addresses() -> Rows:
    yield ["Host", "Default address", "Needs a key", "Inferred from", "In LiteLLM's price list as"]
    for name, host in HOSTS.items():
        by_address = ["its address"] if host.address and host_at(host.address).name == name else []
        inferred = ", ".join([*by_address, *(f"`{domain}`" for domain in host.domains)])
        address, listed = (_listed(filter(None, [value])) for value in (host.address, host.listed_as))
        yield [f"`{name}`", address, _yes(host.needs_key), inferred or "nothing", listed]


def fields() -> Rows:
    yield [
        "Host",
        "Optional fields",
        "Unknown fields",
        "Native `tool_choice`",
        "`json_schema` and `strict`",
        "Past reasoning",
    ]
    cells = {
        name: (
            _listed(sorted(host.fields)),
            "passed" if host.open_ended else "dropped",
            ", ".join(sorted(host.tool_choices)) or "never",
            _yes(host.json_schema),
            _listed(host.reasoning_fields),
        )
        for name, host in HOSTS.items()
    }
    yield from _grouped(cells)


def switches() -> Rows:
    yield ["Host", '`reasoning_effort="none"`', '`reasoning_effort="max"`', "`thinking.clear_thinking=False`"]
    wishes = (Wish(on=False), Wish(effort="max"), Wish(clear=False, by_thinking=True))
    yield from _grouped({name: tuple(_sent(wish, host) for wish in wishes) for name, host in HOSTS.items()})


def models() -> Rows:
    yield [
        "Model",
        "Context",
        "Max output",
        "Input / cached / output",
        "Thinking",
        "Efforts",
        "Vision",
        "`tool_stream`",
        "JSON mode",
    ]
    for name, model in MODELS.items():
        price = " / ".join(f"{part:g}" for part in vars(model.price).values()) if model.price else "unknown"
        thinking = [model.thinking, ", ".join(model.efforts) or "none"]
        flags = map(_yes, (model.vision, model.tool_stream, model.json_mode))
        yield [f"`{name}`", f"{model.context:,}", f"{model.max_output:,}", price, *thinking, *flags]


def _grouped(cells: dict[str, tuple[str, ...]]) -> Rows:
    """One row for all hosts that are alike."""
    for alike in dict.fromkeys(cells.values()):
        yield [_listed(name for name in cells if cells[name] == alike), *alike]


def _sent(wish: Wish, host: Host) -> str:
    target = Target("glm-5.2", MODELS["glm-5.2"], host, Journal(float), drop_params=False)
    return _listed(_paths(lower_thinking(wish, target)), "dropped")


def _paths(sent: Json, prefix: str = "") -> Iterator[str]:
    for name, value in sent.items():
        yield from _paths(value, f"{name}.") if isinstance(value, dict) else [f"{prefix}{name}: {str(value).lower()}"]


_TABLES = {table.__name__: table for table in (addresses, fields, switches, models)}


def _table(marked: re.Match[str]) -> str:
    head, *rows = _TABLES[marked[2]]()
    lines = [f"| {' | '.join(row)} |\n" for row in (head, *rows)]
    return "".join([marked[1], lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def refreshed(page: Path) -> str:
    return _MARKED_TABLE.sub(_table, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), encoding="utf-8")
