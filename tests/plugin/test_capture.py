"""With a folder set by the operator, what went wrong is saved for `audit`."""

import json
import stat
import threading
from types import SimpleNamespace

import litellm
import pytest
from typer.testing import CliRunner

from litellm_glm.cli import app
from litellm_glm.plugin import capture
from litellm_glm.testing import FAULTS, Body, Call, Refusal, Turn
from tests.support.doors import SDK, sdk_target
from tests.support.samples import KEY, MESSAGES, TOOLS

pytestmark = pytest.mark.doors(*SDK)
CUT, WHOLE = Turn(calls=[Call("read_file", '{"path": "Mak')]), Turn(calls=[Call("read_file", {"path": "Makefile"})])


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """The files, once they have been written."""
    monkeypatch.setenv(capture.FOLDER_VARIABLE, str(tmp_path / "saved"))

    def files():
        for thread in threading.enumerate():
            if thread.name == "litellm-glm-capture":
                thread.join()
        return sorted((tmp_path / "saved").glob("*"))

    return files


def audit(path):
    result = CliRunner().invoke(app, ["audit", str(path), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_a_second_ask_is_saved_in_private_and_replays(door, host, saved):
    host.script(WHOLE, CUT, WHOLE)
    door.ask(), door.ask()

    [path] = saved()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    assert json.loads(path.read_text())["response_id"]
    code, played = audit(path)
    [call] = played["completion"]["choices"][0]["message"]["tool_calls"]
    assert (code, json.loads(call["function"]["arguments"])) == (0, {"path": "Makefile"})


def test_a_folder_is_one_table(door, host, saved):
    host.script(CUT, WHOLE, CUT, CUT, Refusal(1302))
    assert [bool(door.ask().error) for _ in range(3)] == [False, True, True]

    code, table = audit(saved()[0].parent)
    rows = [list(row.values()) for row in table["rows"]]
    assert rows == [["glm-5.2", "zai", "arguments_invalid", 2, 1], ["glm-5.2", "zai", "HostError", 1, 1]]
    assert (code, table["played"], table["unread"]) == (1, 3, [])


def test_a_file_that_is_no_fixture_is_named_and_the_rest_is_counted(door, host, saved):
    host.script(CUT, WHOLE)
    door.ask()
    (folder := saved()[0].parent).joinpath("notes.json").write_text("{")

    code, table = audit(folder)
    assert (code, table["played"], ["notes.json" in each for each in table["unread"]]) == (2, 1, [True])


def test_a_key_that_the_host_echoes_is_not_saved(door, host, saved):
    host.script(Body({"error": {"message": f"Bad key {KEY}"}}, 400))
    door.ask()
    [path] = saved()
    assert "Bad key [key]" in path.read_text() and KEY not in path.read_text()


def test_nothing_is_saved_when_message_logging_is_off(door, host, saved, monkeypatch):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    host.script(CUT, CUT)
    assert door.ask().error and not saved()


def test_nothing_is_saved_of_a_call_that_is_not_to_be_logged(door, host, saved):
    host.script(CUT, CUT)
    assert door.ask(**{"no-log": True}).error and not saved()


@pytest.mark.parametrize(("bound", "value", "kept"), [("MAX_FILES", 2, 2), ("MAX_BYTES", 10, 0)])
def test_the_oldest_go_first_and_other_files_stay(door, host, saved, monkeypatch, tmp_path, bound, value, kept):
    monkeypatch.setattr(capture, bound, value)
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / "a.json").write_text("Mine.")
    for number in range(3):
        host.script(Body({"error": {"message": f"Number {number}"}}, 400))
        door.ask()
        mine, *ours = saved()
    assert (mine.read_text(), len(ours)) == ("Mine.", kept)
    assert not any("Number 0" in path.read_text() for path in ours)


def test_a_stalled_or_broken_disk_costs_only_the_capture(door, host, saved, tmp_path, caplog):
    (tmp_path / "saved").write_text("A file is in the way.")
    host.script(CUT, WHOLE)
    with capture._writing:
        assert door.ask().error is None
    assert not saved() and "was not saved" in caplog.text


def test_a_process_that_may_start_no_thread_still_answers(host, saved, monkeypatch):
    def refuse():
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(capture, "threading", SimpleNamespace(Thread=lambda **_: SimpleNamespace(start=refuse)))
    host.script(CUT, WHOLE)
    assert litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS).choices[0].message.tool_calls


def test_a_key_in_a_dropped_tool_is_not_saved(door, host, saved):
    host.script(CUT, WHOLE)
    mcp = {"type": "mcp", "server_label": "a", "authorization": "mine-1", "headers": {"x-mine": "mine-2"}}
    door.ask(tools=[*TOOLS, mcp], drop_params=True)
    [path] = saved()
    assert "server_label" in path.read_text() and "mine-" not in path.read_text()


def test_a_dropped_connection_replays_as_one(door, host, saved):
    host.script(FAULTS["cut_stream"](WHOLE))
    door.ask()
    played = audit(saved()[0])[1]
    assert ([each["kind"] for each in played["deltas"]], played["error"]["name"]) == (
        ["stream_cut"],
        "StreamAssemblyError",
    )


def test_a_custom_tool_replays_under_the_rules_of_responses(host, saved):
    host.script(Turn(""), Turn(calls=[Call("apply_patch", "*** Begin Patch")]))
    litellm.responses(**sdk_target(host), input="Go.", tools=[{"type": "custom", "name": "apply_patch"}])
    assert audit(saved()[0])[1]["error"] is None
