"""What setup and doctor say about this Python's SQLite."""

import sqlite3
import sys

from ..errors import ReuseError
from ..store import schema


def require_fts5() -> None:
    if not schema.has_fts5():
        raise ReuseError(
            f"The SQLite {sqlite3.sqlite_version} of {sys.executable} was built without FTS5, "
            "which the index needs. Install subagent-reuse with a Python whose SQLite has it."
        )
