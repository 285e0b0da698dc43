"""Thin commands that import their machinery only when run."""
