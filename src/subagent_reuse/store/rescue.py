"""Copy what can still be read out of a damaged index.

Transcripts and the journal of additions give most of it back anyway. This is for the agents whose
transcripts Claude Code has deleted.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from ..base import private_files
from ..model import Knowledge
from . import schema
from .database import transaction
from .runs import Store

_UNREADABLE = (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError, MemoryError)
_PAGE_BYTES = 4096
_PAGE_COUNT = slice(28, 32)
_MOST_MISSES = 5000


def rescue(damaged: str) -> str:
    """Build a new index beside the damaged one, which is only read, and return its path."""
    path = f"{damaged}.new"
    for leftover in (path, f"{path}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    private_files.create(path)
    with (
        closing(sqlite3.connect(path, isolation_level=None)) as new,
        tempfile.TemporaryDirectory(prefix="index.rescue-", dir=os.path.dirname(path)) as folder,
    ):
        schema.migrate(new, path)
        copy = os.path.join(folder, "copy.db")
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(damaged + suffix, copy + suffix)
        _mend_first_page(copy, new.serialize())
        with closing(sqlite3.connect(copy)) as old, transaction(new, write=True):
            with suppress(*_UNREADABLE):
                old.execute("PRAGMA writable_schema = ON")  # also reads a file that was cut short
            for project, knowledge in _agents(old):
                Store(new, project).save(knowledge)
            for table, columns in (("checkouts", 2), ("forgotten", 2), ("briefings", 4)):
                rows = _rows(old, table)
                new.executemany(
                    f"INSERT OR IGNORE INTO {table} VALUES (?{',?' * (columns - 1)})", rows
                )
    return path


def _mend_first_page(path: str, empty_index: bytes) -> None:
    """If the list of tables is lost, use an empty index's: its tables start on the same pages."""
    with suppress(*_UNREADABLE), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute("SELECT key FROM agents LIMIT 0")
        return
    page = bytearray(empty_index[:_PAGE_BYTES])
    page[_PAGE_COUNT] = bytes(4)
    with open(path, "r+b") as file:
        file.write(page)


def _agents(old: sqlite3.Connection) -> Iterator[tuple[str, Knowledge]]:
    # One row at a time, so that a bad page costs only its own rows.
    key = misses = 0
    while misses < _MOST_MISSES:
        key, misses = key + 1, misses + 1
        with suppress(*_UNREADABLE):
            query = "SELECT key, project, id FROM agents WHERE key >= ? ORDER BY key LIMIT 1"
            row = old.execute(query, (key,)).fetchone()
            if row is None:
                return
            key, misses = max(key, row[0]), 0
            if knowledge := Store(old, row[1]).load(row[2]):
                root = knowledge.agent.merkle_root
                knowledge.summarise()
                if knowledge.agent.merkle_root == root:  # or else some of its files are missing
                    yield row[1], knowledge


def _rows(old: sqlite3.Connection, table: str) -> Iterator[tuple[object, ...]]:
    with suppress(*_UNREADABLE):
        yield from old.execute(f"SELECT * FROM {table}")
