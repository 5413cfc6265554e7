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


def listed(items):
    return ", ".join(f"`{item}`" for item in sorted(items)) or "none"


def yes(flag):
    return "yes" if flag else "no"


def model_row(name, model):
    price = " / ".join(f"{part:g}" for part in vars(model.price).values()) if model.price else "unknown"
    thinking = [model.thinking, ", ".join(model.efforts) or "none"]
    flags = map(yes, (model.vision, model.tool_stream, model.json_mode))
    return [f"`{name}`", f"{model.context:,}", f"{model.max_output:,}", price, *thinking, *flags]


def host_row(name, host):
    unknown = "passed" if host.open_ended else "dropped"
    choices = ", ".join(sorted(host.tool_choices)) or "never"
    return [f"`{name}`", listed(host.fields), unknown, choices, yes(host.json_schema), listed(host.reasoning_fields)]


def test_every_openai_parameter_has_a_row_and_a_rule():
    rows = {name: on_zai for cell, on_zai, _ in table("requests.md", "Parameters") for name in names(cell)}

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


def test_the_models_table():
    assert table("models.md", "Models") == [model_row(*item) for item in MODELS.items()]


def test_the_hosts_tables():
    addresses = [
        [f"`{name}`", listed(filter(None, [host.address])), yes(host.needs_key)] for name, host in HOSTS.items()
    ]

    assert [row[:3] for row in table("hosts.md", "Addresses")] == addresses
    assert table("hosts.md", "What each host is sent") == [host_row(*item) for item in HOSTS.items()]
    assert {name for row in table("hosts.md", "What is unconfirmed") for name in names(row[0])} == HOSTS.keys()


def test_the_settings_table():
    rows = {names(row[0])[0]: row for row in table("settings.md", "Settings")}
    fields = Settings.model_json_schema()["properties"]

    assert list(rows) == list(fields)
    for name, field in fields.items():
        assert names(rows[name][1]) == [json.dumps(field["default"]).strip('"')]
        if "enum" in field:
            assert names(rows[name][2]) == field["enum"]
