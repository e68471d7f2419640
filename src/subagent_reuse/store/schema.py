"""The index's format. To change it, append a migration: never edit a released one."""

import sqlite3

from ..base.errors import ReuseError

# Every `body` is one of the structs of `model`, as JSON. A field with a default can be added to
# a struct without a migration.
MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        "CREATE TABLE agents (key INTEGER PRIMARY KEY, project TEXT, id TEXT, session TEXT,"
        " generation INTEGER, body BLOB, UNIQUE (project, id))",
        "CREATE INDEX agents_by_session ON agents (project, session)",
        "CREATE INDEX agents_by_generation ON agents (project, generation)",
        "CREATE TABLE files (agent INTEGER, path TEXT, body BLOB, marks BLOB)",
        "CREATE INDEX files_by_agent ON files (agent)",
        "CREATE INDEX files_by_path ON files (path)",
        "CREATE TABLE passages (key INTEGER PRIMARY KEY, agent INTEGER, body BLOB)",
        "CREATE INDEX passages_by_agent ON passages (agent)",
        "CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = 'porter unicode61')",
        "CREATE TABLE sources (project TEXT, path TEXT, agent_id TEXT, body BLOB,"
        " PRIMARY KEY (project, path)) WITHOUT ROWID",
        "CREATE INDEX sources_by_agent ON sources (project, agent_id)",
        "CREATE TABLE spawns (project TEXT, session TEXT, call_id TEXT, source TEXT, body BLOB,"
        " PRIMARY KEY (project, session, call_id)) WITHOUT ROWID",
        "CREATE TABLE checkouts (project TEXT, root TEXT, PRIMARY KEY (project, root))"
        " WITHOUT ROWID",
        "CREATE TABLE forgotten (project TEXT, id TEXT, PRIMARY KEY (project, id)) WITHOUT ROWID",
        "CREATE TABLE briefings (project TEXT, call_id TEXT, prompt_key TEXT, body BLOB,"
        " UNIQUE (project, call_id, prompt_key))",
    ],
]


def version(connection: sqlite3.Connection, path: str) -> int:
    """Return an index's format version, refusing one from the future."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= found < 2**24:
        raise sqlite3.OperationalError(f"unsupported file format {found}")  # damage, not progress
    if found > len(MIGRATIONS):
        raise ReuseError(
            f"The index {path} was written by a newer version of subagent-reuse (format {found}; "
            f"this one reads up to {len(MIGRATIONS)}) and was left untouched. Upgrade "
            "subagent-reuse, or point SUBAGENT_DATA_DIR at another folder."
        )
    return found


def migrate(connection: sqlite3.Connection, path: str) -> None:
    """Bring an index up to date, wholly or not at all."""
    if version(connection, path) == len(MIGRATIONS):
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for statements in MIGRATIONS[version(connection, path) :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
