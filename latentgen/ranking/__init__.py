"""Rank: named scorers judge each post's drafts, and a selection keeps the best that differ."""
