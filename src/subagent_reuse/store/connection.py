"""A connection to the index."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Connection(sqlite3.Connection):
    """Reads run outside transactions, so a slow check of project files never blocks a writer."""

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.execute(query, values).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of the first row, or None."""
        return next(iter(self.column(query, *values)), None)

    def ask_for_wipe(self) -> None:
        """Record that `Index.wipe_if_due` must run. The request survives if this process dies."""
        self.execute("REPLACE INTO meta VALUES ('wipe due', ?)", (time.time_ns(),))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Begin a transaction and take the write lock at once, or join the open transaction."""
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self:
            yield


def connect(path: str, timeout: float = 5.0) -> Connection:
    return sqlite3.connect(
        path, timeout=timeout, isolation_level=None, check_same_thread=False, factory=Connection
    )
