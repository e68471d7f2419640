"""The index's tables. To change them, raise FORMAT and teach `formats/` to read the old ones."""

import sqlite3

from ..errors import ReuseError

FORMAT = 3  # kept as SQLite's `user_version`

# Each `body` is a type from `model`, as MessagePack. Each project has its own range of keys, so
# that a full-text search can keep to one project without a join.
_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE projects (number INTEGER PRIMARY KEY, project TEXT UNIQUE,
    generation INTEGER DEFAULT 0, sections INTEGER DEFAULT 0);
CREATE TABLE agents (key INTEGER PRIMARY KEY, project TEXT, id TEXT, role TEXT, session TEXT,
    generation INTEGER, body BLOB, UNIQUE (project, id));
CREATE INDEX agents_by_session ON agents (project, role, session);
CREATE INDEX agents_by_generation ON agents (project, role, generation);
CREATE TABLE files (agent INTEGER, path TEXT, body BLOB, checksums BLOB, UNIQUE (agent, path));
CREATE INDEX files_by_path ON files (path, agent);

CREATE TABLE snapshots (agent INTEGER, digest BLOB, body BLOB, UNIQUE (agent, digest));
CREATE TABLE sections (key INTEGER PRIMARY KEY, agent INTEGER, id TEXT, kind TEXT, moment INTEGER,
    snapshot BLOB, body BLOB);
CREATE INDEX sections_by_agent ON sections (agent, moment);
CREATE INDEX sections_by_id ON sections (id);
CREATE VIRTUAL TABLE section_terms USING fts5 (heading, text, tokenize = ascii);
CREATE VIRTUAL TABLE agent_terms USING fts5 (heading, text, tokenize = ascii);

CREATE TABLE retractions (project TEXT, author TEXT, key TEXT, finding_id TEXT, text_hash TEXT,
    at REAL, replaced_by TEXT, PRIMARY KEY (project, author, key)) WITHOUT ROWID;
CREATE TABLE reinstated (project TEXT, finding_id TEXT, at REAL,
    PRIMARY KEY (project, finding_id)) WITHOUT ROWID;
CREATE TABLE old_findings (project TEXT, id TEXT, agent_id TEXT, moment INTEGER, size INTEGER,
    digest BLOB, PRIMARY KEY (project, id)) WITHOUT ROWID;

CREATE TABLE transcripts (
    project TEXT, path TEXT, agent_id TEXT, body BLOB, UNIQUE (project, path));
CREATE INDEX transcripts_by_agent ON transcripts (project, agent_id);
CREATE TABLE spawns (project TEXT, session TEXT, call_id TEXT, transcript TEXT, body BLOB,
    PRIMARY KEY (project, session, call_id)) WITHOUT ROWID;
CREATE TABLE checkouts (project TEXT, root TEXT, PRIMARY KEY (project, root)) WITHOUT ROWID;
CREATE TABLE forgotten (project TEXT, id TEXT, PRIMARY KEY (project, id)) WITHOUT ROWID;

CREATE TABLE syncs (project TEXT PRIMARY KEY, body BLOB) WITHOUT ROWID;
CREATE TABLE sent (project TEXT, agent_id TEXT, key TEXT, digest TEXT,
    PRIMARY KEY (project, key)) WITHOUT ROWID;
CREATE INDEX sent_by_agent ON sent (project, agent_id);
CREATE TABLE received (project TEXT, author TEXT, key TEXT, body BLOB,
    PRIMARY KEY (project, author, key)) WITHOUT ROWID;
"""


def create(connection: sqlite3.Connection) -> None:
    connection.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;")


def version(connection: sqlite3.Connection, path: str) -> int:
    """Return an index's format, which is 0 if it is empty. Refuse one from a later version."""
    query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    [(found, tables)] = connection.execute(query)
    if (tables and not found) or not 0 <= found < 2**24:
        # No release writes such a value, so treat it as damage rather than as a newer format.
        raise sqlite3.OperationalError(f"unsupported file format {found}")
    if found > FORMAT:
        raise ReuseError(
            f"The index {path} was written by a newer version of subagent-reuse (format {found}; "
            f"this one reads up to {FORMAT}) and was left untouched. Upgrade "
            "subagent-reuse, or point SUBAGENT_DATA_DIR at another folder."
        )
    return int(found)


def has_fts5() -> bool:
    connection = sqlite3.connect(":memory:")
    try:
        connection.execute("CREATE VIRTUAL TABLE probe USING fts5 (words)")
    except sqlite3.OperationalError:
        return False
    finally:
        connection.close()
    return True
