#!/usr/bin/env bash
# Install, then run every check. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh dev
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports
OMP_NUM_THREADS=1 .venv/bin/pytest -q -n logical --maxprocesses 4 --dist loadfile "$@"
