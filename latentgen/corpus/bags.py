from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Bag:
    """A post with all its replies. `context` holds the turns before the post, oldest first."""

    post: str
    responses: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    customer: int | None = field(default=None, compare=False, repr=False)  # a number for who asked, if a chat tells
