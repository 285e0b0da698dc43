from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Bag:
    """A post with all its replies. `context` holds the turns before the post, oldest first."""

    post: str
    responses: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
