"""`stream_arguments`: calls go out while they are written."""

import threading

import pytest

from litellm_glm.core.pieces import Arguments, Text
from litellm_glm.errors import GLMError
from litellm_glm.testing import DONE, Events, chunk
from tests.replies import playing
from tests.replies.playing import Said, call, fragment, stream
from tests.support.doors import STREAMED

LIVE = {"stream_arguments": True}
A, B = '{"path":"a.py"}', '{"path":"b.py"}'


def play(*replies, settings=None, **request):
    return playing.play(*replies, stream=True, settings=LIVE | (settings or {}), **request)


def arguments_in(pieces):
    return "".join([piece.text for piece in pieces if isinstance(piece, Arguments)])


def test_all_but_the_last_closing_fragment_goes_out_live():
    calls = [call("read_file", A, "x"), call("read_file", B, "y")]
    played = play(Said("Looking.", calls=calls, piece=1))
    assert (arguments_in(played.live), played.message["tool_calls"], played.text) == (A + B[:-1], calls, None)


def test_ids_and_indexes_are_still_fixed():
    events = [
        event
        for index, id in ((3, None), (5, "x"), (7, "x"))
        for event in (fragment(A[:9], "read_file", index=index, id=id), fragment(A[9:], index=index))
    ]
    played = play(stream(*events))
    assert (arguments_in(played.live), played.calls) == (A + A + A[:9], [("read_file", {"path": "a.py"})] * 3)
    assert len({each["id"] for each in played.shown_calls} - {""}) == 3


def test_white_space_after_one_call_does_not_reach_the_next():
    played = play(Said(calls=[call("read_file", A + " ", "x"), call("read_file", B, "y")], piece=1))
    assert played.message["tool_calls"] == [call("read_file", A, "x"), call("read_file", B, "y")]


def test_held_text_never_comes_between_a_calls_fragments():
    played = play(Said("\n", calls=[call("read_file", A)]), settings={"preamble": "keep"})
    assert [type(piece) for piece in played.pieces] == [Arguments, Text]


@pytest.mark.parametrize(
    ("arguments", "finish"), [(A[:-1], ""), (A + B, ""), (A[:-1] + ",}", ""), (A, "length"), (A, "network_error")]
)
def test_a_call_that_breaks_after_it_began_is_an_error_and_never_parses(arguments, finish):
    played = play(Said(calls=[call("read_file", arguments)], finish=finish, piece=1), Said("Another answer."))
    assert isinstance(played.error, GLMError)
    assert (len(played.sent), "}" in arguments_in(played.pieces)) == (1, False)


def test_a_call_that_has_not_begun_is_still_repaired_or_asked_again():
    sound = [("read_file", {"path": "a.py"})]
    assert play(Said(calls=[call("read_file", A[:-1] + ",}")], piece=99)).calls == sound
    assert play(Said(calls=[call("read_file</arg_key>", A)])).calls == sound
    assert play(Said(calls=[call("read_file", "")]), Said(calls=[call("read_file", A)])).calls == sound


def test_a_wrong_type_that_has_gone_out_is_delivered_and_reported():
    played = play(Said(calls=[call("read_file", '{"line":"3","path":"a"}')]))
    assert (played.calls, played.deltas[-1]) == ([("read_file", {"line": "3", "path": "a"})], "schema_missed")


def test_a_forbidden_call_is_never_shown():
    both = Said(calls=[call("read_file", A, "x"), call("read_file", B, "y")])
    assert play(both, parallel_tool_calls=False).message["tool_calls"] == both.calls[:1]
    assert play(both, Said("No."), tool_choice="none").calls == []


@pytest.mark.doors(*STREAMED)
def test_the_client_sees_arguments_while_the_host_is_still_writing(door):
    seen, in_time = threading.Event(), []
    opening = fragment(A[:9], "read_file", index=0, id="x")
    events = [opening, lambda: in_time.append(seen.wait(20)), fragment(A[9:], index=0), chunk(finish="stop"), DONE]
    outcome = door.ask(Events(events), settings=LIVE, watch=lambda so_far: so_far.tool_calls and seen.set())
    assert (outcome.tool_calls, outcome.finish, in_time) == ([call("read_file", A, "x")], "tool_calls", [True])


@pytest.mark.doors(*STREAMED)
def test_a_broken_call_ends_the_clients_stream_in_an_error(door):
    events = [fragment(A[:9], "read_file", index=0, id="x"), chunk(finish="tool_calls"), DONE]
    outcome = door.ask(Events(events), settings=LIVE)
    assert ("MalformedToolArguments" in str(outcome.error), outcome.finish, door.host.request_count) == (True, None, 1)
