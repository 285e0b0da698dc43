"""One loop, and the three stages that give it batches, a loss and a validation."""
