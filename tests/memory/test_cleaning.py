"""Reasoning that is known to be GLM's is taken out, in any form, and nothing else is."""

import copy

import pytest

from litellm_glm.memory.cleaning import Cleaning
from litellm_glm.memory.records import mark_key

OURS, ALSO_OURS = "\nFirst this. Then that. ", "A second turn."
TEXT = {"type": "text", "text": "Hello.", "cache_control": {"type": "ephemeral"}}
SIGNED = {"type": "thinking", "thinking": "Theirs.", "signature": "c2ln"}
CALLS = [{"id": "call_0", "type": "function", "function": {"name": "f", "arguments": "{}"}}]


def said(content="Hello.", **fields):
    return {"role": "assistant", "content": content, **fields}


def block(text=OURS, signature=""):
    return {"type": "thinking", "thinking": text, "signature": signature}


def item(field, text=OURS, **fields):
    return {"type": "reasoning", field: [{"type": "summary_text", "text": text}], **fields}


def cleaned(entry):
    before, cleaning = copy.deepcopy(entry), Cleaning([entry])
    kept = cleaning.without({mark_key(OURS), mark_key(ALSO_OURS)}.intersection(cleaning.wanted))
    assert entry == before
    return kept[0] if kept else None


GLMS = {
    "field": (said(reasoning_content=OURS, name="bot"), said(name="bot")),
    "trimmed": (said(None, reasoning=OURS.strip(), tool_calls=CALLS), said(None, tool_calls=CALLS)),
    "details": (said(reasoning=OURS, reasoning_details=[{"type": "reasoning.text", "text": OURS}]), said()),
    "blocks": (said(reasoning_content=OURS, thinking_blocks=[block()]), said()),
    "items": (said(reasoning_items=[item("summary")]), said()),
    "extras": (said(reasoning=OURS, provider_specific_fields={"reasoning": OURS, "refusal": None}), said()),
    "think text": (said(f"<think>{OURS}</think>\nHello."), said()),
    "think text and the field": (said(f"<think>{OURS}</think>Hello.", reasoning_content=OURS), said()),
    "think text as a part": (said([{"type": "text", "text": f"<think>{OURS}</think>"}, TEXT]), said([TEXT])),
    "a part": (said([block(), TEXT]), said([TEXT])),
    "two parts": (said([block("First this."), TEXT, block("Then that.")]), said([TEXT])),
    "two turns": (said([block(), TEXT, block(ALSO_OURS), block("Unknown.")]), said([TEXT, block("Unknown.")])),
    "before a fallback's thinking": (said([block(), SIGNED, TEXT]), said([SIGNED, TEXT])),
    "before a fallback's signature": (
        said(reasoning_content=OURS, provider_specific_fields={"thought_signatures": ["c2ln"]}),
        said(provider_specific_fields={"thought_signatures": ["c2ln"]}),
    ),
    "nothing but a part": (said([block()]), None),
    "nothing but the field": (said(None, reasoning_content=OURS), None),
    "an item's content": (item("content", id="rs_1"), None),
    "an item's summary": (item("summary"), None),
}


@pytest.mark.parametrize("form", GLMS)
def test_glms_reasoning_is_taken_out(form):
    entry, expected = GLMS[form]
    assert cleaned(entry) == expected


@pytest.mark.parametrize(
    "entry",
    [
        said(reasoning_content="Its own.", provider_specific_fields={"refusal": None}),
        said("<think>Its own.</think>Hello."),
        said([SIGNED, block("Unknown."), TEXT]),
        said([block(signature="c2ln")]),
        said(f"It thought: {OURS}"),
        said("", reasoning_content="", thinking_blocks=[]),
        said([]),
        said([None, 1, "text"], reasoning=7, reasoning_details=[None], provider_specific_fields="odd"),
        {"role": "user", "content": f"<think>{OURS}</think>", "reasoning_content": OURS},
        item("summary", "Its own."),
        item("summary", encrypted_content="c2ln"),
        {"type": "reasoning", "summary": None},
        "not a message",
    ],
)
def test_everything_else_is_the_same_object(entry):
    assert cleaned(entry) is entry


def test_a_history_without_unsigned_reasoning_needs_no_store():
    assert Cleaning([said(), said([SIGNED, TEXT]), item("summary", encrypted_content="c2ln")]).wanted == []
