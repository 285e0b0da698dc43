"""Dialogue acts, the conversation policy and problem turns."""
