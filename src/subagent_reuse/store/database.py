"""Open the index, bring it up to date, and recover when it is damaged."""

import errno
import fnmatch
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

import msgspec

from .. import private_files
from ..errors import ReuseError
from . import schema
from .connection import Connection, connect
from .journal import Journal
from .store import Store

T = TypeVar("T")

_FAULTS = (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError)
# Ordinary exceptions that a damaged row can cause when SQLite does not detect the damage.
_SYMPTOMS = (LookupError, TypeError, ValueError, MemoryError)
_OWN_FILES = ("index.", "additions.", "setup.", "team.", "app", "projects", "briefings")
_SET_ASIDE = "index.damaged-*"
# Temporary files that a killed process can leave behind.
_LEFTOVERS = ("index.rescue-*", "index.*.new*", "additions.jsonl.*.tmp")


class Index:
    """An open index, with access to all of its projects."""

    def __init__(self, connection: Connection, folder: str) -> None:
        self.connection = connection
        self.folder = folder
        self.journal = Journal(connection, folder)

    def store(self, project: str) -> Store:
        return Store(self.connection, project)

    def projects(self) -> list[str]:
        return self.connection.column("SELECT DISTINCT project FROM agents")

    def set_aside(self) -> list[str]:
        """Return the paths of the copies that were kept of damaged indexes."""
        return self._files(_SET_ASIDE)

    def wipe_if_due(self) -> None:
        """If a wipe was requested, remove every remaining trace of erased text.

        Deleted text lingers in the full-text tables, in free pages and in copies of the index.
        """
        if not (asked := self.connection.value("SELECT value FROM meta WHERE name = 'wipe due'")):
            return
        for table in ("section_terms", "agent_terms"):
            self.connection.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
        self.connection.execute("VACUUM")
        self.connection.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        self.delete_files(_SET_ASIDE, *_LEFTOVERS)
        # Clear only the request that was read above: another process may have made a newer one.
        self.connection.execute("DELETE FROM meta WHERE name = 'wipe due' AND value = ?", (asked,))

    def delete_files(self, *patterns: str) -> None:
        import shutil  # Slow to import, and the hook never deletes.

        with self.connection.writing():  # The lock keeps out anyone rewriting the journal.
            for path in self._files(*patterns):
                if os.path.isdir(path):
                    shutil.rmtree(path)
                else:
                    os.unlink(path)

    def verify(self) -> None:
        """Read every page, so that damage shows now and not during some later call."""
        if self.connection.value("PRAGMA integrity_check(1)") != "ok":
            error = sqlite3.DatabaseError("database disk image is malformed")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error

    def _files(self, *patterns: str) -> list[str]:
        present = os.listdir(self.folder)
        names = {name for pattern in patterns for name in fnmatch.filter(present, pattern)}
        return [os.path.join(self.folder, name) for name in sorted(names)]


class Database:
    """Opens, upgrades and repairs the index. Use it from one thread, and only via `attempt`.

    With `repairs=False`, as in the hook, a damaged index raises an error instead of being rebuilt,
    and a pending wipe of erased text is left for later.
    """

    def __init__(self, folder: str, *, timeout: float = 60.0, repairs: bool = True) -> None:
        self.folder = folder
        self.path = os.path.join(folder, "index.db")
        self.set_aside = ""  # the path of the damaged index's copy, if this object made one
        self._lock = os.path.join(folder, "index.lock")
        self._timeout = timeout
        self._repairs = repairs
        self._index: Index | None = None
        self._inode = 0

    def attempt(self, work: Callable[[Index], T]) -> T:
        """Run `work`. If the index proves damaged, replace it and run `work` again."""
        try:
            try:
                return work(self._open())
            except (*_FAULTS, *_SYMPTOMS) as error:
                if not (self._repairs and (_is_damage(error) or self._fails_check())):
                    raise
            self._replace()
            return work(self._open())
        except _FAULTS as error:
            self.close()
            raise ReuseError(self._explain(error)) from error

    def close(self) -> None:
        if self._index:
            self._index.connection.close()
            self._index = None

    def _open(self) -> Index:
        if self._index is None or self._inode != _inode(self.path):
            self.close()
            self._make_folder()
            private_files.create(self.path)
            self._inode = _inode(self.path)
            self._index = Index(connect(self.path, self._timeout), self.folder)
            self._index.connection.execute("PRAGMA temp_store = MEMORY")
        index = self._index
        if self._is_old(index) or self._is_unfinished(index):
            with private_files.locked(self._lock, self._timeout):
                self._upgrade(index)
        _leave_wal_mode(index.connection)
        index.journal.catch_up()
        if self._repairs:
            index.wipe_if_due()
        return index

    def _upgrade(self, index: Index) -> None:
        """Migrate the index and the journal to the current format.

        Each step is atomic and safe to repeat, so the next process can finish an upgrade that was
        killed partway.
        """
        from .formats import rebuild  # Seldom needed, and the hook must start fast.

        connection = index.connection
        if self._is_old(index):
            with closing(rebuild.from_index(connection, self.folder)) as new:
                new.backup(connection)
        if self._is_unfinished(index):
            index.journal.upgrade()
            index.delete_files(*_LEFTOVERS)
            for path in filter(rebuild.is_of_old_format, index.set_aside()):
                # Earlier versions left erased text in their copies of damaged indexes.
                rebuild.clean_set_aside(path, keep=not index.journal.has_erasures())
            connection.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            connection.execute("DELETE FROM meta WHERE name = 'upgrading'")

    def _is_old(self, index: Index) -> bool:
        return schema.version(index.connection, self.path) < schema.FORMAT

    def _is_unfinished(self, index: Index) -> bool:
        return bool(index.connection.value("SELECT 1 FROM meta WHERE name = 'upgrading'"))

    def _replace(self) -> None:
        import shutil

        from .formats import rebuild

        self.close()
        with private_files.locked(self._lock, self._timeout):
            if self._inode != _inode(self.path):
                return  # Another process has already replaced the index.
            rebuilt = rebuild.from_damaged(self.path)
            when = time.strftime("%Y%m%d-%H%M%S")
            aside = os.path.join(self.folder, f"index.damaged-{when}-{self._inode}.db")
            # Copy rather than move, so that a kill at any point still leaves an index in place.
            shutil.copy(self.path, aside)
            for suffix in ("-shm", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    os.replace(self.path + suffix, aside + suffix)
            os.replace(rebuilt, self.path)
            self.set_aside = aside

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
        # Make the folder private only if it holds nothing but our files. It could be /tmp.
        if mode & 0o077 and all(name.startswith(_OWN_FILES) for name in os.listdir(self.folder)):
            with suppress(OSError):
                os.chmod(self.folder, mode & 0o700)

    def _explain(self, error: Exception) -> str:
        code, number = _code(error), getattr(error, "errno", None)
        elsewhere = "or point SUBAGENT_DATA_DIR at another folder"
        if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"The disk that holds {self.folder} is full. Free some space, {elsewhere}."
        is_refused = number in (errno.EROFS, errno.EACCES, errno.EPERM)
        if is_refused or code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return f"The data folder {self.folder} is read-only. Make it writable, {elsewhere}."
        if code == sqlite3.SQLITE_BUSY or isinstance(error, TimeoutError):
            return f"Another process has held {self.path} for {self._timeout:g} s. Try again."
        if "no such module: fts5" in str(error):
            return "This Python's SQLite was built without FTS5. Use a Python whose SQLite has it."
        if _is_damage(error):
            return f"The index {self.path} is damaged. `subagent-reuse scan` rebuilds it."
        return (
            f"The index in {self.folder} cannot be used: {error}. "
            f"Check that the disk is not full, {elsewhere}."
        )


def _leave_wal_mode(connection: Connection) -> None:
    """Use the rollback journal. Up to SQLite 3.51.2, a race can damage a database in WAL mode.

    Earlier versions chose WAL. Leaving it fails while another process has the index open, and is
    then tried again at the next call.
    """
    if connection.value("PRAGMA journal_mode") == "wal":
        timeout = connection.value("PRAGMA busy_timeout")
        connection.rows("PRAGMA busy_timeout = 0")
        with suppress(sqlite3.OperationalError):
            connection.rows("PRAGMA journal_mode = DELETE")
        connection.rows(f"PRAGMA busy_timeout = {timeout}")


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
    signs = ("no such table", "no such column", "Could not decode", "file format", "vtable con")
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or (
        isinstance(error, sqlite3.OperationalError) and any(sign in str(error) for sign in signs)
    )
