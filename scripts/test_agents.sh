#!/usr/bin/env bash
# Installs the real coding agents from their makers' packages, and runs tests/agents where only loopback exists.
# Needs Linux, Node.js 26, git, unshare and ip. Usage: scripts/test_agents.sh [PYTEST ARGUMENTS]
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(realpath "${VENV:-.venv}")
agents=$(realpath -m "${AGENTS_FOLDER:-.venv-agents}")

from_npm=(@anthropic-ai/claude-code@2.1.361 @openai/codex@0.183.0 opencode-ai@1.19.6)
from_pypi=aider-chat==0.86.2

if [[ ! -f $agents/installed || $(<"$agents/installed") != "${from_npm[*]} $from_pypi" ]]; then
  mkdir -p "$agents/bin"
  # Without install scripts, which would run the programs out here. They only pick the binary, as the links below do.
  npm install --prefix "$agents" --ignore-scripts --no-audit --no-fund --no-package-lock "${from_npm[@]}"
  "$venv/bin/uv" venv --quiet --clear --python '>=3.10,<3.13' "$agents/aider"  # Aider's own range
  "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$agents/aider" "$from_pypi"
  platform=linux-$(node --print process.arch)
  ln -sf "$agents"/node_modules/{"@anthropic-ai/claude-code-$platform/claude","opencode-$platform/bin/opencode",.bin/codex} \
    "$agents/aider/bin/aider" "$(command -v node)" "$agents/bin/"
  echo "${from_npm[*]} $from_pypi" >"$agents/installed"
fi

scratch=$(mktemp -d -p /var/tmp)  # Codex will not set itself up in a home under /tmp
trap 'rm -rf "$scratch"' EXIT
unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$scratch" LANG=C.UTF-8 AGENTS_BIN="$agents/bin" \
  sh -c 'ip link set lo up && "$@"' - "$venv/bin/pytest" -q --basetemp "$scratch/tests" tests/agents "$@"
