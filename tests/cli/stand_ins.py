"""Programs that stand in for the coding agents, on a PATH that holds nothing else."""

import json
import subprocess
import sys
import time
from pathlib import Path

from litellm_glm.testing.offline import OFFLINE
from tests.cli.processes import HUNG

_OPENING = """
import json, os, signal, sys, time
from pathlib import Path

def say(**facts):
    print(json.dumps(facts), flush=True)

def post(path, body, key=os.environ.get("ANTHROPIC_AUTH_TOKEN")):
    import httpx
    url, headers = os.environ["ANTHROPIC_BASE_URL"] + path, {"authorization": f"Bearer {key}"}
    body = {"model": os.environ["ANTHROPIC_MODEL"], **body}
    return httpx.post(url, json=body, headers=headers, timeout=None)

def files():
    return {str(path): path.read_text() for path in Path(os.environ["TMPDIR"]).rglob("*") if path.is_file()}
"""
TELLS_ALL = "say(arguments=sys.argv[1:], variables=dict(os.environ), files=files())"


class Bench:
    def __init__(self, folder):
        self.bin, self.temporary, self.project = (folder / name for name in ("bin", "temporary", "project"))
        for each in (self.bin, self.temporary, self.project):
            each.mkdir()
        self.variables = OFFLINE | {
            "LITELLM_MODE": "PRODUCTION",
            "PATH": str(self.bin),
            "HOME": str(folder),
            "TMPDIR": str(self.temporary),
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        self.started = []

    def install(self, name, program):
        (self.bin / name).write_text(f"#!{sys.executable}\n{_OPENING}\n{program}")
        (self.bin / name).chmod(0o755)

    def start(self, *arguments, prelude="", stdin=subprocess.PIPE, **variables):
        """In a session of its own, so that it has no terminal unless `prelude` takes one."""
        # Without the working directory on the import path, as the installed command is.
        main = f"import sys; del sys.path[0]\n{prelude}\nfrom litellm_glm.cli import app; app()"
        process = subprocess.Popen(
            [sys.executable, "-c", main, "run", *map(str, arguments)],
            env=self.variables | variables,
            cwd=self.project,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def close(self):
        for process in self.started:
            with process:
                process.kill()


def heard(process):
    return json.loads(process.stdout.readline() or process.stderr.read())


def eventually(condition):
    deadline = time.monotonic() + HUNG
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def state_of(pid):
    """The first letter that `ps` shows, such as T for stopped. Nothing for a process that has ended."""
    shown = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return shown.stdout.strip()[:1].replace("Z", "")


def children_of(pid):
    return set(map(int, subprocess.check_output(["pgrep", "-P", str(pid)], text=True).split()))
