"""Coverage-guided fuzzing of the stream, markup and argument parsers. It needs atheris, and is not part of CI.

python -m fuzz.replies CORPUS_DIRECTORY -max_total_time=600
"""

import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["litellm_glm"], exclude=["litellm_glm.testing"]):
    from tests.replies import invariants
    from tests.replies.playing import markup

FIXTURES = Path(__file__).parents[1] / "fixtures"
# In a text, each byte from 0x80 on stands for one of these, so that one mutation can make a whole tag.
TOKENS = (
    *("<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>", "<think>", "</think>"),
    *("<|begin_of_box|>", "<|end_of_box|>", "```", "\n", "    ", "END", "&lt;", "\\u003c", "北", "😀"),
    *(*invariants.NAMES, "path", "text", '"path":', '"line":', markup("read_file", path="a"), markup("run_tests")),
)
BYTES, TEXT, ARGUMENTS = range(3)


def check(data):
    """The first bytes choose the parser, the request and the size of the pieces."""
    if len(data) < 3:
        return
    parser, request, size, rest = (
        data[0] % 3,
        invariants.REQUESTS[data[1] % len(invariants.REQUESTS)],
        data[2],
        data[3:],
    )
    if parser == BYTES:
        invariants.check_bytes(rest, range(0, len(rest), size + 1), request)
        return
    text = "".join([chr(byte) if byte < 0x80 else TOKENS[byte % len(TOKENS)] for byte in rest[:128]])
    if parser == TEXT:
        invariants.check_text(text, size + 1, request)
        invariants.check_echo_never_runs(text, size + 1)
    else:
        invariants.check_arguments(text, size + 1)


def seed(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    for path in FIXTURES.glob("*.json"):
        reply = json.loads(path.read_text(encoding="utf-8"))["replies"][0]
        lines = [event if isinstance(event, str) else json.dumps(event) for event in reply.get("events", ())]
        wire = "".join([f"data: {line}\n\n" for line in lines]) or json.dumps(reply["body"])
        (corpus / path.stem).write_bytes(bytes([BYTES, 0, 40]) + wire.encode())
    (corpus / "markup").write_bytes(bytes([TEXT, 0, 6]) + markup("read_file", "\n", path="a").encode())
    (corpus / "arguments").write_bytes(bytes([ARGUMENTS, 0, 6]) + b'{"path": "a", "line": "1",}')


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
