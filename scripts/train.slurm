#!/usr/bin/env bash
# From the checkout, on a file system that every node sees:
#     sbatch scripts/train.slurm --data pairs.tsv --minutes 1200 --out runs/mine
# The run is saved two minutes before the time limit. Submit the same command again to resume.
#SBATCH --job-name=latentgen
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
set -euo pipefail

first_node="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)"
srun --kill-on-bad-exit=1 .venv/bin/torchrun --nnodes="$SLURM_NNODES" --nproc-per-node=gpu \
    --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" --rdzv-endpoint="$first_node:29500" \
    --shutdown-timeout=110 -m latentgen train "$@"
