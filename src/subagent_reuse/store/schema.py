"""The index's format. To change it, append a migration: never edit a released one."""

import sqlite3
from collections.abc import Callable

from ..base.errors import ReuseError

# Every `body` is one of the types in `records`. A project's keys are a range of their own, which
# lets a search keep to one project without a join.
FORMAT_2 = [
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE projects (number INTEGER PRIMARY KEY, project TEXT UNIQUE,"
    " generation INTEGER DEFAULT 0, sections INTEGER DEFAULT 0, marks TEXT, moved_to TEXT)",
    "CREATE TABLE runs (key INTEGER PRIMARY KEY, project TEXT, id TEXT, role TEXT, session TEXT,"
    " generation INTEGER, body BLOB, UNIQUE (project, id))",
    "CREATE INDEX runs_by_session ON runs (project, role, session)",
    "CREATE INDEX runs_by_generation ON runs (project, role, generation)",
    "CREATE TABLE views (run INTEGER, path TEXT, chars INTEGER, body BLOB, marks BLOB,"
    " UNIQUE (run, path))",
    "CREATE INDEX views_by_path ON views (path, run)",
    # A section's findings have consecutive keys, and the first has their number as its `size`.
    "CREATE TABLE findings (key INTEGER PRIMARY KEY, run INTEGER, id TEXT, size INTEGER,"
    " added INTEGER, moment INTEGER, body BLOB)",
    "CREATE INDEX findings_by_run ON findings (run, moment)",
    "CREATE INDEX findings_by_id ON findings (id)",
    "CREATE TABLE subjects (path TEXT, section INTEGER, PRIMARY KEY (path, section)) WITHOUT ROWID",
    "CREATE TABLE corrections (project TEXT, finding_id TEXT, gist TEXT, at REAL,"
    " replaced_by TEXT, PRIMARY KEY (project, finding_id)) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE section_terms USING fts5 (terms, about UNINDEXED, tokenize = ascii)",
    "CREATE VIRTUAL TABLE run_terms USING fts5 (terms, about UNINDEXED, tokenize = ascii)",
    "CREATE TABLE transcripts (project TEXT, path TEXT, agent_id TEXT, body BLOB,"
    " PRIMARY KEY (project, path)) WITHOUT ROWID",
    "CREATE INDEX transcripts_by_agent ON transcripts (project, agent_id)",
    "CREATE TABLE calls (project TEXT, session TEXT, call_id TEXT, source TEXT, body BLOB,"
    " PRIMARY KEY (project, session, call_id)) WITHOUT ROWID",
    "CREATE TABLE roots (project TEXT, root TEXT, PRIMARY KEY (project, root)) WITHOUT ROWID",
    "CREATE TABLE tombstones (project TEXT, id TEXT, PRIMARY KEY (project, id)) WITHOUT ROWID",
    "CREATE TABLE hook_log (project TEXT, call_id TEXT, prompt_key TEXT, at REAL, body BLOB,"
    " UNIQUE (project, call_id, prompt_key))",
    "CREATE INDEX hook_log_by_time ON hook_log (project, at)",
    # For sharing. All of it can be had again from the journal and the team's database.
    "CREATE TABLE syncs (project TEXT PRIMARY KEY, body BLOB) WITHOUT ROWID",
    "CREATE TABLE sent (project TEXT, key TEXT, run TEXT, digest TEXT,"
    " PRIMARY KEY (project, key)) WITHOUT ROWID",
    "CREATE INDEX sent_by_run ON sent (project, run)",
    "CREATE TABLE received (project TEXT, author TEXT, key TEXT, digest TEXT, run TEXT,"
    " finding_id TEXT, PRIMARY KEY (project, author, key)) WITHOUT ROWID",
    "CREATE TABLE retractions (project TEXT, author TEXT, key TEXT, finding_id TEXT, gist TEXT,"
    " at REAL, PRIMARY KEY (project, author, key)) WITHOUT ROWID",
    "CREATE TABLE reinstated (project TEXT, finding_id TEXT, at REAL,"
    " PRIMARY KEY (project, finding_id)) WITHOUT ROWID",
]
# A server of format 1 that is still running takes a missing table for damage, and would replace
# the index. Writing to a view only fails.
_FORMER_TABLES = {
    "state": "name value",
    "agents": "key project id session generation body",
    "files": "rowid agent path body marks",
    "passages": "key agent body",
    "sources": "project path agent_id body",
    "spawns": "project session call_id source body",
    "checkouts": "project root",
    "forgotten": "project id",
    "briefings": "rowid project call_id prompt_key body",
    "search": "rowid words search",
}


def _to_format_2(connection: sqlite3.Connection, found: int) -> None:
    for statement in FORMAT_2:
        connection.execute(statement)
    if found:
        from .format_1 import carry_over

        carry_over(connection, connection)
    for table, columns in _FORMER_TABLES.items():
        if found:
            connection.execute(f"DROP TABLE {table}")
        nothing = ", ".join(f"0 AS {column}" for column in columns.split())
        connection.execute(f"CREATE VIEW {table} AS SELECT {nothing} WHERE 0")


# By the format that each makes. The first also makes a new index, and is told which it found.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection, int], None]] = {2: _to_format_2}


def version(connection: sqlite3.Connection, path: str) -> int:
    """Return an index's format version, refusing one from the future."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= found < 2**24:
        raise sqlite3.OperationalError(f"unsupported file format {found}")  # damage, not progress
    if found > max(MIGRATIONS):
        raise ReuseError(
            f"The index {path} was written by a newer version of subagent-reuse (format {found}; "
            f"this one reads up to {max(MIGRATIONS)}) and was left untouched. Upgrade "
            "subagent-reuse, or point SUBAGENT_DATA_DIR at another folder."
        )
    return found


def migrate(connection: sqlite3.Connection, path: str) -> None:
    """Bring an index up to date, wholly or not at all."""
    if version(connection, path) == max(MIGRATIONS):
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        found = version(connection, path)
        for made, migration in MIGRATIONS.items():
            if made > found:
                migration(connection, found)
        connection.execute("REPLACE INTO meta VALUES ('untidy', 1)")
        connection.execute(f"PRAGMA user_version = {max(MIGRATIONS)}")


def is_untidy(connection: sqlite3.Connection) -> bool:
    """Tell whether text from before a migration may be left in the journal or in free pages."""
    return bool(connection.execute("SELECT 1 FROM meta WHERE name = 'untidy'").fetchone())


def mark_tidy(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM meta WHERE name = 'untidy'")
