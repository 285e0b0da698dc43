"""Sizes far above real use. Input beyond them is damaged or is not dialogue, and would exhaust time or memory."""

MAX_CHARACTERS = 100_000  # in one turn, cell or reference line
MAX_NESTING = 100  # levels of JSON
MAX_TURNS = 2_000  # in one dialogue; every reply carries all the turns before it
MAX_REPLIES = 100_000  # different replies to one post
