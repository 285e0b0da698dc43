"""File permissions that keep a stored conversation from other users of the machine."""

import stat
from pathlib import Path

from latentgen.errors import UserError

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def make_private(path: Path) -> None:
    """Take away all access but the owner's, if the file exists."""
    try:
        if path.is_file() and (mode := stat.S_IMODE(path.stat().st_mode)) & _OTHERS:
            path.chmod(mode & ~_OTHERS)
    except OSError as error:
        raise UserError(
            f"Other users can read {path}, and that cannot be changed ({error.strerror}). Use a copy that you own."
        ) from None
