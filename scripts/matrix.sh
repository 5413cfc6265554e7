#!/usr/bin/env bash
# Runs the tests on the oldest and the newest Python, each with every LiteLLM version that we support.
# Usage: scripts/matrix.sh OLDEST_PYTHON NEWEST_PYTHON   (versions or paths)
set -euo pipefail
cd "$(dirname "$0")/.."
uv=.venv/bin/uv

# Version, our extras, and what has to be overridden for it to install.
litellms=(
  "1.108.22 proxy,dev"
  "1.114.3 proxy,dev litellm-enterprise==0.1.89"
  "1.115.1 dev"
)

results=()
for python in "$@"; do
  for row in "${litellms[@]}"; do
    read -r version extras override <<<"$row"
    venv=.venv-matrix
    "$uv" venv --quiet --clear --python "$python" "$venv"
    grep -v '^litellm==' constraints.txt >"$venv/constraints.txt"
    echo "$override" >"$venv/overrides.txt"
    "$uv" pip install --quiet --python "$venv" --constraint "$venv/constraints.txt" \
      ${override:+--override "$venv/overrides.txt"} --editable ".[$extras]" "litellm==$version"
    name="$("$venv/bin/python" --version), LiteLLM $version"
    echo "== $name"
    if "$venv/bin/pytest" -q -n 2 --dist loadfile; then results+=("passed: $name"); else results+=("FAILED: $name"); fi
  done
done

printf '%s\n' "${results[@]}"
[[ "${results[*]}" != *FAILED* ]]
