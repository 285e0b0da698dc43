#!/usr/bin/env bash
# Train on every GPU of this machine, or those in CUDA_VISIBLE_DEVICES. Arguments go to `latentgen train`.
set -euo pipefail

exec "$(dirname "$0")/../.venv/bin/torchrun" --standalone --nproc-per-node=gpu -m latentgen train "$@"
