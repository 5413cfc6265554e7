"""The command as a process of its own, which cannot leave this machine."""

import os
import subprocess
import sys

_GUARDED = """
import os, runpy, signal, sys

def guard(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if address and address[0] != "127.0.0.1":
        print("stopped before reaching", address, file=sys.stderr, flush=True)
        os._exit(99)

sys.addaudithook(guard)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a suite run in the background inherits it ignored
runpy.run_module("litellm_glm", run_name="__main__")
"""
HUNG = 180


def start(*arguments, folder=None, **variables):
    # Without the suite's own switches: the command has to set them itself.
    env = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")} | variables
    command = [sys.executable, "-c", _GUARDED, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=env, cwd=folder, stdout=pipe, stderr=pipe, encoding="utf-8")


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=HUNG)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*arguments, **variables):
    return finish(start(*arguments, **variables))
