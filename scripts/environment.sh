#!/usr/bin/env bash
# Makes a fresh environment for the tests, with another LiteLLM than the one in constraints.txt.
# Usage: scripts/environment.sh FOLDER PYTHON [LITELLM_VERSION]   (the newest, if none is given)
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$1 python=$2 version=${3:-}
uv=.venv/bin/uv

"$uv" venv --quiet --clear --python "$python" "$venv"
if [[ $version ]]; then
  grep -v '^litellm==' constraints.txt >"$venv/constraints.txt"
else
  : >"$venv/constraints.txt" # our pins would hold LiteLLM back
fi
# The proxy runs without these. They are not published for every release, and a resolver would then pick an older one.
printf '%s; python_version < "0"\n' litellm-proxy litellm-enterprise litellm-proxy-extras >"$venv/overrides.txt"
"$uv" pip install --quiet --python "$venv" --constraint "$venv/constraints.txt" --override "$venv/overrides.txt" \
  --refresh-package litellm --editable '.[proxy,dev]' "litellm${version:+==$version}"
"$venv/bin/python" -c 'import importlib.metadata as m, sys; print("Python", sys.version.split()[0], "LiteLLM", m.version("litellm"))'
