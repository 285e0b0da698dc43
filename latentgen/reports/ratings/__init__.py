"""Blind sheets on which people rate replies, and what the ratings come to."""
