"""Measures, as plain functions of text."""
