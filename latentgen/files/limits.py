"""Sizes far above real use. Input beyond them is damaged or is not dialogue, and would exhaust time or memory."""

from latentgen.errors import UserError

MAX_CHARACTERS = 100_000  # in one turn, cell or reference line
MAX_NESTING = 100  # levels of JSON
MAX_TURNS = 2_000  # in one dialogue; every reply carries all the turns before it
MAX_REPLIES = 100_000  # different replies to one post
MAX_CELLS = 50_000_000  # in one sheet, as its filled rows times its columns
MAX_MERGED_CELLS = 500_000  # in one workbook
MAX_EXPANSION = 100  # times the size of a compressed file; real text expands 3 to 20 times
ANY_EXPANSION_UP_TO = 100 << 20  # bytes


def unpacked_limit(stored_size: int) -> int:
    """The most bytes that a compressed file of this size may unpack to."""
    return max(ANY_EXPANSION_UP_TO, MAX_EXPANSION * stored_size)


def check_unpacked_size(size: int, stored_size: int, name: str) -> None:
    if size > unpacked_limit(stored_size):
        raise UserError(
            f"{name}: it unpacks to more than the limit of {unpacked_limit(stored_size) >> 20:,} MiB "
            f"({MAX_EXPANSION} times its size, or {ANY_EXPANSION_UP_TO >> 20} MiB if that is more). "
            "If it really is a corpus, save it as uncompressed text."
        )
