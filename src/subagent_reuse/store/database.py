"""One connection to the index: opening it, transactions, and what to do when it fails."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from ..base import private_files
from ..base.errors import ReuseError
from . import schema
from .index import Index

T = TypeVar("T")

_FAULTS = (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError)
# What a damaged row can cause without SQLite noticing.
_SYMPTOMS = (LookupError, TypeError, ValueError, MemoryError)
_OWN_FILES = ("index.", "additions.", "setup.", "app")


class Database:
    """For one thread. All use goes through `attempt`."""

    def __init__(self, folder: str, *, patience: float = 60.0, repairs: bool = True) -> None:
        self.folder = folder
        self.path = os.path.join(folder, "index.db")
        self.set_aside = ""  # where this object put a damaged index
        self._lock = os.path.join(folder, "index.lock")
        self._patience = patience
        self._repairs = repairs
        self._connection: sqlite3.Connection | None = None
        self._index: Index | None = None
        self._inode = 0

    def attempt(self, work: Callable[[Index], T]) -> T:
        """Run `work`. If the index proves damaged, replace it and run `work` again."""
        try:
            try:
                return work(self._connect())
            except (*_FAULTS, *_SYMPTOMS) as error:
                if not (self._repairs and (_is_damage(error) or self._fails_check())):
                    raise
            self._replace()
            return work(self._connect())
        except _FAULTS as error:
            self.close()
            raise ReuseError(self._explain(error)) from error

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = self._index = None

    def _connect(self) -> Index:
        if self._connection and self._index and self._inode == _inode(self.path):
            schema.version(self._connection, self.path)
            return self._index
        self.close()
        self._make_folder()
        with private_files.locked(self._lock, self._patience):
            private_files.create(self.path)
            self._inode = _inode(self.path)
            connection = sqlite3.connect(
                self.path, timeout=self._patience, isolation_level=None, check_same_thread=False
            )
            try:
                schema.version(connection, self.path)
                connection.execute("PRAGMA journal_mode = WAL")
                connection.execute("PRAGMA synchronous = NORMAL")  # The journal syncs its own.
                connection.execute("PRAGMA temp_store = MEMORY")
                schema.migrate(connection, self.path)
                index = Index(connection, self.folder)
                if self._repairs:
                    index.tidy()
            except BaseException:
                connection.close()
                raise
        self._connection, self._index = connection, index
        return index

    def _fails_check(self) -> bool:
        try:
            if self._index:
                self._index.verify()
        except _FAULTS as error:
            return _is_damage(error)
        return False

    def _make_folder(self) -> None:
        private_files.make_folder(self.folder)
        mode = os.stat(self.folder).st_mode
        # A folder that holds other things too, such as /tmp, is not ours to close.
        if mode & 0o077 and all(name.startswith(_OWN_FILES) for name in os.listdir(self.folder)):
            with suppress(OSError):
                os.chmod(self.folder, mode & 0o700)

    def _replace(self) -> None:
        from .rescue import rescue  # Rarely needed, and the hook must start fast.

        self.close()
        with private_files.locked(self._lock, self._patience):
            if self._inode != _inode(self.path):
                return  # Another process has done it.
            rebuilt = rescue(self.path)
            when = time.strftime("%Y%m%d-%H%M%S")
            aside = os.path.join(self.folder, f"index.damaged-{when}-{self._inode}.db")
            for suffix in ("-shm", "-wal", ""):
                with suppress(FileNotFoundError):
                    os.replace(self.path + suffix, aside + suffix)
            os.replace(rebuilt, self.path)
            self.set_aside = aside

    def _explain(self, error: Exception) -> str:
        code, number = _code(error), getattr(error, "errno", None)
        elsewhere = "or point SUBAGENT_DATA_DIR at another folder"
        if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"The disk that holds {self.folder} is full. Free some space, {elsewhere}."
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN) or number in (
            errno.EROFS,
            errno.EACCES,
            errno.EPERM,
        ):
            return f"The data folder {self.folder} is read-only. Make it writable, {elsewhere}."
        if code == sqlite3.SQLITE_BUSY or isinstance(error, TimeoutError):
            return f"Another process has held {self.path} for {self._patience:g} s. Try again."
        if "no such module: fts5" in str(error):
            return "This Python's SQLite was built without FTS5. Use a Python whose SQLite has it."
        if _is_damage(error):
            return f"The index {self.path} is damaged. `subagent-reuse scan` rebuilds it."
        return (
            f"The index in {self.folder} cannot be used: {error}. "
            f"Check that the disk is not full, {elsewhere}."
        )


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return -1


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _is_damage(error: Exception) -> bool:
    if isinstance(error, msgspec.DecodeError | UnicodeDecodeError):
        return True
    signs = (
        "no such table",
        "no such column",
        "already exists",
        "Could not decode",
        "file format",
        "vtable con",
    )
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or (
        isinstance(error, sqlite3.OperationalError) and any(sign in str(error) for sign in signs)
    )
