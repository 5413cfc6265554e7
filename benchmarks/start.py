"""How long `litellm-glm run` takes to start an agent and to answer it, beside a bare LiteLLM proxy."""

import argparse
import compileall
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from litellm_glm.testing import SimulatedHost
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import KEY

_ROOT = Path(__file__).parent.parent
_COMMAND = [sys.executable, "-m", "litellm_glm"]
_BODY = {"model": "glm-5.2", "messages": [{"role": "user", "content": "Go."}]}
# Each child prints the clock when it starts, and again when it has an answer.
_AGENT = f"""#!{sys.executable}
import time; print(time.time())
import os, urllib.request as http
headers = {{"authorization": "Bearer " + os.environ["ANTHROPIC_AUTH_TOKEN"], "content-type": "application/json"}}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/chat/completions"
http.urlopen(http.Request(url, {json.dumps(_BODY).encode()!r}, headers)).read()
print(time.time())
"""
_PROGRAM = """
import time; print(time.time())
import sys, litellm
litellm.completion(sys.argv[1] + "/glm-5.2", [{"role": "user", "content": "Go."}])
print(time.time())
"""


def _clock_readings(command, folder):
    return map(float, subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split())


def help_page(folder):
    subprocess.run([*_COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)
    return None, time.time()


def bare_proxy(folder):
    config = {
        "model_list": [{"model_name": "glm-5.2", "litellm_params": {"model": "zai/glm-5.2"}}],
        "litellm_settings": {"custom_provider_map": []},
    }
    headers = {"authorization": f"Bearer {MASTER_KEY}", "content-type": "application/json"}
    with proxy_process(config, folder) as proxy:
        listening = time.time()
        request = urllib.request.Request(f"{proxy.url}/v1/chat/completions", json.dumps(_BODY).encode(), headers)
        urllib.request.urlopen(request).read()
        return listening, time.time()


def agent(folder):
    stand_in = Path(folder) / "claude"
    stand_in.write_text(_AGENT)
    stand_in.chmod(0o755)
    return _clock_readings([*_COMMAND, "run", stand_in], folder)


def bare_program(folder):
    return _clock_readings([sys.executable, "-c", _PROGRAM, "zai"], folder)


def program(folder):
    return _clock_readings([*_COMMAND, "run", "--", sys.executable, "-c", _PROGRAM, "glm"], folder)


WAYS = {
    "`litellm-glm --help`": help_page,
    "`litellm --config`, with zai/": bare_proxy,
    "`litellm-glm run claude`": agent,
    "`python`, with zai/": bare_program,
    "`litellm-glm run -- python`": program,
}


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _measure(way, folder):
    """Seconds until the child can start, until its first answer and until all has ended, and seconds of CPU."""
    began, cpu = time.time(), _cpu_of_children()
    started, answered = way(folder)
    return started and started - began, answered - began, time.time() - began, _cpu_of_children() - cpu


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start", description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="measurements of which the median is taken")
    rounds = parser.parse_args().rounds
    compileall.compile_dir(_ROOT / "litellm_glm", quiet=1)  # as pip does on installing
    with SimulatedHost() as host, tempfile.TemporaryDirectory() as folder:
        os.environ.update(ZAI_API_BASE=host.url, ZAI_API_KEY=KEY, PYTHONPATH=str(_ROOT), NO_PROXY="*")
        # In turn, so that a change in the machine's load falls on every way alike.
        measured = [{name: _measure(way, folder) for name, way in WAYS.items()} for _ in range(rounds)]
    print("| Command (seconds) | Child can start | First answer | Ended | CPU in all |\n|---|---|---|---|---|")
    for name in WAYS:
        columns = zip(*(each[name] for each in measured), strict=True)
        cells = [f"{statistics.median(column):.2f}" if all(column) else "" for column in columns]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
