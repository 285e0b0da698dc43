#!/usr/bin/env bash
# Install, then train on the demo corpus. Arguments go to `latentgen train`: scripts/demo.sh --set language=en
set -euo pipefail
root="$(dirname "$0")/.."

echo "Installing into .venv" >&2
bash "$root/scripts/setup.sh"
"$root/.venv/bin/latentgen" train "$@"
echo "To put latentgen on your path: source .venv/bin/activate" >&2
