"""How each real server is started, given its script, and asked for the prompt that it made."""

import hashlib
import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from tests.hosts.rig.vocabulary import end_of, tokens_of, unique_tokens_of
from tests.support.processes import free_port, serving

RIG = Path(__file__).parent / "rig"
INSTALLED = Path(__file__).parents[2] / ".venv-hosts"
PYTHON = INSTALLED / "bin/python"
CONTEXT = 16_384  # tokens, which in a prompt are bytes
_VARIABLES = {
    **dict.fromkeys(("DO_NOT_TRACK", "VLLM_NO_USAGE_STATS", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE"), 1),
    "OLLAMA_NO_CLOUD": 1,
    "OMP_NUM_THREADS": 1,
    "PATH": "/usr/bin:/bin",
}


class Server:
    """Runs in a folder of its own, with none of the developer's variables. `flags` are those that docs/ advise."""

    name: str
    model = "zai-org/GLM-5.2"
    flags = ""
    tokens_of = staticmethod(tokens_of)

    def __init__(self, folder, flags=None):
        self.folder, self.port = folder, None
        self._flags = (self.flags if flags is None else flags).split()
        self._running, self._script = ExitStack(), None
        # A kept connection may be one that llama.cpp is just closing.
        self.http = httpx.Client(timeout=120, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))

    def close(self):
        self._running.close()
        self.http.close()

    def write(self, script):
        """From now on the model writes this, whatever it is asked."""
        if script != self._script:
            tokens = [token.decode("latin-1") for token in (*self.tokens_of(script), end_of(script))]
            (self.folder / "script.json").write_text(json.dumps(tokens))
            self._load()
            self._script = script

    def prompt(self, body):
        """The text that the model was given for the last request, which had this body."""
        return (self.folder / "prompt.txt").read_bytes().decode()

    def _load(self):
        """An engine that stands in reads the script for each request."""

    def _make(self, what):
        subprocess.run([PYTHON, RIG / "weights.py", what], cwd=self.folder, check=True)

    def _launch(self, *command, **variables):
        self._running.close()
        self.port = free_port()
        self.http.base_url = f"http://127.0.0.1:{self.port}"
        variables |= _VARIABLES | {"HOME": self.folder, "TMPDIR": self.folder}
        words = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *command, *self._flags]
        words = [str(word).replace("{port}", str(self.port)) for word in words]
        process = self._running.enter_context(serving(words, self.port, self.folder)).process
        self._running.callback(process.wait, 30)
        self._running.callback(process.terminate)  # a kill would leave Ollama's runner behind
        while self.http.get("/v1/models").status_code == 503:
            time.sleep(0.02)


class Vllm(Server):
    name = "vllm"
    flags = "--enable-auto-tool-choice --tool-call-parser glm47 --reasoning-parser glm45 --enable-prompt-tokens-details"

    def start(self):
        self._make("config")
        options = f"--model . --served-model-name {self.model} --host 127.0.0.1 --port {{port}} --enforce-eager"
        options += " --disable-log-stats"
        self._launch(
            PYTHON, RIG / "serve_vllm.py", *options.split(), VLLM_TARGET_DEVICE="cpu", VLLM_HOST_IP="127.0.0.1"
        )


class Sglang(Server):
    name = "sglang"
    flags = "--tool-call-parser glm47 --reasoning-parser glm45 --enable-cache-report"

    def start(self):
        self._make("config")
        self._launch(PYTHON, RIG / "serve_sglang.py", "--served-model-name", self.model, "--port", "{port}")


class LlamaCpp(Server):
    """It runs whole. The script is in the weights, so it starts again for each."""

    name = "llamacpp"
    flags = "--jinja"
    tokens_of = staticmethod(unique_tokens_of)

    def start(self):
        self.write("Ready.")

    def prompt(self, body):
        return self.http.post("/apply-template", json=body).raise_for_status().json()["prompt"]

    def _load(self):
        self._running.close()  # it has the old weights mapped
        self._make("gguf")
        options = f"--model model.gguf --alias {self.model} --host 127.0.0.1 --port {{port}} --offline --no-ui"
        options += f" --threads 1 --parallel 2 --ctx-size {2 * CONTEXT} --no-warmup --fit off --chat-template-file"
        self._launch(INSTALLED / "llama.cpp/bin/llama-server", *options.split(), RIG / "template.jinja")


class Ollama(Server):
    """It runs whole, with its built-in renderer and parser for GLM-4.7. The script is in the weights."""

    name, model = "ollama", "glm-4.7-flash"
    tokens_of = staticmethod(unique_tokens_of)

    def start(self):
        variables = {"HOST": "127.0.0.1:{port}", "CONTEXT_LENGTH": CONTEXT, "MAX_LOADED_MODELS": 1}
        self._launch(INSTALLED / "ollama/bin/ollama", "serve", **{f"OLLAMA_{k}": v for k, v in variables.items()})
        self.write("Ready.")

    def prompt(self, body):
        reply = self.http.post("/v1/chat/completions", json=body | {"stream": False, "_debug_render_only": True})
        return reply.raise_for_status().json()["_debug_info"]["rendered_template"]

    def _load(self):
        self._make("gguf")
        weights = (self.folder / "model.gguf").read_bytes()
        digest = f"sha256:{hashlib.sha256(weights).hexdigest()}"
        self.http.post(f"/api/blobs/{digest}", content=weights).raise_for_status()
        recipe = {"files": {"model.gguf": digest}, "parameters": {"num_thread": 1}}
        recipe |= dict.fromkeys(("renderer", "parser"), "glm-4.7")
        self.http.post("/api/create", json={"model": self.model, "stream": False, **recipe}).raise_for_status()


SERVERS = {server.name: server for server in (Vllm, Sglang, LlamaCpp, Ollama)}
