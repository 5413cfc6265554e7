"""What the caller asks for reaches the prompt, or is refused by name."""

import openai
import pytest
from litellm import ContextWindowExceededError

from tests.hosts.cases import CASES, THOUGHT, TOOLS, markup, says
from tests.hosts.servers import CONTEXT

HELLO = says("Hello.")


def user(text):
    return {"role": "user", "content": text}


def test_an_unnamed_server_is_asked_once_what_it_is(glm, relay, server):
    first = glm.ask(HELLO)
    assert (first.text, first.report.deltas, len(relay.bodies)) == ("Hello.", [], 1)
    assert relay.listing_count == glm.unnamed
    assert first.usage["completion_tokens"] == len(server.tokens_of(HELLO)) + 1
    glm.ask(HELLO)
    assert relay.listing_count == 0


def test_logprobs_that_the_caller_asked_for(glm, server):
    assert "logprobs" not in str(glm.ask(HELLO).bodies)
    outcome = glm.ask(HELLO, logprobs=True, top_logprobs=1)
    assert outcome.text == "Hello."
    choices = [choice for body in outcome.bodies for choice in body["choices"]]
    tokens = [token for choice in choices for token in choice.get("logprobs", {}).get("content", [])]
    assert "Hello." in "".join(token["token"] for token in tokens)


def test_several_choices(glm, server):
    outcome = glm.ask(HELLO, n=2)
    if outcome.error:
        assert isinstance(outcome.error, openai.BadRequestError) and "n cannot be honoured" in str(outcome.error)
        return
    texts = ["", ""]
    for choice in (choice for body in outcome.bodies for choice in body["choices"]):
        texts[choice["index"]] += (choice.get("message") or choice["delta"]).get("content", "")
    assert texts == ["Hello."] * 2


@pytest.mark.parametrize(("effort", "level"), [("low", "High"), ("high", "High"), ("xhigh", "Max"), (None, "Max")])
def test_effort(glm, relay, server, effort, level):
    assert glm.ask(HELLO, reasoning_effort=effort).reasoning == THOUGHT
    assert relay.prompt.endswith("<think>")
    assert f"Effort: {level}" in relay.prompt or server.name == "ollama"  # whose renderer has no levels


def test_reasoning_is_kept_past_a_user_message_when_asked(glm, relay):
    history = [user("Hi."), {"role": "assistant", "content": "Yes?", "reasoning_content": "A greeting."}, user("Bye.")]
    assert glm.ask(HELLO, messages=history, thinking={"type": "enabled", "clear_thinking": False}).text == "Hello."
    assert "<think>A greeting.</think>Yes?" in relay.prompt


def test_a_history_that_ends_with_the_assistant(glm, relay):
    outcome = glm.ask(HELLO, messages=[user("Hi."), {"role": "assistant", "content": "Yes?"}])
    assert outcome.text == "Hello."
    assert "</think>Yes?<|" in relay.prompt and relay.prompt.endswith("<|assistant|><think>")


def test_a_history_that_does_not_fit(glm, server):
    if server.name == "sglang":
        pytest.skip("its scheduler, which is not run, checks the length")
    history = [
        user("The task."),
        {"role": "assistant", "content": " ".join(f"step {n}" for n in range(CONTEXT))},
        user("Go on."),
    ]
    outcome = glm.ask(HELLO, messages=history)
    assert isinstance(outcome.error, ContextWindowExceededError) or "Shorten" in str(outcome.error)  # wrap()


@pytest.mark.parametrize("off", [{"reasoning_effort": "none"}, {"thinking": {"type": "disabled"}}], ids=str)
def test_thinking_off(glm, relay, off):
    outcome = glm.ask("Hello.", tools=TOOLS, **off)
    assert (outcome.text, outcome.reasoning, outcome.report.deltas) == ("Hello.", "", [])
    assert relay.prompt.endswith("</think>")


def test_a_call_with_thinking_off(glm):
    outcome = glm.ask(markup("save", text=" a\n"), tools=TOOLS, reasoning_effort="none")
    assert (outcome.calls, outcome.reasoning) == ([("save", {"text": " a\n"})], "")


def test_the_next_prompt_holds_the_turn_as_the_model_wrote_it(glm, relay):
    script = CASES["white_space"].script
    calls = glm.ask(script, tools=TOOLS, messages=[user("Save it.")]).tool_calls
    result = {"role": "tool", "tool_call_id": calls[0]["id"], "content": "Saved."}
    history = [user("Save it."), {"role": "assistant", "content": None, "tool_calls": calls}, result]
    assert glm.ask(script, tools=TOOLS, messages=history).calls
    assert f"<think>{script}<|observation|>" in relay.prompt.replace("\n<|observation|>", "<|observation|>")


def test_without_raw_text_the_servers_parser_is_used(glm, relay):
    outcome = glm.ask(says(markup("save", text="a")), tools=TOOLS, settings={"raw_text": False})
    assert (outcome.calls, outcome.reasoning) == ([("save", {"text": "a"})], THOUGHT)
    (ask,) = relay.bodies
    assert not ask.get("logprobs") and ask.get("tool_choice") != "none"


def test_json_with_thinking_off(glm):
    outcome = glm.ask('{"text": "好"}', reasoning_effort="none", **CASES["json_schema"].request)
    assert (outcome.text, outcome.report.deltas) == ('{"text": "好"}', [])


@pytest.mark.parametrize("name", ["cut_call", "cut_second_call"])
def test_without_raw_text_a_hidden_cut_still_shows(glm, server, name):
    fields = CASES[name].fields(server.tokens_of)
    outcome = glm.ask(*CASES[name].scripts, **fields, settings={"raw_text": False})
    assert (outcome.calls, outcome.finish) == ([], "length")


def test_a_gateway_that_leaves_out_what_we_added(glm, relay):
    relay.left_out = {"logprobs", "tool_choice"}
    outcome = glm.ask(says(markup("save", text="好 🙂")), tools=TOOLS)
    assert (outcome.calls, outcome.reasoning, relay.request_count) == ([("save", {"text": "好 🙂"})], THOUGHT, 1)
