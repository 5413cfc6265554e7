"""Turns whose meaning is known, spoiled by the simulated host's faults: the caller gets that meaning, or an error."""

import random
from dataclasses import replace

from litellm_glm.testing import FAULTS, Call, Turn
from tests.replies.playing import Said, call, markup, play

_EXAMPLE = markup("write_file", path="a", text="b")
# Whole sentences and blocks that talk about tags, markup and repetition. Any row of them is a sound text.
_TALK = [
    "It builds.",
    "北京很好。😀",
    "Check that a < b.",
    f"GLM writes `{_EXAMPLE}` for a call.",
    f"A call such as {_EXAMPLE} is parsed by the server.",
    f"\n```xml\n{_EXAMPLE}\n```\n",
    f"\n> {_EXAMPLE}\n\n",
    f"Another family writes {markup('format_disk', drive='c')} instead.",
    "The <tool_call> tag opens it, and </tool_call> closes it.",
    "Split it on </think> and keep the rest.",
    'Use text.split("</think>")[-1] for that.',
    "Reasoning stands between <think> and </think> tags.",
    "Strip <|begin_of_box|> and <|end_of_box|> first.",
    '\n```py\ntext.replace("<|begin_of_box|>x<|end_of_box|>", "")\n```\n',
    "It ends with <|observation|> or <|user|>.",
    "No. " * 150,
    "\n" + "| a | b |\n" * 60,
]
_VALUES = [*_TALK, "", "null", "007", '["a"]', "  two\r\n\tlines\n", '"quoted"', "\\n", "a </arg_value> b"]
# The others need a demand of the caller's, or a connection, or add text that is then the model's own.
_FAULTS = sorted(FAULTS.keys() - {"preamble", "ignored_tool_choice", "fenced_json", "ignored_schema", "no_finish"})


def sound_turn(chance):
    def talk(most):
        return " ".join(chance.choices(_TALK, k=chance.randint(1, most)))

    calls = [
        Call("write_file", {"path": f"{at}.txt", "text": chance.choice(_VALUES)})
        if chance.random() < 0.5
        else Call("read_file", {"path": f"{at}{chance.choice(_VALUES)}", "line": chance.randint(-5, 10**18)})
        for at in range(chance.choice([0, 0, 1, 1, 3]))
    ]
    text = talk(4) if not calls or chance.random() < 0.3 else ""
    if calls and "A call such as" in text:
        text = ""  # beside real calls, unquoted markup is doubted wherever it stands
    return Turn(text, reasoning=chance.choice(["", "Plan.\n", talk(3)]), calls=calls)


def laid_out(turn, piece):
    ids = [f"call_{at}" if each.id is True else each.id for at, each in enumerate(turn.calls)]
    calls = [call(each.name, each.argument_text, id) for each, id in zip(turn.calls, ids, strict=True)]
    return Said(turn.text, turn.reasoning, calls, "network_error" if turn.ending else turn.finish, piece=piece)


def check(seed):
    """Returns how the request ended: `untouched`, `recovered` or `refused`."""
    chance = random.Random(seed)
    meant = sound_turn(chance)
    request = {"host": chance.choice(["zai", "generic"]), "model": chance.choice(["glm-5.2", "glm-4.6v"])}
    request["settings"] = {"preamble": chance.choice(["hide", "keep"])}
    piece, calls = chance.choice([1, 3, 17, 500]), [(each.name, each.arguments) for each in meant.calls]
    sound = laid_out(meant, piece)

    if chance.random() < 0.5:
        plain, streamed = (play(sound, stream=stream, **request) for stream in (False, True))
        assert plain.gist == streamed.gist
        assert (plain.calls, plain.message.get("reasoning_content", "")) == (calls, meant.reasoning)
        assert (plain.text or plain.exchange.report()["preamble"] or "") == meant.text
        assert (len(plain.sent), len(streamed.sent), set(plain.deltas) - {"preamble"}) == (1, 1, set())
        return "untouched"

    fault = chance.choice(_FAULTS)
    # Tags cannot carry text that has them, and markup after talk of markup is rightly doubted.
    meant = replace(meant, reasoning="Plan.") if fault in ("think_tags", "markup_in_reasoning") else meant
    broken = laid_out(FAULTS[fault](meant), max(piece, 50) if "loop" in fault else piece)
    plain, streamed = (play(broken, sound, stream=stream, **request) for stream in (False, True))
    assert not plain.error, fault
    for played in (plain, streamed):
        assert played.error or (played.calls, played.finish) == (calls, "tool_calls" if calls else "stop"), fault
        assert played.error or calls or played.text.strip() == meant.text.strip(), fault
    # Only text that has gone out can keep a stream from a second ask.
    assert not streamed.error or (streamed.shown("content") and not streamed.shown_calls), fault
    return "refused" if streamed.error else "recovered"
