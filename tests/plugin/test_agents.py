"""What coding agents send on Messages and Responses, and what they need back."""

import json

import pytest

from litellm_glm.testing import DONE, Body, Call, Events, Refusal, Turn, completion
from tests.plugin.routes import COST, SOUND, both_ways, through
from tests.support.samples import MESSAGES

CLAUDE_CODE, CODEX = "claude-cli/2.1.358 (external, cli)", "codex_exec/0.177.4"
TEXT_BLOCKS = {
    "document": lambda text: {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}},
    "document of blocks": lambda text: {
        "type": "document",
        "source": {"type": "content", "content": [{"type": "text", "text": text}]},
    },
    "search result": lambda text: {
        "type": "search_result",
        "source": "notes",
        "title": "Notes",
        "content": [{"type": "text", "text": text}],
    },
}
UNREADABLE = {
    "image": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}},
    "stored image": {"type": "image", "source": {"type": "file", "file_id": "file_1"}},
    "pdf": {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "aGk="}},
    "pdf by address": {"type": "document", "source": {"type": "url", "url": "https://example.invalid/a.pdf"}},
    "unknown": {"type": "container_upload", "file_id": "file_1"},
}
every_client = pytest.mark.parametrize("agent", [CLAUDE_CODE, "python"], ids=["claude code", "other"])


def result_of(content, **fields):
    use = {"type": "tool_use", "id": "call_1", "name": "run_tests", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "call_1", "content": content, **fields}
    return [MESSAGES[1], {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def read(gateway, route, history, **fields):
    """What the model is given."""
    answer = gateway.ask(route, SOUND, stream=False, history=history, **fields)
    assert answer.text == "It builds.", answer.error
    return json.dumps(gateway.host.bodies[-1]["messages"])


def placed(block, in_a_result):
    blocks = [{"type": "text", "text": "Look."}, block]
    return result_of(blocks) if in_a_result else [{"role": "user", "content": blocks}]


@through("proxy", "sync")
@pytest.mark.parametrize("in_a_result", [False, True])
@pytest.mark.parametrize("block", TEXT_BLOCKS)
def test_a_block_of_text_reaches_the_model(gateway, block, in_a_result):
    assert "On Thursday." in read(gateway, "messages", placed(TEXT_BLOCKS[block]("On Thursday."), in_a_result))


@every_client
@pytest.mark.parametrize("in_a_result", [False, True])
@pytest.mark.parametrize("block", UNREADABLE)
def test_the_model_is_told_of_a_block_that_it_cannot_read(gateway, block, in_a_result, agent):
    sent = read(gateway, "messages", placed(UNREADABLE[block], in_a_result), agent=agent)

    assert "left out" in sent and "Look." in sent and "image_url" not in sent


@pytest.mark.parametrize("content", ["42", [{"type": "text", "text": "42"}], None])
def test_the_model_is_told_that_a_tool_failed(gateway, content):
    assert "failed" in read(gateway, "messages", result_of(content, is_error=True))
    assert "failed" not in read(gateway, "messages", result_of(content or "", is_error=False))


def test_the_model_is_told_of_a_tool_that_was_loaded(gateway):
    assert "Notebook" in read(gateway, "messages", result_of([{"type": "tool_reference", "tool_name": "Notebook"}]))


PARTS = {
    "image": {"type": "input_image", "image_url": "data:image/png;base64,aGk="},
    "stored image": {"type": "input_image", "file_id": "file_1"},
    "pdf": {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,aGk="},
    "pdf by address": {"type": "input_file", "file_url": "https://example.invalid/a.pdf"},
    "audio": {"type": "input_audio", "input_audio": {"data": "aGk=", "format": "wav"}},
}


@pytest.mark.parametrize("in_a_result", [False, True])
@pytest.mark.parametrize("part", PARTS)
def test_the_model_is_told_of_a_part_that_it_cannot_read_on_responses(gateway, part, in_a_result):
    parts = [{"type": "input_text", "text": "Look."}, PARTS[part]]
    call = {"type": "function_call", "call_id": "call_1", "name": "run_tests", "arguments": "{}"}
    result = [MESSAGES[1], call, {"type": "function_call_output", "call_id": "call_1", "output": parts}]

    sent = read(gateway, "responses", result if in_a_result else [{"role": "user", "content": parts}], agent=CODEX)

    assert "left out" in sent and "Look." in sent


@pytest.mark.parametrize(
    "item",
    [
        {"type": "local_shell_call", "call_id": "c", "status": "completed", "action": {"command": ["MARK"]}},
        {"type": "mcp_call", "id": "m", "name": "f", "server_label": "s", "arguments": "{}", "output": "MARK"},
        {"type": "code_interpreter_call", "id": "c", "code": "MARK", "status": "completed", "container_id": "x"},
        {"type": "of_the_future", "text": "MARK"},
    ],
    ids=lambda item: item["type"],
)
def test_an_item_of_another_vendors_tool_is_not_dropped_unseen(gateway, item):
    sent = read(gateway, "responses", [MESSAGES[1], item, {"role": "user", "content": "Go on."}], agent=CODEX)

    assert "MARK" in sent or "left out" in sent


SEARCH = {"messages": {"type": "web_search_20250305", "name": "web_search"}, "responses": {"type": "web_search"}}
FUNCTION = {
    "messages": {"name": "run_tests", "input_schema": {"type": "object"}},
    "responses": {"type": "function", "name": "run_tests", "parameters": {"type": "object"}},
}
FORCED = {"messages": {"type": "tool", "name": "web_search"}, "responses": {"type": "web_search"}}
both_apis = pytest.mark.parametrize("route", SEARCH)


def searched(stream):
    facts = {
        "model": "glm-5.2",
        "web_search": [{"title": "Release", "link": "https://example.invalid/release", "content": "2.0 is out."}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}},
    }
    if stream:
        first, last = {"delta": {"content": "It is 2.0."}}, {"delta": {}, "finish_reason": "stop"}
        return Events([{"model": "glm-5.2", "choices": [first]}, {"choices": [last], **facts}, DONE])
    return Body(completion(content="It is 2.0.") | facts)


@both_apis
@both_ways
@pytest.mark.parametrize("forced", [False, True])
def test_a_search_is_zais_own_with_its_sources_and_its_cost(gateway, host, ledger, route, stream, forced):
    fields = {"tools": [SEARCH[route]]} | ({"tool_choice": FORCED[route]} if forced else {})

    answer = gateway.ask(route, searched(stream), stream=stream, history=ledger.messages, **fields)

    assert [tool["type"] for tool in host.bodies[0]["tools"]] == ["web_search"]
    assert answer.text == "It is 2.0." and "https://example.invalid/release" in json.dumps(answer.output)
    assert ledger.wait_for("success")["cost"] == pytest.approx(COST + 0.01)

    turn = [{"role": "assistant", "content": answer.output}] if route == "messages" else answer.output
    assert "It is 2.0." in read(gateway, route, [MESSAGES[1], *turn, MESSAGES[1]])


@both_apis
def test_elsewhere_a_request_that_exists_to_search_is_refused(gateway, host, route):
    agent = CLAUDE_CODE if route == "messages" else CODEX

    answer = gateway.ask(route, stream=True, model="no-search", tools=[SEARCH[route]], agent=agent)

    assert (answer.status, host.request_count) == (400, 0) and "web_search" in answer.error


@pytest.mark.parametrize(
    ("route", "model", "restriction"),
    [
        ("messages", "no-search", {}),
        ("responses", "no-search", {}),
        ("messages", "alone", {"blocked_domains": ["example.invalid"]}),
        ("responses", "alone", {"external_web_access": False}),
    ],
)
def test_a_search_that_is_merely_offered_is_dropped_and_reported(gateway, host, ledger, route, model, restriction):
    read(gateway, route, ledger.messages, model=model, tools=[SEARCH[route] | restriction, FUNCTION[route]])

    assert [tool["type"] for tool in host.bodies[0]["tools"]] == ["function"]
    assert "web_search: dropped" in ledger.wait_for("success")["report"]["request_changes"]


def test_a_search_keeps_to_its_one_domain(gateway, host):
    read(gateway, "messages", MESSAGES[1:], tools=[SEARCH["messages"] | {"allowed_domains": ["example.invalid"]}])

    assert host.bodies[0]["tools"][0]["web_search"]["search_domain_filter"] == "example.invalid"


@both_ways
@pytest.mark.parametrize("namespace", [False, True])
def test_a_custom_tool_takes_raw_input(gateway, host, stream, namespace):
    patch, tool = "*** Begin Patch\n*** End Patch\n", {"type": "custom", "name": "apply_patch", "description": "Raw."}
    tools = [{"type": "namespace", "name": "files", "description": "Files.", "tools": [tool]} if namespace else tool]
    read(gateway, "responses", MESSAGES[1:], tools=tools)
    name = host.bodies[0]["tools"][0]["function"]["name"]

    answer = gateway.ask("responses", Turn(calls=[Call(name, patch)]), stream=stream, tools=tools)

    assert [item["input"] for item in answer.output if item["type"] == "custom_tool_call"] == [patch]


@through("proxy", "sdk", "sync")
@both_ways
@pytest.mark.parametrize(("words", "ending"), [("one END two", ("one ", "END")), ("one two", ("one two", None))])
def test_a_matched_stop_sequence_is_named(gateway, stream, words, ending):
    answer = gateway.ask("messages", Turn(words), stream=stream, stop_sequences=["END"])

    assert (answer.text, answer.stop_sequence) == ending


@pytest.mark.parametrize(("keep", "sent"), [("all", False), ({"type": "thinking_turns", "value": 1}, None)])
def test_a_client_can_ask_to_keep_all_thinking(gateway, host, keep, sent):
    edits = {"edits": [{"type": "clear_thinking_20251015", "keep": keep}]}
    read(gateway, "messages", MESSAGES[1:], thinking={"type": "adaptive"}, context_management=edits, agent=CLAUDE_CODE)

    assert host.bodies[0].get("thinking", {}).get("clear_thinking") is sent


@pytest.mark.parametrize("reply", [Refusal(1261), Turn(reasoning="Hm.", ending=Refusal(1261))], ids=["early", "late"])
def test_an_overflow_reaches_codex_as_the_event_that_makes_it_compact(gateway, reply):
    answer = gateway.ask("responses", reply, stream=True, agent=CODEX)

    last = json.loads([line for line in answer.body.splitlines() if line.startswith("data: {")][-1][5:])
    assert (answer.status, last["type"]) == (200, "response.failed")
    assert last["response"]["error"]["code"] == "context_length_exceeded"


def test_a_context_window_fallback_comes_before_codexs_event(gateway, peers):
    assert gateway.ask("responses", Refusal(1261), stream=True, model="by-kind", agent=CODEX).text == "from openai"


@pytest.mark.parametrize("route", ["chat", "messages", "responses"])
def test_other_clients_keep_their_400_with_the_words_that_they_look_for(gateway, route):
    answer = gateway.ask(route, Refusal(1261), stream=True)

    assert answer.status == 400 and "context_length_exceeded" in answer.error


def test_codex_keeps_the_status_of_any_other_failure(gateway):
    assert gateway.ask("responses", Refusal(1302), stream=True, agent=CODEX).status == 429


@pytest.mark.parametrize(
    "item",
    [
        {"type": "compaction", "encrypted_content": "abc"},
        {"type": "tool_search_output", "call_id": "call_1", "tools": []},
        {"role": "user", "content": [{"type": "input_text", "text": "Look."}, {"type": "input_video", "url": "a"}]},
        {"role": "user", "content": [{"type": "input_image", "file_id": "file_1"}]},
    ],
)
def test_the_model_is_told_of_whatever_else_the_responses_bridge_drops(gateway, item):
    assert "left out" in read(gateway, "responses", [MESSAGES[1], item, MESSAGES[1]])


def test_a_dated_search_tool_is_a_search(gateway, host):
    read(gateway, "responses", [MESSAGES[1]], tools=[{"type": "web_search_2025_08_26"}])
    assert [tool["type"] for tool in host.bodies[-1]["tools"]] == ["web_search"]
