"""The same sound traffic through `zai/` and `glm/`, on every route of a real proxy.

What the host, the client and the loggers get may differ only as docs/moving-from-zai.md says.
"""

import json
import re
from pathlib import Path

import httpx
import litellm
import pytest

from litellm_glm.testing import Call, Refusal, Turn
from tests.plugin.routes import USAGE
from tests.support.doors import sdk_target
from tests.support.outcome import Outcome
from tests.support.processes import MASTER_KEY
from tests.support.samples import MESSAGES, TOOLS

# The words with which the page names a difference, and the facts that it covers.
INTENDED = {
    "`content` is null beside tool calls": r"^chat call (body|logged).*\.content$",
    "has the report": r"provider_specific_fields\.glm\.|logged\.metadata\.glm_report\.",
    "has no `index`": r"message\.tool_calls\.\d+\.index$",
    "has a `summary`": r"^responses .*(output\.0\.(summary|content\.0\.type)|summary_part\.added|summary_index)",
    "Chunks are fewer": r"\.sequence_number$",
    "messages are our own": r"\.(error\.message|error_str|error_information\.(error_message|llm_provider))$",
    "fitted to the host": r" sent\.(stream_options|tool_stream|top_k|tools\.\d+\.function\.strict)",
    "`get_model_info`": r"model_map_value\.(supported_openai_params|supports_|max_(output_)?tokens|cache_creation)",
}
# What differs between any two requests. These must be there, with whatever value.
INCIDENTAL = re.compile(r"([._-]id|created(_at)?|date|content-length|[Tt]ime|[_-]ms|traceback)$")

_FUNCTIONS = [tool["function"] for tool in TOOLS]
REPLIES = {
    "answer": Turn("It builds.", reasoning="Easy.", usage=USAGE),
    "call": Turn("Let me look.", reasoning="Hm.", calls=[Call("read_file", {"path": "a"}, id="call_1")], usage=USAGE),
    "cut": Turn("It bui", finish="length", usage=USAGE),
    "refusal": Refusal(1210, headers={"x-request-id": "request-7"}),
}


def request_on(route, model, prompt, stream):
    said, common = [{"role": "user", "content": prompt}], {"model": model, "stream": stream, "temperature": 0.5}
    if route == "gemini":
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}], "generationConfig": {"topK": 4}}
        return f"/v1beta/models/{model}:{method}", body | {"tools": [{"functionDeclarations": _FUNCTIONS}]}
    anthropic_tools = [{"name": f["name"], "description": "Runs.", "input_schema": f["parameters"]} for f in _FUNCTIONS]
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    path, body = {
        "chat": ("chat/completions", {"messages": said, "tools": TOOLS, **usage}),
        "completions": ("completions", {"prompt": prompt, **usage}),
        "messages": ("messages", {"messages": said, "max_tokens": 900, "tools": anthropic_tools}),
        "responses": ("responses", {"input": said, "tools": [{"type": "function", **f} for f in _FUNCTIONS]}),
    }[route]
    return f"/v1/{path}", common | body


def facts(value, path):
    """Each leaf, by its path."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from facts(inner, f"{path}.{key}")
    elif value not in (None, ""):
        yield path, round(value, 9) if isinstance(value, float) else value


def stream_facts(text):
    """What a stream says, however it is cut into events: increments are joined, and of the rest the last counts."""
    found = {}
    for event in (json.loads(line[5:]) for line in text.split("\n") if line.startswith("data: {")):
        for path, value in facts(event, f"body.{event.get('type', 'chunk')}"):
            grows = re.search(r"(\.delta|content|text|thinking|arguments|partial_json)$", path)
            found[path] = found.get(path, "") + value if grows else value
    return found


def observed(proxy, host, ledger, route, model, stream):
    ledger.renew()
    path, body = request_on(route, model, ledger.mark, stream)
    response = httpx.post(proxy.url + path, json=body, headers={"authorization": f"Bearer {MASTER_KEY}"}, timeout=60)
    streamed = "event-stream" in response.headers["content-type"]
    seen = {
        "status": response.status_code,
        "header": dict(response.headers),
        "sent": host.bodies[-1],
        "logged": ledger.wait_for("success" if response.is_success else "failure")["logged"],
        "body": None if streamed else response.json(),
    }
    found = {path: value for name, part in seen.items() for path, value in facts(part, name)}
    found |= stream_facts(response.text) if streamed else {}
    return {path: alike(value, ledger.mark, model) for path, value in found.items()}


def alike(value, mark, model):
    """Without what names the request and the deployment."""
    return re.sub(rf"{mark}|\b(glm(?!-)|zai|{model})\b/?", "", value) if isinstance(value, str) else value


def unexplained(case, ours, theirs):
    differing = {path for path in ours.keys() | theirs.keys() if ours.get(path) != theirs.get(path)}
    return {
        path: {"glm": ours.get(path), "zai": theirs.get(path)}
        for path in sorted(differing)
        if not (INCIDENTAL.search(path) and path in ours)
        and not any(re.search(pattern, f"{case} {path}") for pattern in INTENDED.values())
    }


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    ("route", "reply"),
    [
        (route, reply)
        for route in ("chat", "completions", "messages", "responses", "gemini")
        for reply in REPLIES
        if (route, reply) != ("completions", "call")
    ],
)
def test_glm_does_what_zai_does(logging_proxy, host, ledger, route, reply, stream):
    host.script(REPLIES[reply])

    ours, theirs = (observed(logging_proxy, host, ledger, route, model, stream) for model in ("alone", "zai"))

    assert theirs["status"] == (400 if reply == "refusal" else 200)
    assert unexplained(f"{route} {reply}", ours, theirs) == {}


def test_a_health_check_finds_the_same(logging_proxy, host):
    def checked(model):
        headers = {"authorization": f"Bearer {MASTER_KEY}"}
        health = httpx.get(f"{logging_proxy.url}/health?model={model}", headers=headers, timeout=60).json()
        sent = host.bodies[-1] | {"messages": None}  # LiteLLM picks one at random
        return {path: alike(value, "MARK", model) for path, value in facts([health, sent], "body")}

    host.script(REPLIES["cut"])
    ours, theirs = checked("alone"), checked("zai")

    assert ours["body.0.healthy_count"] == 1
    assert unexplained("health", ours, theirs) == {}


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("reply", ["answer", "call"])
def test_reasoning_is_merged_into_content_as_for_zai(host, reply, stream):
    def content(model):
        request = {"messages": MESSAGES, "tools": TOOLS, "stream": stream, "merge_reasoning_content_in_choices": True}
        response = litellm.completion(**sdk_target(host, settings={"preamble": "keep"}) | {"model": model}, **request)
        outcome = Outcome()
        for body in response if stream else [response]:
            outcome.take(body)
        return outcome.content, outcome.reasoning

    host.script(REPLIES[reply])
    assert content("glm/glm-5.2") == content("zai/glm-5.2")


@pytest.mark.parametrize("alias", ["glm-latest", "glm-flash-latest"])
def test_an_alias_is_resolved_as_for_zai(host, alias):
    host.play("generic")
    for provider in ("glm", "zai"):
        litellm.completion(**sdk_target(host) | {"model": f"{provider}/{alias}"}, messages=MESSAGES)

    assert host.bodies[0]["model"] == host.bodies[1]["model"]


def test_the_page_lists_exactly_these_differences():
    page = (Path(__file__).parents[2] / "docs/moving-from-zai.md").read_text(encoding="utf-8")
    section = page.partition("## On a sound reply")[2].partition("\n## ")[0]
    _heading, _rule, *rows = [line for line in section.splitlines() if line.startswith("|")]

    assert [[words for words in INTENDED if words in row] for row in rows] == [[words] for words in INTENDED]
