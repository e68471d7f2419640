"""What the SQLite that came with this Python can be trusted with."""

import sqlite3
from contextlib import closing

_RACE_FIXED = (3, 51, 3)
_BACKPORTS = {(3, 44): 6, (3, 50): 7}  # the first fixed patch of an older series


def has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("CREATE VIRTUAL TABLE probe USING fts5 (words)")
        except sqlite3.OperationalError:
            return False
    return True


def has_wal_reset_race(version: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Tell whether a checkpoint can lose what another connection commits at the same instant.

    A distribution's own patch does not show in the version, so this can be a false alarm.
    """
    fixed = _BACKPORTS.get(version[:2])
    return version < _RACE_FIXED if fixed is None else version[2] < fixed
