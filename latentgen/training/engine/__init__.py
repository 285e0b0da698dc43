"""The training loop and what it needs for any task: processes, checkpoints, budgets and logs."""
