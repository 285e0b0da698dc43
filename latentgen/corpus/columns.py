"""Which of a row's columns hold the post, the replies, the context, or a whole dialogue."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from latentgen.errors import UserError

Columns = Mapping[str, str]

HEADER_SEARCH = 20  # filled rows; titles and notes may stand above the header
# Each role's names, from the surest to the loosest. A looser name counts only where no surer one is present.
_NAMES = {
    "post": (
        "post posts",
        "question questions prompt query instruction 问题 問題 提问 帖子",
        "input message text src q 问 問 输入 微博",
        "source user human customer 用户",
    ),
    "response": (
        "response responses positiveresponses",
        "reply replies answer answers completion 回复 回覆 回答 答案",
        "output reference references chosen tgt a 答 输出",
        "target assistant bot agent comment comments 评论 客服",
    ),
    "context": ("context", "history 上下文 上文"),
    "dialogue": ("messages conversations", "conversation dialog dialogue turns utterances 对话"),
}
_TIERS = {role: [frozenset(tier.split()) for tier in tiers] for role, tiers in _NAMES.items()}
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_USAGE = "--columns post=NAME,response=NAME"
_MOST_LISTED = 12


class Layout(NamedTuple):
    """The positions of each role's columns."""

    post: tuple[int, ...] = ()
    response: tuple[int, ...] = ()
    context: tuple[int, ...] = ()
    dialogue: tuple[int, ...] = ()

    @property
    def has_posts(self) -> bool:
        return bool(self.post or self.dialogue or self.context)

    @property
    def has_pairs(self) -> bool:
        return bool(self.dialogue or (self.has_posts and self.response))


def parse_columns(text: str | None, roles: Collection[str] = _NAMES, usage: str = _USAGE) -> dict[str, str] | None:
    """Parse the value of `--columns post=NAME,response=NAME[,context=NAME]`."""
    if text is None:
        return None
    # A comma starts a new entry only before `role=`, since names may hold commas.
    entries = [entry.partition("=") for entry in re.split(r",(?=[^,=]*=)", text.strip(", "))]
    columns = {role.strip().lower(): name.strip() for role, _, name in entries}
    if len(columns) < len(entries) or not all(equals for _, equals, _ in entries):
        raise UserError(f"Cannot read --columns '{text}'. Write {usage}, with each role once.")
    return checked_columns(columns, roles, usage)


def checked_columns(columns: Columns | None, roles: Collection[str] = _NAMES, usage: str = _USAGE) -> dict[str, str]:
    checked = {role: str(name) for role, name in (columns or {}).items()}
    for role, name in checked.items():
        if role not in roles:
            raise UserError(f"--columns has no role '{role}'. Choose from: {', '.join(roles)}.")
        if not name.strip():
            raise UserError(f"--columns gives no name for '{role}'. Write {usage}.")
    if len(set(checked.values())) < len(checked):
        raise UserError("--columns gives the same column two roles.")
    return checked


def plain_name(name: object) -> str:
    """Normalise a name by removing its case, width, padding and punctuation."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", str(name)).casefold()) or str(name).strip()


def role_of(name: str) -> str | None:
    """Return the role that a column of this name would have. A single letter is not enough."""
    plain = plain_name(name)
    return next((role for role, tiers in _TIERS.items() if len(plain) > 1 and any(plain in x for x in tiers)), None)


def names_a_reply(name: str, surely: bool = False) -> bool:
    """Whether this is a usual name of the response column. `surely` leaves out ambiguous ones, such as `agent`."""
    return any(_unnumbered(plain_name(name)) in tier for tier in _TIERS["response"][: -1 if surely else None])


def numbered_layout(columns: Columns) -> Layout | None:
    """The layout of `--columns post=2,response=3`, for a table without a header."""
    if not columns or not all(name.isdecimal() and int(name) > 0 for name in columns.values()):
        return None
    return Layout(**{role: (int(name) - 1,) for role, name in columns.items()})


def find_layout(names: Sequence[object], columns: Columns, place: str) -> Layout:
    """Assign roles to the columns. The layout is empty if a column that the user named is not among them."""
    plain = [plain_name(name) for name in names]
    found = {role: _named(names, plain, role, name) for role, name in columns.items()}
    if not all(found.values()):
        # One --columns covers all of a command's files, and some may be bags already.
        is_bag = not any(found.values()) and {"post", "responses"} <= set(plain)
        return find_layout(names, {}, place) if is_bag else Layout()
    if not Layout(**found).has_pairs:
        taken = {position for positions in found.values() for position in positions}
        free = ["" if position in taken else name for position, name in enumerate(plain)]
        found |= {role: _usual(free, role) for role in _NAMES if role not in found}
    layout = Layout(**found)
    if layout.dialogue and ("dialogue" in columns or not (layout.response or "post" in columns)):
        return Layout(dialogue=layout.dialogue[:1])
    # Turns beside a reply column are what the reply follows.
    layout = layout._replace(context=layout.context or (() if layout.post else layout.dialogue), dialogue=())
    for role, positions in layout._asdict().items():
        kinds = {_unnumbered(plain[position]) for position in positions} if role == "response" else positions
        if len(kinds) > 1:
            rivals = listed([names[position] for position in positions])
            raise UserError(f"{place}: any of {rivals} could be the {role}. Choose with --columns {role}=NAME.")
    if "post" not in columns and [plain[position] for position in layout.post] == ["instruction"] and "input" in plain:
        return layout._replace(post=(*layout.post, plain.index("input")))  # Alpaca splits the post in two
    return layout


def missing_columns(names: Sequence[object], columns: Columns) -> str:
    """Return the error message that says which columns are missing, and how to name them."""
    plain = [plain_name(name) for name in names]
    absent = [name for role, name in columns.items() if not _named(names, plain, role, name)]
    wanted = f"column {listed(absent)}" if absent else "post and response columns"
    return f"found no {wanted} among {listed(names)}. Name them with {_USAGE}"


def _named(names: Sequence[object], plain: list[str], role: str, name: str) -> tuple[int, ...]:
    wanted = plain_name(name)
    return (
        tuple(position for position, other in enumerate(names) if other == name)
        or tuple(position for position, other in enumerate(plain) if other == wanted)
        or _positions(plain, role, frozenset([wanted]))
    )


def _usual(plain: list[str], role: str) -> tuple[int, ...]:
    return next(filter(None, (_positions(plain, role, tier) for tier in _TIERS[role])), ())


def _positions(plain: list[str], role: str, wanted: frozenset[str]) -> tuple[int, ...]:
    """Find the columns with a wanted name. Replies may be in `response_1`, `response_2` and so on, in that order."""
    stems = map(_unnumbered, plain) if role == "response" else plain
    found = [position for position, stem in enumerate(stems) if stem in wanted]
    return tuple(sorted(found, key=lambda position: (len(plain[position]), plain[position])))


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789")


def listed(names: Sequence[object]) -> str:
    shown = [repr(str(name).strip()[:40]) for name in names[:_MOST_LISTED]]
    return ", ".join(shown) + (", ..." if len(names) > _MOST_LISTED else "")
