"""Rows to bags; splitting; the tagged cache; batches."""
