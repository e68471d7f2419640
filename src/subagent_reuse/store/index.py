"""An open index, across its projects."""

import os
import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING

from . import moves, schema
from .journal import Journal
from .runs import Store

if TYPE_CHECKING:
    from .shares import Shares


class Index:
    def __init__(self, connection: sqlite3.Connection, folder: str) -> None:
        self.folder = folder
        self.journal = Journal(connection, folder)
        self._connection = connection

    @classmethod
    def in_memory(cls) -> "Index":
        connection = sqlite3.connect(":memory:", isolation_level=None)
        schema.migrate(connection, "")
        return cls(connection, "")

    def store(self, project: str) -> Store:
        return Store(self._connection, project)

    def shares(self, project: str) -> "Shares":
        from .shares import Shares  # Not for someone who works alone.

        return Shares(self._connection, project)

    def projects(self) -> set[str]:
        return {key for (key,) in self._connection.execute("SELECT DISTINCT project FROM runs")}

    def marks(self) -> dict[str, list[str]]:
        return moves.marks(self._connection)

    def put_marks(self, project: str, marks: list[str]) -> None:
        moves.put_marks(self._connection, project, marks)

    def new_names(self) -> dict[str, str]:
        return moves.new_names(self._connection)

    def tidy(self) -> None:
        """Finish a migration, so that none of the text that it cleaned is left."""
        if schema.is_untidy(self._connection):
            self.journal.redact()
            with suppress(sqlite3.OperationalError, OSError):  # A full disk: it is tried again.
                is_wiped = self.wipe_free_space()
                if any(name.startswith("index.damaged-") for name in os.listdir(self.folder)):
                    from .rescue import clean_set_aside

                    clean_set_aside(self.folder)
                if is_wiped:
                    schema.mark_tidy(self._connection)

    def wipe_free_space(self) -> bool:
        """Leave no deleted text in the index's files. Return False if a reader kept some alive."""
        for table in ("section_terms", "run_terms"):
            self._connection.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
        self._connection.execute("VACUUM")
        return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def verify(self) -> None:
        """Read every page, so that damage shows now and not during some later call."""
        if self._connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            error = sqlite3.DatabaseError("database disk image is malformed")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error

    def close(self) -> None:
        self._connection.close()
