"""Writes the manual's tables of hosts and models from their rows: python scripts/write_catalog_tables.py"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from litellm_glm.catalog.hosts import HOSTS, Host
from litellm_glm.catalog.models import MODELS
from litellm_glm.core.journal import Journal
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.thinking import Wish, lower_thinking
from litellm_glm.schema.jsontext import Json

PAGE = Path(__file__).parents[1] / "docs" / "hosts.md"
_MARKED_TABLE = re.compile(r"(<!-- (\w+): written by scripts/write_catalog_tables.py -->\n\n)(?:\|.*\n)*")

Rows = Iterator[list[str]]


def _listed(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def addresses() -> Rows:
    yield ["Host", "Default address"]
    for name, host in HOSTS.items():
        if host.address:
            yield [f"`{name}`", f"`{host.address}`"]


def fields() -> Rows:
    yield ["Host", "Optional fields", "Unknown fields"]
    yield from _grouped(
        {name: (_listed(sorted(host.fields)), "sent" if host.open_ended else "dropped") for name, host in HOSTS.items()}
    )


def switches() -> Rows:
    yield ["Host", "To turn thinking off"]
    yield from _grouped({name: (_sent(Wish(on=False), host),) for name, host in HOSTS.items()})


def models() -> Rows:
    yield ["Model", "Context", "Max output", "Price: input, cached, output"]
    for name, model in MODELS.items():
        price = ", ".join(f"{part:g}" for part in vars(model.price).values()) if model.price else "unknown"
        label = f"`{name}` (vision)" if model.vision else f"`{name}`"
        yield [label, f"{model.context:,}", f"{model.max_output:,}", price]


def _grouped(cells: dict[str, tuple[str, ...]]) -> Rows:
    """One row for all hosts that are alike."""
    for alike in dict.fromkeys(cells.values()):
        yield [_listed(name for name in cells if cells[name] == alike), *alike]


def _sent(wish: Wish, host: Host) -> str:
    target = Target("glm-5.2", MODELS["glm-5.2"], host, Journal(float), drop_params=False)
    return _listed(_paths(lower_thinking(wish, target)))


def _paths(sent: Json, prefix: str = "") -> Iterator[str]:
    for name, value in sent.items():
        yield from _paths(value, f"{name}.") if isinstance(value, dict) else [f"{prefix}{name}: {str(value).lower()}"]


_TABLES = {table.__name__: table for table in (addresses, fields, switches, models)}


def _table(marked: re.Match[str]) -> str:
    head, *rows = _TABLES[marked[2]]()
    lines = [f"| {' | '.join(row)} |\n" for row in (head, *rows)]
    return "".join([marked[1], lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def refreshed() -> str:
    return _MARKED_TABLE.sub(_table, PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(refreshed(), encoding="utf-8")
