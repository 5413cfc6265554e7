"""The tables in the docs agree with the code."""

import json
import re
from itertools import takewhile
from pathlib import Path

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.catalog.models import MODELS
from litellm_glm.core.request.parameters import DEMANDS, HINTS, with_extra_body
from litellm_glm.settings import Settings
from scripts.write_catalog_tables import PAGE, refreshed
from tests.requests.lowering import lower

DOCS = Path(__file__).parents[2] / "docs"
OPENAI_PARAMETERS = CompletionCreateParamsStreaming.__annotations__.keys()


def table(page, heading):
    """The rows of the first table under a heading."""
    section = (DOCS / page).read_text(encoding="utf-8").partition(f"# {heading}\n")[2]
    lines = takewhile(lambda line: line.startswith("|"), section[section.index("\n|") + 1 :].splitlines())
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines][2:]


def names(cell):
    return re.findall("`([^`]+)`", cell)


def test_every_openai_parameter_has_a_row_and_a_rule():
    rows = {name: on_zai for cell, on_zai in table("requests.md", "Parameters") for name in names(cell)}

    assert rows.keys() >= OPENAI_PARAMETERS
    assert with_extra_body(dict.fromkeys(OPENAI_PARAMETERS, 1))["extra_body"] == {}
    assert {name for name, said in rows.items() if said.startswith("Refused")} == DEMANDS.keys()
    assert {name for name, said in rows.items() if said.startswith("Dropped")} == HINTS - {"user", "safety_identifier"}


def test_the_thinking_table():
    for levels, *wanted in table("requests.md", "Thinking"):
        for level in names(levels):
            bodies = [lower("vllm", model, reasoning_effort=level).body for model in ("glm-5.3", "glm-5.2", "glm-4.7")]
            sent = [body["chat_template_kwargs"] for body in bodies]
            assert [s.get("reasoning_effort") or ("on" if s["enable_thinking"] else "off") for s in sent] == wanted


def test_the_generated_tables_are_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == refreshed(), "Run: python scripts/write_catalog_tables.py"


def test_every_model_and_host_is_listed():
    assert [names(row[0])[0] for row in table("hosts.md", "Models")] == list(MODELS)
    assert {name for row in table("hosts.md", "What each host is sent") for name in names(row[0])} == HOSTS.keys()
    addresses = PAGE.read_text(encoding="utf-8").partition("## Addresses")[2].partition("\n## ")[0]
    assert set(names(addresses)) >= HOSTS.keys()


def test_the_settings_table():
    rows = {names(row[0])[0]: row for row in table("settings.md", "Settings")}
    fields = Settings.model_json_schema()["properties"]

    assert list(rows) == list(fields)
    for name, field in fields.items():
        assert names(rows[name][1]) == [json.dumps(field["default"]).strip('"')]
        if "enum" in field:
            assert names(rows[name][2]) == field["enum"]
