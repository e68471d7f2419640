"""Copy what can still be read out of a damaged index.

Transcripts and the journal give most of it back anyway. This is for the runs whose transcripts the
client has deleted.
"""

import glob
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import partial

import msgspec

from ..base import private_files
from ..model.runs import Knowledge
from . import format_1, schema
from .records import FILE, FINDING, RUN
from .runs import Store, footprint
from .transactions import transaction

_UNREADABLE = (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError, LookupError, MemoryError)
_HEADER_BYTES = 100
_PAGE_BYTES = 4096
_PAGE_COUNT = slice(28, 32)
_COPIED = {"roots": 2, "tombstones": 2, "hook_log": 5}

_tolerant = partial(suppress, *_UNREADABLE)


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
        new.execute("VACUUM")  # as every index has been, which decides where its tables start
        copy = os.path.join(folder, "copy.db")
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(damaged + suffix, copy + suffix)
        _mend_first_page(copy, new.serialize())
        with closing(_open(copy)) as old, transaction(new, write=True):
            if _has(old, "runs"):
                _carry_over(old, new)
            elif _has(old, "agents"):
                format_1.carry_over(old, new, _tolerant)
    return path


def clean_set_aside(folder: str) -> None:
    """Replace each damaged index of format 1 with what can be read of it, redacted again."""
    for name in glob.glob("index.damaged-*.db", root_dir=folder):
        path = os.path.join(folder, name)
        if _is_format_1(path) or _is_format_1(f"{path}-wal"):
            rebuilt = rescue(path)
            for suffix in ("-shm", "-wal"):
                with suppress(FileNotFoundError):
                    os.unlink(path + suffix)
            os.replace(rebuilt, path)


def _is_format_1(path: str) -> bool:
    """Look for one of its tables, since the header may be what was damaged."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        while chunk := file.read(1024 * _PAGE_BYTES):
            if b"CREATE TABLE passages" in chunk:
                return True
    return False


def _open(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    with _tolerant():
        connection.execute("PRAGMA writable_schema = ON")  # also reads a file that was cut short
    return connection


def _has(connection: sqlite3.Connection, table: str) -> bool:
    with _tolerant():
        connection.execute(f"SELECT key FROM {table} LIMIT 0")
        return True
    return False


def _mend_first_page(path: str, empty_index: bytes) -> None:
    """Take an empty index's header, and if need be its list of tables, which start alike."""
    for size in (_HEADER_BYTES, _PAGE_BYTES):
        with closing(_open(path)) as connection:
            if _has(connection, "runs") or _has(connection, "agents"):
                return
        start = bytearray(empty_index[:size])
        start[_PAGE_COUNT] = bytes(4)
        with open(path, "r+b") as file:
            file.write(start)


def _carry_over(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    for key in format_1.keys(old, "runs", _tolerant, start=1 << 40):
        with _tolerant():
            query = "SELECT project, body FROM runs WHERE key = ?"
            project, body = old.execute(query, (key,)).fetchone()
            knowledge = Knowledge(RUN.decode(body))
            if knowledge.run.role == "team":
                continue  # The journal and the next sync bring it back, with its withdrawals.
            query = "SELECT body, marks FROM views WHERE run = ? ORDER BY rowid"
            for body, marks in old.execute(query, (key,)):
                file = FILE.decode(body)
                file.marks = msgspec.msgpack.decode(marks, type=list[bytes])
                knowledge.files[file.path] = file
            rows = old.execute(
                "SELECT body FROM findings WHERE run = ? ORDER BY moment, key", (key,)
            )
            knowledge.findings = [FINDING.decode(body) for (body,) in rows]
            # Unequal roots mean that some of its files are missing.
            root = footprint(knowledge.run, knowledge.files).merkle_root
            if root == knowledge.run.footprint.merkle_root:
                Store(new, project).save(knowledge)
    for table, columns in _COPIED.items():
        with _tolerant():
            query = f"INSERT OR IGNORE INTO {table} VALUES (?{',?' * (columns - 1)})"
            new.executemany(query, old.execute(f"SELECT * FROM {table}"))
