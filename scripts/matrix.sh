#!/usr/bin/env bash
# Runs the tests on the oldest and the newest Python, each with the oldest and the newest LiteLLM.
# Usage: scripts/matrix.sh OLDEST_PYTHON NEWEST_PYTHON NEWEST_LITELLM   (a Python is a version or a path)
set -euo pipefail
cd "$(dirname "$0")/.."

results=()
for python in "$1" "$2"; do
  for version in "$(sed -n 's/^litellm==//p' constraints.txt)" "$3"; do
    name=$(scripts/environment.sh .venv-matrix "$python" "$version")
    echo "== $name"
    if .venv-matrix/bin/pytest -q -n 2 --dist loadfile; then results+=("passed: $name"); else results+=("FAILED: $name"); fi
  done
done

printf '%s\n' "${results[@]}"
[[ "${results[*]}" != *FAILED* ]]
