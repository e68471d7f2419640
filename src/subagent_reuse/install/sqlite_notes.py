"""What setup and doctor say about this Python's SQLite."""

import sqlite3
import sys

from ..base.errors import ReuseError
from ..store import sqlite_build


def require_fts5() -> None:
    if not sqlite_build.has_fts5():
        raise ReuseError(
            f"The SQLite {sqlite3.sqlite_version} of {sys.executable} was built without FTS5, "
            "which the index needs. Install subagent-reuse with a Python whose SQLite has it."
        )


def race() -> str:
    if not sqlite_build.has_wal_reset_race():
        return ""
    return (
        f"SQLite {sqlite3.sqlite_version} has the WAL-reset race, which on rare occasions damages "
        "a database that several processes write. It is fixed in 3.51.3, 3.50.7 and 3.44.6."
    )
