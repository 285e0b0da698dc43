#!/usr/bin/env bash
# Install latentgen into .venv, at the tested versions. Name extras as an argument: scripts/setup.sh dev
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
# Torch goes first, so that no other package's range chooses its build.
.venv/bin/python -m pip install --quiet --constraint constraints.txt torch
.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable ".${1:+[$1]}"
