"""Grouping the rows of sources into bags, without repeats."""

import logging
import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Literal

from latentgen.corpus.bags import Bag
from latentgen.corpus.cells import NoHeaderError, table_exchanges
from latentgen.corpus.chats import Chats, ChatSummary
from latentgen.corpus.columns import Columns
from latentgen.corpus.records import as_posts, record_exchanges
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.sources import Source
from latentgen.corpus.speakers import NoSuchSpeakerError, ReplyAs, checked_speakers
from latentgen.corpus.turns import Exchange
from latentgen.errors import UserError
from latentgen.files.limits import MAX_REPLIES
from latentgen.text.chinese import Chinese

logger = logging.getLogger(__name__)

# Training drops a row that lacks a post or a reply. Posts and references keep theirs, to stay in step with outputs.
Purpose = Literal["pairs", "posts", "references"]

_CHINESE = Chinese()
_CHINESE_CHARACTER = re.compile("[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]")
_SPACE_WITHIN_ALPHABET = re.compile("[0-\u024f] [0-\u024f]")


class BagCollector:
    def __init__(self, columns: Columns, purpose: Purpose = "pairs", reply_as: ReplyAs = None) -> None:
        self._reply_as = checked_speakers(reply_as)
        self._columns, self._purpose = columns, purpose
        self._bags: dict[Hashable, tuple[str, dict[str, str], tuple[str, ...], int | None]] = {}
        self._unanswered: dict[Hashable, str] = {}
        self.repeated_pairs = 0
        self.faulty_rows = 0
        self.speakers: set[str] = set()  # their names
        self.chats: ChatSummary | None = None  # of the latest source, if it had any
        self._unusable: list[UserError] = []  # chats that gave nothing, which is an error only if all else did too

    def add(self, source: Source) -> None:
        log, chats = RowLog(), Chats(self._reply_as, self._purpose != "posts")
        try:
            kept = self._collect(self._exchanges(source, log, chats), log, chats)
        except NoSuchSpeakerError as error:
            self._unusable.append(error)
            return
        finally:
            self.speakers |= chats.names
        self.chats = chats.summary if chats.summary.messages else None
        if not kept and log.first_cause and not self.chats:
            raise UserError(f"No row could be used. {log.first_cause}.")
        if not kept and self._purpose != "posts":
            if not self.chats:
                raise UserError(f"{source.name}: there are no posts and replies in it.")
            self._unusable.append(
                UserError(f"{source.name}: no reply follows another speaker's text; {self.chats.losses()}.")
            )
        if self._reply_as and not self.chats:
            logger.warning("Note: --reply-as does not apply to %s, which was not read as a chat.", source.name)
        self.faulty_rows += log.faulty_rows
        log.report()
        chats.report(source.name)

    def bags(self) -> list[Bag]:
        if self._unusable and not self._bags:
            raise self._unusable[0]
        for error in self._unusable:
            logger.warning("Warning: skipped a file. %s", error)
        for key, place in self._unanswered.items():
            if not self._bags[key][1]:
                raise UserError(f"{place}: this post has no reference.")
        return [Bag(post, tuple(replies.values()), context, who) for post, replies, context, who in self._bags.values()]

    def _collect(self, exchanges: Iterator[Exchange], log: RowLog, chats: Chats) -> bool:
        """Put the exchanges in their bags, and say whether any was kept."""
        kept = False
        for post, replies, context in exchanges:
            if self._purpose == "pairs" and not (post and replies):
                log.skip("with no reply" if post else "with no post")
                continue
            kept = True
            key: Hashable = _spelling_key(post) if post else len(self._bags)  # empty posts have nothing in common
            if context:
                key = (key, *map(_spelling_key, context))
            if key not in self._bags:
                self._bags[key] = (post, {}, context, chats.customer)
                if not replies and self._purpose == "references":
                    self._unanswered[key] = log.place
            known = self._bags[key][1]
            expected = len(known) + len(replies)
            for reply in replies:
                known.setdefault(_spelling_key(reply), reply)
            self.repeated_pairs += expected - len(known)
            if len(known) > MAX_REPLIES:
                raise log.error(f"the post {post[:40]!r} has more replies than the limit of {MAX_REPLIES:,}")
        return kept

    def _exchanges(self, source: Source, log: RowLog, chats: Chats) -> Iterator[Exchange]:
        unread: list[NoHeaderError] = []
        for rows in source.parts:
            if rows.shape == "records" and self._purpose == "posts":
                rows = as_posts(rows)
            read = record_exchanges if rows.shape == "records" else table_exchanges
            try:
                yield from read(rows, self._columns, log, chats)
            except NoHeaderError as error:  # a workbook often has a sheet of notes
                unread.append(error)
        if unread and len(unread) == len(source.parts):
            raise unread[0]
        for fault in unread:
            logger.warning("Warning: skipped the sheet %s", fault)
        yield from chats.exchanges(source.name)


@lru_cache(maxsize=4096)  # a post comes again with each reply, and a turn with each later turn
def _spelling_key(text: str) -> str:
    """Return one key for segmented and plain Chinese. Bags keep their spaces, which `language=given` splits at."""
    if " " not in text or not _CHINESE_CHARACTER.search(text):
        return text
    # Most segmented text has no space that could matter, and `replace` is many times as fast.
    return _CHINESE.normalize(text) if _SPACE_WITHIN_ALPHABET.search(text) else text.replace(" ", "")
