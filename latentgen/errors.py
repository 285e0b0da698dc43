class UserError(ValueError):
    """A fault that the user can mend. The command line prints its message alone, with no traceback."""
