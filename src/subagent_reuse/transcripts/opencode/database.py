"""All queries of OpenCode's database.

The database also holds credentials, so only the session, message and part tables are read. OpenCode
2 copies version 1's sessions into tables of its own, and leaves the old tables in place.
"""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from ... import limits
from .. import decoding
from ..contract import UnknownFormatError
from . import version_1
from .records import Message

T = TypeVar("T")

_LOCK_SECONDS = 0.2  # A reader waits only while the client recovers or migrates its database.
_SESSION_COLUMNS = {"id", "parent_id", "directory", "title", "version", "time_updated", "revert"}
_MESSAGE_COLUMNS = {"id", "session_id", "time_created", "time_updated", "data"}


class Layout(NamedTuple):
    """The tables of one version of OpenCode."""

    sessions: str
    messages: str
    columns: dict[str, set[str]]  # the required columns, by table


_VERSION_1 = Layout(
    "session",
    "message",
    {
        "session": _SESSION_COLUMNS,
        "message": _MESSAGE_COLUMNS,
        "part": {"id", "message_id", "data"},
    },
)
_VERSION_2 = Layout(
    "session_v2",
    "session_message",
    {"session_v2": _SESSION_COLUMNS, "session_message": _MESSAGE_COLUMNS | {"type", "seq"}},
)
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(coalesce(parent_id, '') AS TEXT), CAST(directory AS TEXT),
        CAST(coalesce(title, '') AS TEXT), CAST(version AS TEXT), CAST(time_updated AS INTEGER),
        CASE WHEN json_valid(revert) THEN json_extract(revert, '$.messageID') END
    FROM {} WHERE id NOT NULL AND directory NOT NULL AND time_updated NOT NULL
"""


class Session(NamedTuple):
    layout: Layout
    id: str
    parent_id: str
    directory: str
    title: str
    version: str
    updated: int
    # The id of the first message that the user undid. OpenCode deletes undone messages only when
    # the user continues the session.
    first_undone: str | None


class Database:
    """A consistent snapshot of the database, unaffected by what OpenCode writes meanwhile."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.damaged = 0  # rows that could not be decoded
        self._connection = connection
        self._layouts = [one for one in (_VERSION_1, _VERSION_2) if self._columns(one.sessions)]
        for layout in self._layouts or [_VERSION_2]:
            for table, needed in layout.columns.items():
                if missing := sorted(needed - self._columns(table)):
                    raise UnknownFormatError(
                        f"an unknown version of OpenCode's storage, without {table}.{missing[0]}"
                    )

    def sessions(self) -> list[Session]:
        return self._sessions()

    def session(self, session_id: str) -> Session:
        if found := self._sessions("AND id = ?", session_id):
            return found[0]
        raise OSError(errno.ENOENT, "it has been deleted")

    def progress(self, session: Session) -> tuple[int, int]:
        """Return how many messages a session has, and when one last changed."""
        query = f"SELECT count(*), max(CAST(time_updated AS INT)) FROM {session.layout.messages}"
        rows = self._connection.execute(f"{query} WHERE session_id = ?", (session.id,))
        count, updated = rows.fetchone()
        return count, updated or 0

    def messages(self, session: Session) -> Iterator[Message]:
        """Yield a session's messages in OpenCode 2's form, except those that were undone."""
        for message_id, kind, data in self._rows(session):
            yield from self._decode_message(message_id, kind, data)

    def compactions(self, session: Session) -> Iterator[Message]:
        """Yield a session's compactions. This is much faster than decoding all its messages."""
        for message_id, kind, data in self._rows(session):
            if b'"summary"' in data:
                messages = self._decode_message(message_id, kind, data)
                yield from (message for message in messages if message.is_compaction)

    def first_directory(self, session: Session) -> str:
        """Return the directory in which a session began.

        If the session has moved, `session.directory` holds only its latest directory.
        """
        query = (
            "SELECT json_extract(data, '$.previous.location.directory') FROM session_message"
            " WHERE session_id = ? AND type = 'location-switched' AND json_valid(data) ORDER BY seq"
        )
        moves = (
            self._connection.execute(query, (session.id,)) if session.layout is _VERSION_2 else ()
        )
        return next((str(folder) for (folder,) in moves if folder), session.directory)

    def _columns(self, table: str) -> set[str]:
        return {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}

    def _sessions(self, condition: str = "", *values: str) -> list[Session]:
        """List sessions, each once even if it is in both versions' tables.

        The copy that changed last wins. On a tie, version 2's does.
        """
        found = [
            Session(layout, *row)
            for layout in self._layouts
            for row in self._connection.execute(
                _SESSIONS.format(layout.sessions) + condition, values
            )
        ]
        return list({one.id: one for one in sorted(found, key=lambda one: one.updated)}.values())

    def _rows(self, session: Session) -> Iterator[tuple[str, str, bytes]]:
        """Yield each message's id, type and JSON. Version 1 has no column for the type."""
        kind, order = (
            ("type", "seq") if session.layout is _VERSION_2 else ("''", "time_created, id")
        )
        query = (
            f"SELECT id, {kind}, CAST(data AS BLOB) FROM {session.layout.messages}"
            f" WHERE session_id = ? ORDER BY {order}"
        )
        for message_id, kind, data in self._connection.execute(query, (session.id,)):
            if message_id == session.first_undone:
                return
            yield message_id, kind, data or b""

    def _decode_message(self, message_id: str, kind: str, data: bytes) -> Iterator[Message]:
        if kind and (message := self._decode(data, Message)):
            message.type = kind
            yield message
        elif not kind and (old := self._decode(data, version_1.Message)):
            query = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
            rows = self._connection.execute(query, (message_id,))
            parts = (self._decode(part or b"", version_1.Part) for (part,) in rows)
            yield from version_1.convert(old, list(filter(None, parts)))

    def _decode(self, data: bytes, shape: type[T]) -> T | None:
        try:
            if len(data) <= limits.LINE_BYTES:
                return decoding.decode(data, shape)
        except ValueError:
            pass
        self.damaged += 1
        return None


@contextmanager
def opened(path: str) -> Iterator[Database]:
    """Open the database read-only.

    Raise OSError if it cannot be read at present, and UnknownFormatError for an unknown schema.
    """
    if not os.path.isfile(path):
        raise FileNotFoundError(errno.ENOENT, "there is no such file")
    try:
        uri = f"{Path(path).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error
