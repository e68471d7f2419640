"""Build an index in the current format from an old or damaged one, without changing that one."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, nullcontext, suppress
from functools import partial

import msgspec

from ... import private_files
from .. import schema
from ..connection import Connection, connect
from ..store import Store, decode_agent
from .old_index import OldIndex, keys

_UNREADABLE = (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError, LookupError, MemoryError)
_HEADER_BYTES = 100
_PAGE_BYTES = 4096
_PAGE_COUNT = slice(28, 32)  # in the header
# A table that exists only in that format, and so identifies it.
_MARK_OF_FORMAT = {3: "snapshots", 2: "subjects", 1: "passages"}

_tolerant = partial(suppress, *_UNREADABLE)


def from_index(old: Connection, data_dir: str) -> Connection:
    """Return a temporary database with all that an index of an earlier format holds."""
    new = _empty("")
    # A server of the old version may still be running. The lock keeps its writes out meanwhile.
    with old.writing(), new.writing():
        if version := old.value("PRAGMA user_version"):
            source = OldIndex(old, version, new, nullcontext)
            source.copy()
            source.copy_log(data_dir)
            source.copy_journal_position()
    return new


def from_damaged(damaged: str, *, with_log: bool = True) -> str:
    """Write a new index beside a damaged one, and return its path.

    Most data could be restored from transcripts and the journal anyway. Salvaging the damaged index
    preserves the agents whose transcripts the client has deleted.
    """
    path, data_dir = f"{damaged}.new", os.path.dirname(damaged)
    for leftover in (path, f"{path}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    private_files.create(path)
    with (
        closing(_empty(path)) as new,
        tempfile.TemporaryDirectory(prefix="index.rescue-", dir=data_dir) as folder,
    ):
        copy = os.path.join(folder, "copy.db")
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(damaged + suffix, copy + suffix)
        _mend_first_page(copy, new.serialize())
        with closing(_open(copy)) as old, new.writing():
            if (version := _format_of(old)) == schema.FORMAT:
                _copy_readable(old, new)
            elif version:
                source = OldIndex(old, version, new, _tolerant)
                source.copy()
                if with_log:
                    source.copy_log(data_dir)
    return path


def is_of_old_format(path: str) -> bool:
    """Tell whether a damaged index, which SQLite may be unable to open, has an old table."""
    tables = (f"CREATE TABLE {_MARK_OF_FORMAT[old]}".encode() for old in (1, 2))
    files = list(filter(os.path.exists, (path, f"{path}-wal"))) if path.endswith(".db") else []
    return any(_mentions(file, table) for table in tables for file in files)


def clean_set_aside(path: str, *, keep: bool) -> None:
    """Delete a damaged index, or replace it with what can be read of it, redacted again."""
    cleaned = from_damaged(path, with_log=False) if keep else ""
    for suffix in ("-shm", "-wal"):
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)
    if keep:
        os.replace(cleaned, path)
    else:
        os.unlink(path)


def _empty(path: str) -> Connection:
    new = connect(path)
    schema.create(new)
    # The journal and copies of damaged indexes may still be in an old format. This flag makes
    # `Database` upgrade them.
    new.execute("INSERT INTO meta VALUES ('upgrading', 1)")
    # Gives the tables the same root pages as after a wipe, which `_mend_first_page` relies on.
    new.execute("VACUUM")
    return new


def _mentions(path: str, text: bytes) -> bool:
    with open(path, "rb") as file:
        return any(text in chunk for chunk in iter(partial(file.read, 1024 * _PAGE_BYTES), b""))


def _open(path: str) -> Connection:
    connection = connect(path)
    with _tolerant():
        connection.execute("PRAGMA writable_schema = ON")  # also reads a file that was cut short
    return connection


def _format_of(connection: Connection) -> int:
    """Detect the format from the tables, since the header may be damaged. 0 means unknown."""
    for version, table in _MARK_OF_FORMAT.items():
        with _tolerant():
            connection.execute(f"SELECT 1 FROM {table} LIMIT 0")
            return version
    return 0


def _mend_first_page(path: str, empty_index: bytes) -> None:
    """Repair an unreadable index by overwriting its header with that of an empty index.

    If that is not enough, overwrite the whole first page, which lists the tables.
    """
    for size in (_HEADER_BYTES, _PAGE_BYTES):
        with closing(_open(path)) as connection:
            if _format_of(connection):
                return
        start = bytearray(empty_index[:size])
        start[_PAGE_COUNT] = bytes(4)
        with open(path, "r+b") as file:
            file.write(start)


def _copy_readable(old: Connection, new: Connection) -> None:
    for key in keys(old, "agents", _tolerant, start=1 << 40):
        with _tolerant():
            [(project, body)] = old.rows("SELECT project, body FROM agents WHERE key = ?", key)
            agent = decode_agent(body)
            # Skip received findings: the journal and the next sync restore those not withdrawn.
            knowledge = None if agent.role == "team" else Store(old, project).load(agent.id)
            if knowledge and len(knowledge.files) == agent.file_count:
                Store(new, project).save(knowledge)
    for table in ("checkouts", "forgotten", "old_findings"):
        with _tolerant():
            rows = old.execute(f"SELECT * FROM {table}")
            places = ", ".join("?" * len(rows.description))
            new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({places})", rows)
