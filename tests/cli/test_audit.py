import json
from pathlib import Path

import pytest

from litellm_glm.cli.audit import layouts, source
from litellm_glm.testing import Usage, chunk, completion
from tests.cli import processes
from tests.support.samples import MESSAGES, TOOLS

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures").glob("*.json"))
CALL = {"index": 0, "id": "call_1", "function": {"name": "read_file", "arguments": '{"path": "é\u2028.py",}'}}
CHUNKS = [chunk(reasoning_content="Read it."), chunk(tool_calls=[CALL]), chunk(finish="tool_calls", usage=Usage(9, 4))]
LINES = [json.dumps(each, ensure_ascii=False) for each in CHUNKS]
BODY = completion(reasoning_content="Read it.", tool_calls=[CALL], finish="tool_calls")
SSE = "".join(f"data: {line}\n\n" for line in [*LINES, "[DONE]"])
REQUEST = {"model": "glm-5.2", "messages": MESSAGES, "tools": TOOLS}
LAYOUTS = [
    ("body", json.dumps(BODY, indent=1)),
    ("jsonl", "\n".join(LINES)),
    ("jsonl", "\n".join([*LINES, "[DONE]"])),
    ("jsonl", "\n".join(json.dumps(each, indent=1) for each in CHUNKS)),
    ("list", json.dumps([*CHUNKS, "[DONE]"], indent=1)),
    ("sse", SSE),
    ("sse", f": keep-alive\nevent: message\n{SSE}"),
    ("fixture", json.dumps({"request": REQUEST, "replies": [{"events": [*CHUNKS, "[DONE]"]}]}, indent=1)),
]
HABITS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n \n") + "\n\n",
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
}


@pytest.fixture
def audit(cli, tmp_path):
    def invoke(content, *arguments):
        path = tmp_path / "reply"
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("audit", path, *arguments)

    return invoke


def kinds(result):
    return [delta["kind"] for delta in json.loads(result.stdout)["deltas"]]


def message_of(result):
    return json.loads(result.stdout)["completion"]["choices"][0]["message"]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("layout", "text"), LAYOUTS, ids=[layout for layout, _ in LAYOUTS])
def test_every_layout_gives_the_same_turn(audit, layout, text, habit):
    result = audit(HABITS[habit](text), "--json")
    assert (result.exit_code, json.loads(result.stdout)["layout"], kinds(result)) == (0, layout, ["trailing_comma"])
    assert json.loads(message_of(result)["tool_calls"][0]["function"]["arguments"]) == {"path": "é\u2028.py"}
    assert message_of(result)["reasoning_content"] == "Read it."


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_the_projects_fixtures(cli, path):
    expected = json.loads(path.read_text(encoding="utf-8"))["expected"]
    result = cli("audit", path, "--json")
    assert kinds(result) == expected["deltas"]
    assert (json.loads(result.stdout)["error"] or {}).get("name") == expected.get("error")
    table = cli("audit", path)
    assert table.exit_code == result.exit_code == ("error" in expected)
    assert path.stem in table.stdout.partition("\n\n")[2]


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_standard_input(cli, arguments):
    printed = cli("audit", *arguments, stdin=SSE).stdout
    assert "standard input: an event stream, with 1 delta." in printed
    assert "read_file {" in printed and "9 in, 4 out" in printed


def test_the_request_turns_markup_into_a_call(audit, tmp_path):
    reply = completion(content="<tool_call>run_tests</tool_call>")
    (tmp_path / "request").write_text("\ufeff" + json.dumps(REQUEST), encoding="utf-8")
    assert kinds(audit(reply, "--json")) == []
    result = audit(reply, "--json", "--request", tmp_path / "request")
    assert message_of(result)["tool_calls"][0]["function"]["name"] == "run_tests"


@pytest.mark.parametrize(
    ("text", "said"), [("[]", "expected a request"), ('{"messages": [1]}', "request is invalid"), ("{", "cut short")]
)
def test_a_bad_request(audit, tmp_path, text, said):
    (tmp_path / "asked.json").write_text(text)
    result = audit(BODY, "--request", tmp_path / "asked.json")
    assert result.exit_code == 2
    assert "asked.json" in result.stderr and said in result.stderr


def test_the_host_decides_what_a_lone_closing_tag_is(audit):
    reply = completion(content="Hmm.</think>Yes.")
    assert (kinds(audit(reply, "--json")), kinds(audit(reply, "--json", "--host", "vllm"))) == ([], ["think_tags"])


@pytest.mark.parametrize("template", ["%s", "[%s]", "data: %s"])
def test_the_model_that_the_reply_names_is_used(audit, template):
    boxed = chunk(content="<|begin_of_box|>4<|end_of_box|>", finish="stop")
    found = [kinds(audit(template % json.dumps(boxed | {"model": name}), "--json")) for name in ("glm-5.2", "glm-4.5v")]
    assert found == [[], ["box_markers"]]


@pytest.mark.parametrize("text", ["{}\n" * 4, "[{}, {}, {}, {}]"])
def test_too_many_chunks_are_refused(audit, monkeypatch, text):
    monkeypatch.setattr(layouts, "MAX_CHUNKS", 3)
    assert "more than 3 chunks" in audit(text).stderr


def test_strict_fails_on_a_repair(audit):
    assert (audit(BODY, "--strict").exit_code, audit(completion(content="Hi"), "--strict").exit_code) == (1, 0)


@pytest.mark.parametrize("template", ["%s", "[%s]", "data: %s"])
def test_numbers_keep_their_spelling(audit, template):
    call = '{"index": 0, "id": "c", "function": {"name": "f", "arguments": {"v": 1.10}}}'
    text = template % f'{{"choices": [{{"delta": {{"tool_calls": [{call}]}}, "finish_reason": "tool_calls"}}]}}'
    assert message_of(audit(text, "--json"))["tool_calls"][0]["function"]["arguments"] == '{"v": 1.10}'


@pytest.mark.parametrize(
    ("content", "name", "line"),
    [
        ("\n".join(LINES[:2]), "StreamAssemblyError", None),
        (f"data: {LINES[0]}\n\ndata: {LINES[1][:20]}\n\ndata: {LINES[2]}\n\n", "StreamAssemblyError", 3),
        (f"data: {LINES[0]}\n\ndata: {LINES[1][:20]}", "StreamAssemblyError", 3),
        ({"error": {"code": "1113", "message": "No balance"}}, "HostError", None),
        ({"hello": "world"}, "UnsupportedProtocolShape", None),
    ],
)
def test_a_broken_turn_is_a_finding(audit, content, name, line):
    result = audit(content, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["completion"]) == (1, None)
    assert (report["error"]["name"], report["error"]["line"]) == (name, line)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (" \n", "it is empty"),
        (b"\n\n{\xff}", "line 3: this is not UTF-8"),
        (SSE.encode("utf-16"), "line 1: this is not UTF-8"),
        ("HTTP/1.1 200 OK\n\n{}", "line 1: expected JSON or a data: line, but found 'HTTP/1.1 200 OK'"),
        (f"{LINES[0]}\n\n{LINES[1][:30]}", "line 3: the JSON that starts here is cut short"),
        (f"{LINES[0]}\n{LINES[1][:10]}\n{LINES[2]}", "line 2: invalid JSON at column 11"),
        ('{\n"a": 1,\n"b" 2}', "line 3: invalid JSON at column 5"),
        (f"{LINES[0]}\n7\n", "line 2: expected a chunk"),
        (f"{json.dumps(BODY)}\n{json.dumps(BODY)}", "line 2: a second reply"),
        (SSE * 2, "line 9: a second reply"),
        ("\n".join([*LINES, "[DONE]", *LINES]), "line 5: a second reply"),
        ([BODY, BODY], "item 2: a second reply"),
        (f"data: {LINES[0]}\n\nINFO got a chunk\n", "line 3: expected a data: line"),
        ([CHUNKS[0], 7], "item 2: expected a chunk"),
        ("[]", "no chunks"),
        ("[DONE]", "expected a JSON object"),
        ("null", "expected a JSON object"),
        (REQUEST, "this is a request"),
        ("[" * 100_000, "nested too deeply"),
        ({"request": REQUEST, "replies": []}, "wrong at replies"),
        ({"request": REQUEST, "replies": [{"status": 200}]}, "replies.0: a reply has either body or events"),
        ({"request": {}, "replies": [{"body": BODY}]}, "model must be a string"),
        ({"request": REQUEST, "replies": [{"body": BODY}], "settings": {"reask": 1}}, "'reask' is not a setting"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unreadable_input_names_the_cause_and_the_place(audit, content, said):
    result = audit(content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_a_missing_file_and_a_folder(cli, tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        result = cli("audit", path)
        assert result.exit_code == 2 and f"{path}: " in result.stderr


def test_a_folders_fixtures_are_found_in_any_letter_case(cli, tmp_path):
    fixture = {"request": {"model": "glm-5.2", "messages": [{"role": "user", "content": "Go."}]}}
    for name in ("one.json", "TWO.JSON"):
        (tmp_path / name).write_text(json.dumps(fixture | {"replies": [{"body": completion(content="Hi.")}]}))
    assert json.loads(cli("audit", tmp_path, "--json").stdout)["played"] == 2


def test_input_past_the_limit_is_refused(cli, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    result = cli("audit", tmp_path / "huge")
    assert result.exit_code == 2 and "larger than 64 MiB" in result.stderr


def test_model_text_stays_text(audit):
    printed = audit(completion(content="\x1b[2J[red]Hi[/red]\r\nError: fake \ud83d")).stdout
    assert r"\x1b[2J[red]Hi[/red]\r" in printed
    assert "\nError: fake" not in printed


def test_a_terminal_without_unicode(tmp_path):
    (tmp_path / "reply").write_text(SSE, encoding="utf-8")
    done = processes.run("audit", tmp_path / "reply", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, "")
    assert r"\xe9" in done.stdout
