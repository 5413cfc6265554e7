#!/usr/bin/env bash
# Installs vLLM, SGLang, llama.cpp and Ollama in .venv-hosts, for `make test-hosts`. Needs Linux and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/.venv-hosts
command -v micromamba >/dev/null || { echo "Install micromamba first: llama.cpp and Ollama come from conda-forge." >&2; exit 1; }

# The servers run as programs of their own, and SGLang has no build for our Python.
.venv/bin/uv venv --quiet --clear --seed --python 3.11 "$home"
"$home/bin/python" -m pip install --quiet --no-warn-conflicts --requirement tests/hosts/requirements.txt
"$home/bin/python" -m pip install --quiet --no-deps vllm==0.32.0 sglang==1.0.1

# Each brings its own build of ggml, so they cannot share a prefix.
for package in llama.cpp=9222 ollama=0.24.0; do
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$home/${package%=*}" "$package=cpu*"
done
