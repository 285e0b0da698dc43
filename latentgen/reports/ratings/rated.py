"""Files of replies that people have rated."""

import math
import unicodedata
from statistics import fmean
from typing import Any, NamedTuple

from latentgen.corpus.bags import Bag
from latentgen.corpus.cells import as_list
from latentgen.corpus.columns import plain_name
from latentgen.corpus.fields import Fields, open_fields
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import clean_text, clean_texts
from latentgen.errors import UserError
from latentgen.files.text import StrPath, name_of

_FIELDS = Fields(
    {
        "post": ("post", "question", "prompt", "query", "帖子", "问题"),
        "response": ("response", "reply", "prediction", "hypothesis", "answer", "回复", "回答"),
        "rating": ("rating", "ratings", "评分"),
        "context": ("context", "history", "上下文"),
        "reference": ("reference", "references", "参考"),
    },
    needed=("post", "response", "rating"),
    advice="Name the columns post, response and rating, and perhaps context and reference",
)
_FEWEST_REPLIES = 3
_NO_RATING = ("na", "nan", "null", "none", "-")  # as R, pandas and people write it
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "合计", "总计", "平均")


class Rated(NamedTuple):
    """A file's rows. Each bag has a reply's post and context, and any references."""

    name: str
    bags: list[Bag]
    replies: list[str]
    ratings: list[float]


def read_rated(path: StrPath, encoding: str | None = None) -> Rated:
    """Read a file of rated replies. A row with no rating, or of totals, is skipped and counted in a warning."""
    log, rated = RowLog(), Rated(name_of(path), [], [], [])
    (source,) = open_fields(path, encoding)
    for row in _FIELDS.read(source, log):
        rating, context, references = (_listed(row.get(role)) for role in ("rating", "context", "reference"))
        post, reply = (clean_text(row.get(role), log) for role in ("post", "response"))
        if not (marks := [mark for mark in clean_texts(rating, log) if plain_name(mark) not in _NO_RATING]):
            log.skip("with no rating")
        elif "response" not in row:
            log.skip("with no response")
        elif plain_name(post) in ("", *_TOTALS) and not reply:
            log.skip("of totals")
        else:
            rated.bags.append(Bag(post, tuple(clean_texts(references, log)), tuple(clean_texts(context, log))))
            rated.replies.append(reply)
            rated.ratings.append(fmean(_number(mark, log) for mark in marks))
    log.report()
    if len(rated.ratings) < _FEWEST_REPLIES:
        raise UserError(
            f"{rated.name} has {len(rated.ratings)} rated replies, and at least {_FEWEST_REPLIES} are needed."
        )
    if not any(rated.replies):
        raise UserError(f"{rated.name}: every response is empty.")
    if len(set(rated.ratings)) == 1:
        raise UserError(f"{rated.name}: every rating is {rated.ratings[0]:g}, so nothing can correlate with them.")
    return rated


def _listed(value: Any) -> Any:
    return as_list(value) if isinstance(value, str) else value


def _number(text: str, log: RowLog) -> float:
    """Parse a rating. No scale runs to thousands, so a comma is a decimal mark."""
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise log.error(f"the rating {text[:40]!r} is not a number. Leave it blank to skip the row")
    return number
