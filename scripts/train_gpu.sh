#!/usr/bin/env bash
# Train on one GPU. Arguments go to `latentgen train`: scripts/train_gpu.sh --data pairs.tsv --minutes 60 --out runs/mine
set -euo pipefail

exec "$(dirname "$0")/../.venv/bin/latentgen" train --set device=cuda "$@"
