"""What is put back, and what is left as the client sent it."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litellm_glm.memory.recall import Recall
from litellm_glm.memory.records import Record, mark_key, portable

THINK, TEXT, ARGUMENTS = "\nFirst this.\nThen that. ", "\nLet me look.\n", '{"b":"北京",  "a":1.0}'
REWRITTEN = '{"a": 1, "b": "\\u5317\\u4eac"}'
ID, OTHER_ID = "call_-7263702910662343394", "call_-1111111111111111111"
ASK = [{"role": "user", "content": "Fix the build."}]


def call(id=ID, arguments=ARGUMENTS, name="read_file"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def said(*calls, content=None, **fields):
    return {"role": "assistant", "content": content, **fields} | ({"tool_calls": list(calls)} if calls else {})


def result(id=ID, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def turn(*calls, reasoning=THINK, text=TEXT):
    return said(*calls or [call()], content=text, reasoning_content=reasoning)


def stored(message, before=ASK, *, shown=None):
    calls = {portable(each["id"]): [*each["function"].values()] for each in message["tool_calls"]}
    reasoning = message["reasoning_content"]
    record = Record(reasoning, message["content"], calls, mark_key(shown or reasoning))
    return Recall(before, "tenant", "here").entries_for(record, message["tool_calls"])


def recalled(store, *history, before=ASK, trips=None, address="here"):
    messages = [*before, *history]
    untouched = copy.deepcopy(messages)
    recall = Recall(messages, "tenant", address)
    while recall.wanted:
        if trips is not None:
            trips.append(recall.wanted)
        recall.supply({key: store[key] for key in recall.wanted if key in store})
    restored = recall.restored()
    assert messages == untouched
    return restored[len(before) :]


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


COPIES = {
    "exact": [turn()],
    "dropped": [said(call(arguments=REWRITTEN))],
    "arguments as an object": [said(call(arguments=json.loads(ARGUMENTS)))],
    "trimmed": [turn(reasoning=THINK.strip(), text=TEXT.strip())],
    "reflowed": [turn(reasoning=" ".join(THINK.split()))],
    "a blank placeholder": [turn(reasoning=" ", text=" ")],
    "another field": [said(call(), reasoning=THINK.strip())],
    "unsigned blocks": [said(call(), thinking_blocks=[{"type": "thinking", "thinking": THINK, "signature": ""}])],
    "text in parts": [said(call(), content=parts("Let me", "look."))],
    "think text": [said(call(), content=f"<think>\n{THINK}\n</think>\n\n{TEXT}")],
    "think text alone": [said(call(), content=f"<think>{THINK}</think>")],
    "thinking text": [said(call(), content=parts(f"<thinking>\n{THINK}\n</thinking>", TEXT))],
    "an empty think pair": [said(call(), content="<think></think>")],
    "think text and the field": [turn(text=f"<think>{THINK}</think>{TEXT}")],
    "split, text first": [said(content=TEXT, reasoning_content=THINK), said(call())],
    "split, calls first": [said(call()), said(content=TEXT)],
    "split in three": [said(reasoning_content=THINK), said(content=TEXT), said(call())],
    "split, with the reasoning twice": [said(content=TEXT, reasoning_content=THINK), turn(text="")],
}


@pytest.mark.parametrize("id", [ID, "call_0"])
@pytest.mark.parametrize("kind", COPIES)
def test_the_turn_comes_back_as_glm_wrote_it(kind, id):
    original, messages = turn(call(id)), json.loads(json.dumps(COPIES[kind]).replace(ID, id))
    assert recalled(stored(original), *messages, result(id)) == [original, result(id)]


EDITS = {
    "reasoning": [said(call(), reasoning_content="Mine.")],
    "reasoning cut": [said(call(), reasoning_content="First this.")],
    "reasoning led in": [turn(reasoning=f"Mine.{THINK}")],
    "text": [said(call(), content="Mine.")],
    "think text": [said(call(), content="<think>Mine.</think>")],
    "text after our think text": [said(call(), content=f"<think>{THINK}</think>Mine.")],
    "a value": [said(call(arguments='{"b":"北京","a":2}'))],
    "a type": [said(call(arguments='{"b":"北京","a":true}'))],
    "broken arguments": [said(call(arguments='{"b":'))],
    "the name": [said(call(arguments=REWRITTEN, name="open"))],
    "an added call": [said(call(), call(OTHER_ID, "{}"))],
    "a call twice": [said(call(), call())],
    "split, reasoning": [said(reasoning_content="Mine."), said(call())],
    "split, reasoning by our text": [said(content=TEXT, reasoning="Mine."), said(call())],
    "split, text by our reasoning": [said(content="Mine.", reasoning=THINK), said(call())],
    "split, text": [said(content="Mine."), said(call())],
}


@pytest.mark.parametrize("kind", EDITS)
def test_nothing_of_a_turn_that_the_client_edited_is_put_back(kind):
    assert recalled(stored(turn()), *EDITS[kind]) == EDITS[kind]


def test_words_that_replace_nothing_of_the_turn_are_no_edit():
    earlier = said(content="Earlier.")
    assert recalled(stored(turn()), earlier, said(call(), content=TEXT)) == [earlier, turn()]
    assert recalled(stored(turn(text="")), said(call(), content="(no text)")) == [turn(text="(no text)")]


@pytest.mark.parametrize("before", [ASK, [{"role": "user", "content": "A summary."}]])
def test_another_address_gets_nothing(before):
    assert recalled(stored(turn()), said(call()), before=before, address="there") == [said(call())]


def test_a_long_id_that_recurs_keeps_each_conversations_turn():
    other = [{"role": "user", "content": "Another matter."}]
    store = stored(turn()) | stored(turn(reasoning="Private."), other)
    assert recalled(store, said(call())) == [turn()]
    assert recalled(store, said(call()), before=other) == [turn(reasoning="Private.")]


def test_an_id_that_is_a_reading_of_the_clock_is_found_only_in_its_own_conversation():
    clocked = call("call_1799088000123456")
    alice, bob = ([{"role": "system", "content": name}, *ASK] for name in ("Alice", "Bob"))
    store = stored(turn(clocked), alice) | stored(turn(clocked, reasoning="Bob's."), bob)
    assert recalled(store, said(clocked), before=alice) == [turn(clocked)]
    assert recalled(store, said(clocked)) == [said(clocked)]


def test_branches_with_short_ids_keep_their_own_turns():
    branches = [turn(call("call_0"), call("call_1", f'{{"a":{n}}}'), reasoning=f"Branch {n}.") for n in (1, 2)]
    store = stored(branches[0]) | stored(branches[1])
    assert [recalled(store, said(*each["tool_calls"]))[0] for each in branches] == branches


def test_think_tags_that_glm_itself_wrote_are_kept():
    quoting = turn(reasoning="The tag </think> closes it.")
    assert recalled(stored(quoting), said(call(), content=f"<think>The tag </think> closes it.</think>{TEXT}")) == [
        quoting
    ]
    literal = turn(text="<think></think> is the empty pair.")
    assert recalled(stored(literal), literal) == [literal]


def test_the_reasoning_of_failed_tries_is_not_replayed():
    seen = turn(reasoning=f"A failed try.{THINK}")
    assert recalled(stored(turn(), shown=seen["reasoning_content"]), seen) == [turn()]
    assert recalled(stored(turn()) | {mark_key("A failed try."): b"1"}, seen) == [turn()]


def test_parallel_calls_may_come_back_in_any_arrangement():
    first, second = call(), call(OTHER_ID)
    store = stored(turn(first, second))
    first_copy, second_copy = call(arguments=REWRITTEN), call(OTHER_ID, REWRITTEN)

    assert recalled(store, said(first_copy), said(second_copy)) == [turn(first, second)]
    assert recalled(store, said(second_copy, first_copy)) == [turn(second, first)]
    assert recalled(store, said(second_copy)) == [said(second_copy)], "a call is missing"
    interleaved = recalled(store, said(first_copy), result(), said(second_copy), result(OTHER_ID))
    assert interleaved == [turn(first), result(), said(second, content=""), result(OTHER_ID)]


@pytest.mark.parametrize("id", ["call_0", "functions.read_file:0", "call_read_file_0", ID, ""])
def test_an_id_that_recurs_gets_each_turn_its_own_reasoning(id):
    store, history, expected, trips = {}, [], [], []
    for step in range(100):
        store |= stored(original := turn(call(id), reasoning=f"Step {step}."), [*ASK, *history])
        history += [said(call(id, REWRITTEN)), result(id)]
        expected += [original, result(id)]
    assert (recalled(store, *history, trips=trips), len(trips)) == (expected, 1)


def picture(url, **fields):
    return [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}, **fields}]}]


CONVERSATIONS = {
    "question": (ASK, [{"role": "user", "content": "Another matter."}]),
    "system message": ([{"role": "system", "content": "A"}, *ASK], [{"role": "system", "content": "B"}, *ASK]),
    "picture": (picture("data:,a"), picture("data:,b")),
    "earlier result": ([*ASK, said(call()), result(content="a")], [*ASK, said(call()), result(content="b")]),
    "earlier call": ([*ASK, said(call()), result()], [*ASK, said(call(arguments="{}")), result()]),
    "earlier answer": ([*ASK, said(content="a"), *ASK], [*ASK, said(content="b"), *ASK]),
}


@pytest.mark.parametrize("id", ["call_0", "functions.read_file:0", "call_read_file_0"])
@pytest.mark.parametrize("difference", CONVERSATIONS)
def test_a_short_id_must_match_its_conversation(difference, id):
    own, other = CONVERSATIONS[difference]
    store = stored(turn(call(id)), own)
    assert recalled(store, said(call(id)), before=own) == [turn(call(id))]
    assert recalled(store, said(call(id)), before=other) == [said(call(id))]


def test_a_short_id_survives_what_clients_change_as_they_go():
    then = [*picture("data:,a", cache_control={"type": "ephemeral"}), turn(call("call_1")), result("call_1")]
    now = [*picture("data:,a"), said(call("call_1", REWRITTEN), content=TEXT), result("call_1", parts("ok"))]
    assert recalled(stored(turn(call("call_0")), then), said(call("call_0")), before=now)[0] == turn(call("call_0"))


def test_a_short_id_is_found_after_a_request_that_ended_with_the_assistant():
    before = [*ASK, said(content="Earlier.")]
    assert recalled(stored(turn(call("call_0")), before), said(call("call_0"), content=TEXT), before=before) == [
        turn(call("call_0"))
    ]


def test_a_long_id_survives_a_shortened_history():
    assert recalled(stored(turn()), said(call()), before=[{"role": "user", "content": "A summary."}]) == [turn()]


@given(st.text(st.characters()), st.text(st.characters()))
def test_any_text_is_stored_exactly(reasoning, text):
    original = turn(reasoning=reasoning + "\ud83d", text=text)
    assert recalled(stored(original), said(call())) == [original]
    assert recalled(stored(original), original) == [original]


GARBAGE = [
    b"",
    b"\xff\x00",
    b"null",
    b"[]",
    b"{}",
    b"[" * 100_000,
    b"@",
    b"@somebody:elses:key",
    b"@litellm_glm:v1:turn:" + b"0" * 32,
    b'{"reasoning":1,"text":"","calls":{},"shown":""}',
    b'{"reasoning":"","text":"","calls":[],"shown":""}',
    b'{"reasoning":"","text":"","calls":{"a":[1,2]},"shown":""}',
    b'{"reasoning":"Another turn.","text":"","calls":{"a":["b","{}"]},"shown":""}',
]


@pytest.mark.parametrize("garbage", GARBAGE, ids=lambda garbage: repr(garbage[:30]))
def test_garbage_in_the_store_changes_nothing(garbage):
    trips = []
    assert recalled(dict.fromkeys(stored(turn()), garbage), said(call()), trips=trips) == [said(call())]
    assert all(key.startswith("litellm_glm:v1:") for trip in trips for key in trip)


def test_a_pointer_to_itself_is_a_miss():
    assert recalled({key: b"@" + key.encode() for key in stored(turn())}, said(call())) == [said(call())]
