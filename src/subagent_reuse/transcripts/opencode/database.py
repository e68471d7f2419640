"""All queries of OpenCode's database. It also holds credentials, so no other table is read."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ..contract import UnknownFormatError

_PATIENCE = 0.2  # A reader waits only while the client recovers or migrates its database.
_COLUMNS = {
    "session": {"id", "parent_id", "directory", "title", "version", "time_updated"},
    "message": {"id", "session_id", "time_created", "time_updated", "data"},
    "part": {"id", "message_id", "data"},
}
_SESSIONS = (
    "SELECT CAST(id AS TEXT), CAST(coalesce(parent_id, '') AS TEXT), CAST(directory AS TEXT),"
    " CAST(title AS TEXT), CAST(version AS TEXT), CAST(time_updated AS INTEGER) FROM session"
    " WHERE id NOT NULL AND directory NOT NULL AND time_updated NOT NULL"
)


class Session(NamedTuple):
    id: str
    parent_id: str
    directory: str
    title: str
    version: str
    updated: int


class Database:
    """The database at one moment, whatever the client writes meanwhile."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sessions(self) -> list[Session]:
        return [Session(*row) for row in self._connection.execute(_SESSIONS)]

    def session(self, session_id: str) -> Session:
        row = self._connection.execute(f"{_SESSIONS} AND id = ?", (session_id,)).fetchone()
        if row is None:
            raise OSError(errno.ENOENT, "it has been deleted")
        return Session(*row)

    def progress(self, session_id: str) -> tuple[int, int]:
        """Return how many messages a session has, and when one last changed."""
        query = "SELECT count(*), max(CAST(time_updated AS INT)) FROM message WHERE session_id = ?"
        count, updated = self._connection.execute(query, (session_id,)).fetchone()
        return count, updated or 0

    def message_ids(self, session_id: str) -> list[str]:
        query = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
        return [found for (found,) in self._connection.execute(query, (session_id,))]

    def message(self, message_id: str) -> bytes:
        query = "SELECT CAST(data AS BLOB) FROM message WHERE id = ?"
        return self._connection.execute(query, (message_id,)).fetchone()[0] or b""

    def parts(self, message_id: str) -> Iterator[bytes]:
        query = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        return (data or b"" for (data,) in self._connection.execute(query, (message_id,)))


@contextmanager
def opened(path: str) -> Iterator[Database]:
    """Raise OSError if it cannot be read now, and UnknownFormatError for unknown tables."""
    if not os.path.isfile(path):
        raise FileNotFoundError(errno.ENOENT, "there is no such file")
    try:
        uri = f"{Path(path).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=_PATIENCE)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            for table, needed in _COLUMNS.items():
                present = {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
                if missing := sorted(needed - present):
                    raise UnknownFormatError(
                        f"an unknown version of OpenCode's storage, without {table}.{missing[0]}"
                    )
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error
