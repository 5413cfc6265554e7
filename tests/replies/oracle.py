"""The oracle. It knows what the model meant, and the caller must get that meaning or a named error."""

import json

from litellm_glm.core.reply.transcript import CharactersLost
from litellm_glm.schema import jsontext
from tests.replies.playing import new_server, play

ENDINGS = UNTOUCHED, REPAIRED, ASKED_AGAIN, REFUSED = (
    "Sound, and untouched",
    "Repaired",
    "Asked again, and right",
    "A named error",
)
_NO_FAULT_OF_THE_TURN = {"preamble", "reasoning_field"}


def check(script):
    """How the request ended for a plain caller and for a streaming one. A wrong turn raises."""
    try:
        plain = _played(script, stream=False)
        endings = [_ending(script, plain)]
        streamed = _played(script, stream=True)
        endings.append(_ending(script, streamed))
        if script.fault is None and not script.on_own_server:
            assert plain.gist == streamed.gist, "plain and streamed differ"
    except Exception as error:
        error.add_note(f"To replay it: python -m benchmarks.turns --replay {script.seed}")
        raise
    return endings


def _played(script, stream):
    caller = new_server() if script.on_own_server else None
    return play(*script.replies, host=script.host.name, caller=caller, stream=stream, **script.request)


def _ending(script, played):
    lost_characters = script.loses_characters and any(type(ask.error) is CharactersLost for ask in played.exchange.asks)
    if played.error:
        _check_error(script, played, may_fail=lost_characters)
        return REFUSED
    _check_meaning(script, played)
    if script.fault is None and not lost_characters:
        _check_untouched(script, played)
    return ASKED_AGAIN if len(played.sent) > 1 else REPAIRED if script.fault else UNTOUCHED


def _check_error(script, played, *, may_fail):
    assert script.fault or may_fail, f"a sound turn was refused: {played.error!r}"
    shown = played.shown_calls
    if shown:
        assert script.request["settings"]["stream_arguments"], "a call went out before an error"
        assert jsontext.decode(shown[-1]["function"]["arguments"].encode()) is None, "a refused call could be run"
    # Only what has gone out can keep a request from a second ask.
    excused = script.persists or may_fail or shown or played.shown("content")
    assert excused, f"a second ask would have served: {played.error!r}"


def _check_meaning(script, played):
    meant, message = script.meant, played.message
    # As JSON, so that true is not 1.
    calls = json.dumps([(call.name, call.arguments) for call in meant.calls])
    assert json.dumps(played.calls) == calls, f"the calls are {played.calls}"
    assert played.finish == ("tool_calls" if meant.calls else "stop"), f"the finish reason is {played.finish}"
    assert len({call["id"] for call in message.get("tool_calls", ())} - {"", None}) == len(meant.calls), "bad ids"
    assert meant.reasoning.strip() in message.get("reasoning_content", ""), "reasoning is lost"

    texts = {meant.text.strip()}
    if script.fault == "preamble":
        texts.add(script.first.text)
    elif meant.calls and script.fault and not script.first.text.startswith(meant.text):
        texts.add("")  # the fault took the place of the text beside the calls
    assert _text_of(played).strip() in texts, f"the text is {_text_of(played)!r}"


def _check_untouched(script, played):
    meant, message = script.meant, played.message
    assert (len(played.sent), set(played.deltas) - _NO_FAULT_OF_THE_TURN) == (1, set()), f"it met {played.deltas}"
    assert (_text_of(played), message.get("reasoning_content", "")) == (meant.text, meant.reasoning), "words changed"
    if not script.on_own_server:  # there, calls have neither ids nor JSON before we have read them
        sent = [(call["id"], call["function"]["arguments"]) for call in message.get("tool_calls", ())]
        assert sent == [(call.id, call.argument_text) for call in meant.calls], "a call changed"


def _text_of(played):
    return played.text or played.exchange.report()["preamble"] or ""
