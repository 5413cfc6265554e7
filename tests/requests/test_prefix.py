"""Each request of a conversation extends the one before, byte for byte, so that the host's cache stays warm."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.core.caller import Caller
from litellm_glm.core.exchange import Exchange
from litellm_glm.settings import Settings
from tests.requests.lowering import PLACE, allowed, as_schema, call, calling, named, result, taking, text, user
from tests.support.samples import TOOLS

NESTED = taking({"properties": {"to": {"$ref": "#/$defs/Place"}}, "$defs": {"Place": PLACE}}, "trip.plan")
ANSWER = '{"city": "Oslo", "temp_c": 4}'


def careful(turn):
    return [turn]


def forgetful(turn):
    return [calling(*turn["tool_calls"])]


def rewriting(turn):
    calls = [
        call(
            made["id"],
            made["function"]["name"],
            json.dumps(json.loads(made["function"]["arguments"]), indent=1, sort_keys=True),
        )
        for made in turn["tool_calls"]
    ]
    return [calling(*calls, reasoning=turn["reasoning_content"].strip())]


def tagging(turn):
    return [calling(*turn["tool_calls"], content=f"<think>{turn['reasoning_content']}</think>{turn['content'] or ''}")]


def splitting(turn):
    blocks = [{"type": "thinking", "thinking": turn["reasoning_content"], "signature": ""}]
    return [
        {"role": "assistant", "content": [text(turn["content"] or "")], "thinking_blocks": blocks},
        *forgetful(turn),
    ]


WORDS = st.text('ab é北\n"', min_size=1, max_size=8).map(lambda words: f" x{words}\n")
STEPS = st.fixed_dictionaries(
    {
        "calls": st.integers(0, 3),
        "choice": st.sampled_from(["auto", "auto", "forced", "named", "allowed"]),
        "reasoning": WORDS,
        "preamble": st.just("") | WORDS,
        "words": WORDS,
        "results_reversed": st.booleans(),
    }
)
STANDING = st.fixed_dictionaries(
    {},
    optional={
        "response_format": st.sampled_from([as_schema(PLACE), {"type": "json_object"}]),
        "parallel_tool_calls": st.booleans(),
        "reasoning_effort": st.sampled_from(["low", "max"]),
    },
)
OPENINGS = st.sampled_from(
    [
        [user("Plan a trip.")],
        [{"role": "developer", "content": [text("Be brief.")]}, user([text("Plan"), text("a trip.")])],
        [{"role": "system", "content": "Work alone."}],
    ]
)


def choice_for(step):
    if not step["calls"]:
        return "none" if step["choice"] == "forced" else "auto"
    choices = {"forced": "required", "named": named("trip.plan"), "allowed": allowed("auto", "trip.plan", "run_tests")}
    return choices.get(step["choice"], "auto")


def host_turn(step, at, name, short_ids):
    arguments = f'{{"to":  {{"temp_c": {at}, "city": {json.dumps(step["words"], ensure_ascii=False)}}}}}'
    calls = [call(f"call_{k}" if short_ids else f"call_{at:012}{k:012}", name, arguments) for k in range(step["calls"])]
    turn = {
        "role": "assistant",
        "content": step["preamble"] if calls else ANSWER,
        "reasoning_content": step["reasoning"],
    }
    return turn | {"tool_calls": calls} if calls else turn


@settings(max_examples=60)
@given(
    host=st.sampled_from(sorted(HOSTS)),
    messages=OPENINGS,
    standing=STANDING,
    steps=st.lists(STEPS, min_size=6, max_size=20),
    client=st.sampled_from([careful, forgetful, rewriting, tagging, splitting]),
    preamble=st.sampled_from(["hide", "keep"]),
    short_ids=st.booleans(),
)
def test_each_request_extends_the_one_before(host, messages, standing, steps, client, preamble, short_ids):
    if messages[-1]["role"] == "system":  # a text turn before any user could not be told from a greeting
        steps = [steps[0] | {"calls": 1}, *steps[1:]]
    store, before, said, instructed = {}, None, None, False
    for at, step in enumerate(steps):
        choice = choice_for(step)
        request = {"messages": messages, "tools": [NESTED, *TOOLS], "tool_choice": choice, **standing}
        exchange = Exchange(
            {"model": "glm-5.2", **request}, HOSTS[host], Settings(preamble=preamble, raw_text=False), Caller("tenant")
        )
        while exchange.recall.wanted:
            exchange.recall.supply({key: store[key] for key in exchange.recall.wanted if key in store})
        body = json.loads(exchange.next_ask().content)

        if before:
            assert_extends(body, before, instructed)
            assert_is_replayed(said, body["messages"][len(before["messages"])], host, standing)

        said = host_turn(step, at, body["tools"][0]["function"]["name"], short_ids)
        finish = "tool_calls" if step["calls"] else "stop"
        exchange.feed(json.dumps({"choices": [{"message": said, "finish_reason": finish}]}).encode())
        exchange.conclude()
        store |= exchange.memories
        before, instructed = body, choice != "auto"

        turn = exchange.completion["choices"][0]["message"]
        results = [result(made["id"], [text(step["words"])]) for made in turn.get("tool_calls", ())]
        results = results[::-1] if step["results_reversed"] else results
        messages = [*messages, *client(turn), *results] if results else [*messages, turn, user(step["words"])]


def assert_extends(body, before, instructed):
    def steady(fields):
        one_off = ("messages", "tool_choice", "response_format")  # a host's cache does not cover the last two
        return json.dumps({name: value for name, value in fields.items() if name not in one_off})

    assert steady(body) == steady(before)
    *earlier, last = before["messages"]
    again = body["messages"][len(earlier)]
    assert json.dumps(body["messages"][: len(earlier)]) == json.dumps(earlier)
    if instructed and last != again:
        last = last | {"content": last["content"].rpartition("\n\n")[0]}
    assert json.dumps(again) == json.dumps(last)


def assert_is_replayed(said, replayed, host, standing):
    """The cache also holds what the model wrote."""
    calls = said.get("tool_calls", [])[: 1 if standing.get("parallel_tool_calls") is False else None]
    assert all(replayed[field] == said["reasoning_content"] for field in HOSTS[host].reasoning_fields)
    assert (replayed["content"], replayed.get("tool_calls", [])) == (said["content"], calls)
