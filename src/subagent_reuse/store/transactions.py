"""Transactions that take their locks at the start."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool) -> Iterator[None]:
    if connection.in_transaction and not write:
        yield
        return
    # A writer takes its lock at once: SQLite does not wait for a reader that turns into one.
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield
