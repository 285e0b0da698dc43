"""Conversations and their events, in SQLite."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from latentgen.conversation.policy.state import Conversation
from latentgen.conversation.policy.transitions import State
from latentgen.errors import UserError
from latentgen.files.permissions import make_private
from latentgen.files.versioned import check_version

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"ltgn")
_FILES = ("", "-wal", "-shm", "-journal")  # endings of the database and of what SQLite keeps beside it
_SCHEMA = f"""
BEGIN;
CREATE TABLE conversations (id TEXT PRIMARY KEY, content TEXT NOT NULL, deadline REAL, waiting_since REAL);
CREATE INDEX by_deadline ON conversations (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX by_waiting ON conversations (waiting_since) WHERE waiting_since IS NOT NULL;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, content TEXT NOT NULL);
CREATE INDEX by_conversation ON events (conversation, id);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_SAVE = """
INSERT INTO conversations VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
content = excluded.content, deadline = excluded.deadline,
waiting_since = CASE WHEN excluded.waiting_since IS NOT NULL THEN coalesce(waiting_since, excluded.waiting_since) END
"""
Row = dict[str, Any]


class Store:
    """A thread-safe store. It locks the file until closed, since two servers would fire each time-out twice."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            if not path.exists():
                path.touch(0o600)  # it will hold what users said
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"{path} cannot be opened as a database ({error}).") from None
        try:
            self._claim(path)
        except BaseException:
            self.close()
            raise

    def _claim(self, path: Path) -> None:
        run = self._database.execute
        try:
            self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
            (owner,), (version,) = run("PRAGMA application_id").fetchone(), run("PRAGMA user_version").fetchone()
            is_new = not (owner or version or run("SELECT 1 FROM sqlite_master").fetchone())
            if not is_new and owner != _APPLICATION_ID:
                raise UserError(f"{path} is another program's database. Give a new file name with --database.")
            check_version(path, version, FORMAT_VERSION)
            for ending in _FILES:  # those that SQLite makes later get the database's mode
                make_private(Path(f"{path.resolve()}{ending}"))
            if is_new:
                self._database.executescript(_SCHEMA)
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise UserError(f"{path} is in use by another server. Stop it, or give another --database.") from None
            raise UserError(f"{path} cannot be used for conversations ({error}). Give another --database.") from None

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def load(self, name: str) -> Conversation | None:
        rows = self._run("SELECT content FROM conversations WHERE id = ?", name)
        return Conversation.from_json(json.loads(rows[0][0]), f"Conversation '{name}'") if rows else None

    def save(self, name: str, conversation: Conversation, events: Sequence[Row], now: float) -> list[Row]:
        """Save a conversation and its new events in one transaction, and return the events with their ids."""
        since = now if conversation.state is State.HANDED_OVER else None
        insert = "INSERT INTO events (conversation, content) VALUES (?, ?)"
        with self._transaction() as database:
            database.execute(_SAVE, (name, _text(conversation.to_json()), conversation.deadline, since))
            numbers = [database.execute(insert, (name, _text(event))).lastrowid for event in events]
        return [{"id": number, "conversation": name, **event} for number, event in zip(numbers, events, strict=True)]

    def delete(self, name: str) -> bool:
        with self._transaction() as database:
            database.execute("DELETE FROM events WHERE conversation = ?", (name,))
            found = database.execute("DELETE FROM conversations WHERE id = ?", (name,)).rowcount > 0
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still has the text
        return found

    def events(self, after: int, name: str | None, limit: int) -> list[Row]:
        only, values = ("", ()) if name is None else ("AND conversation = ?", (name,))
        query = f"SELECT id, conversation, content FROM events WHERE id > ? {only} ORDER BY id LIMIT ?"
        rows = self._run(query, after, *values, limit)
        return [{"id": number, "conversation": owner, **json.loads(content)} for number, owner, content in rows]

    def has_replied(self, name: str, after: int) -> bool:
        """Whether the bot has said anything in this conversation since that event."""
        rows = self._run("SELECT content FROM events WHERE conversation = ? AND id > ?", name, after)
        return any(json.loads(content)["replies"] for (content,) in rows)

    def waiting(self, limit: int, offset: int) -> list[tuple[str, float, Conversation]]:
        """Return the conversations that await a person, each with the time of its hand-over, oldest first."""
        query = "SELECT id, waiting_since, content FROM conversations WHERE waiting_since IS NOT NULL"
        rows = self._run(f"{query} ORDER BY waiting_since, rowid LIMIT ? OFFSET ?", limit, offset)
        return [(name, since, Conversation.from_json(json.loads(content))) for name, since, content in rows]

    def due(self, now: float, limit: int) -> list[str]:
        rows = self._run("SELECT id FROM conversations WHERE deadline <= ? ORDER BY deadline LIMIT ?", now, limit)
        return [name for (name,) in rows]

    def postpone(self, name: str, until: float) -> None:
        self._run("UPDATE conversations SET deadline = max(deadline, ?) WHERE id = ?", until, name)

    def _run(self, query: str, *values: Any) -> list[Any]:
        with self._transaction() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database


def _text(content: Row) -> str:
    return json.dumps(content, ensure_ascii=False)
