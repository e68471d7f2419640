"""Follow a project whose folder was renamed."""

import os
import sqlite3

from ..base import spelling
from ..model.findings import ADDED_KINDS
from . import merge
from .runs import Store

_TABLES = (
    *("transcripts", "calls", "roots", "tombstones", "hook_log", "corrections"),
    *("received", "retractions", "reinstated"),
)


def marks(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Return, for each project, the marks by which its folder was last known."""
    rows = connection.execute("SELECT project, marks FROM projects WHERE moved_to IS NULL")
    return {project: (text or "").split() for project, text in rows}


def put_marks(connection: sqlite3.Connection, project: str, found: list[str]) -> None:
    query = "UPDATE projects SET marks = ?, moved_to = NULL WHERE project = ?"
    connection.execute(query, (" ".join(found), project))


def new_names(connection: sqlite3.Connection) -> dict[str, str]:
    return dict(
        connection.execute("SELECT project, moved_to FROM projects WHERE moved_to NOT NULL")
    )


def move(connection: sqlite3.Connection, was: str, project: str) -> None:
    if os.path.lexists(was) and spelling.on_disk(was) != project:
        return  # The journal is being replayed, and another project is there now.
    old, new = Store(connection, was), Store(connection, project)
    for (run_id,) in connection.execute("SELECT id FROM runs WHERE project = ?", (was,)).fetchall():
        if knowledge := old.load(run_id):
            there = new.load(run_id)
            if there and there.run.last_turn > knowledge.run.last_turn:
                knowledge, there = there, knowledge
            if there:
                merge.keep_additions(knowledge, there)
                knowledge.findings += (f for f in there.findings if f.kind in ADDED_KINDS)
            knowledge.findings = list({f.id: f for f in knowledge.findings}.values())
            new.save(knowledge)
            old.delete(run_id)
    for table in _TABLES:
        connection.execute(
            f"UPDATE OR REPLACE {table} SET project = ? WHERE project = ?", (project, was)
        )
    for table in ("syncs", "sent"):  # The next sync starts over.
        connection.execute(f"DELETE FROM {table} WHERE project IN (?, ?)", (project, was))
    new.ledger.put_checkouts([was])  # Its transcripts go on naming the old folder.
    query = "UPDATE projects SET moved_to = ? WHERE project = ?2 OR moved_to = ?2"
    connection.execute(query, (project, was))
