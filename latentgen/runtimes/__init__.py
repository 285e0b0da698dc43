"""How a model's `prefill` and `step` are run during a search."""
