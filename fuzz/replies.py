"""Coverage-guided fuzzing of all that reads a reply. It needs atheris, and is not part of CI.

python -m fuzz.replies CORPUS_DIRECTORY -max_total_time=600
"""

import json
import sys
from itertools import batched
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["litellm_glm"], exclude=["litellm_glm.testing"]):
    from tests.replies import invariants
    from tests.replies.playing import markup

from litellm_glm.testing import CHARACTERS, Call, Turn
from tests.replies.scripts import sound_script
from tests.support.samples import TOOLS

ROOT = Path(__file__).parents[1]
# In a text, each byte from 0x80 on stands for one of these, so that one mutation can make a whole tag.
TOKENS = (
    *("<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>", "<think>", "</think>"),
    *("<|begin_of_box|>", "<|end_of_box|>", "```", "\n", "    ", "END", "&lt;", "\\u003c", "北", "😀", "é"),
    *("<|observation|>", "\ufffd", "京很好。"),
    *(*invariants.NAMES, "path", "text", '"path":', '"line":', markup("read_file", path="a"), markup("run_tests")),
)
LOSSY_SERVERS = ("vllm", "ollama")


def text_of(data):
    return "".join([chr(byte) if byte < 0x80 else TOKENS[byte % len(TOKENS)] for byte in data[:128]])


def pick(options, byte):
    return options[byte % len(options)]


def wire(variant, size, data):
    invariants.check_bytes(data, range(0, len(data), size), pick(invariants.REQUESTS, variant))


def wire_with_logprobs(variant, size, data):
    invariants.check_bytes(data, range(0, len(data), size), {"host": pick(LOSSY_SERVERS, variant)})


def text(variant, size, data):
    invariants.check_text(text_of(data), size, pick(invariants.REQUESTS, variant))
    invariants.check_echo_never_runs(text_of(data), size)


def arguments(_, size, data):
    invariants.check_arguments(text_of(data), size)


def fragments(_, __, data):
    numbers = map(int.from_bytes, batched(data[:32], 2, strict=False))
    invariants.check_fragments([pick(invariants.FRAGMENTS, number) for number in numbers])


def tokens(variant, size, data):
    invariants.check_tokens(text_of(data[: size % 16]), text_of(data[size % 16 : 48]), pick(LOSSY_SERVERS, variant))


def loop(variant, size, data):
    invariants.check_loop(text_of(data[:variant]), text_of(data[variant:]) or "a", 16 * size + 500)


TARGETS = (wire, wire_with_logprobs, text, arguments, fragments, tokens, loop)


def check(data):
    """The first bytes choose the target, its variant and the size of the pieces."""
    if len(data) > 3:
        pick(TARGETS, data[0])(data[1], data[2] + 1, data[3:])


def seeds():
    for path in sorted(ROOT.glob("fixtures/*.json")):
        reply = json.loads(path.read_text(encoding="utf-8"))["replies"][0]
        lines = [event if isinstance(event, str) else json.dumps(event) for event in reply.get("events", ())]
        yield wire, 0, ("".join([f"data: {line}\n\n" for line in lines]) or json.dumps(reply["body"])).encode()
    for variant, host in enumerate(LOSSY_SERVERS):
        for turn in (Turn("a北京😀", reasoning="é"), Turn(calls=[Call("read_file", {"path": "a北😀"})])):
            (reply,) = sound_script(turn, CHARACTERS[host]).replies
            body = {"model": "glm-5.2", "tools": TOOLS, "stream": True, "logprobs": True}
            yield wire_with_logprobs, variant, b"".join(reply(body))
        for path in sorted(ROOT.glob(f"tests/hosts/saved/{host}.*")):
            _, *lines = path.read_bytes().splitlines()  # the first tells of the request
            yield wire_with_logprobs, variant, b"".join([b"data: %b\n\n" % line for line in lines])
        yield tokens, variant, b"Plan." + markup("read_file", path="a").encode()
    yield text, 0, markup("read_file", "\n", path="a").encode()
    yield arguments, 0, b'{"path": "a", "line": "1",}'
    yield fragments, 0, bytes(range(8))
    yield loop, 3, b"So: wait. "


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    (corpus := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for number, (target, variant, data) in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(bytes([TARGETS.index(target), variant, 36]) + data)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
