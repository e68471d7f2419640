"""The record of what the hook added to which calls, and why it added nothing to the others."""

import sqlite3
from typing import Literal

from msgspec import Struct, json

Kind = Literal["briefing", "resume_notice", "prompt_briefing"]

_MOST_KEPT_UNBRIEFED = 500
_TRIM_EVERY = 100


class Entry(Struct):
    call_id: str
    prompt_key: str
    at: float
    kind: Kind
    session: str
    description: str
    agent_ids: list[str]  # whom it draws on
    text: str
    withheld: bool = False
    holdout: float = 0.0  # the chance that it had of being withheld
    reason: str = ""  # why there is no text, or why it was not handed over
    agent_type: str = ""
    waits: str = ""  # why the call was left as it is, so that the text waits for the agent's start
    started: str = ""  # the agent whose start has answered for this entry
    notice: str = ""  # for the user
    client: str = ""
    gists: list[str] = []  # of the findings that a prompt's briefing told
    outlined: list[str] = []  # the files that it may have outlined


class HookLog:
    def __init__(self, connection: sqlite3.Connection, project: str) -> None:
        self._connection = connection
        self._project = project

    def put(self, entry: Entry) -> None:
        """Add or replace an entry: a second copy of the hook makes the same one."""
        values = (self._project, entry.call_id, entry.prompt_key, entry.at, json.encode(entry))
        row = self._connection.execute("REPLACE INTO hook_log VALUES (?, ?, ?, ?, ?)", values)
        if (row.lastrowid or 1) % _TRIM_EVERY == 0:
            for old in [e for e in self.entries() if not e.text][_MOST_KEPT_UNBRIEFED:]:
                self._delete(old)

    def entries(self, since: float = 0) -> list[Entry]:
        """Return the project's entries, newest first."""
        query = "SELECT body FROM hook_log WHERE project = ? AND at >= ? ORDER BY at DESC"
        rows = self._connection.execute(query, (self._project, since))
        return [json.decode(body, type=Entry) for (body,) in rows]

    def erase(self, ids: set[str], *, everything: bool) -> None:
        """Remove the entries that quote these runs, or that went with these calls."""
        for entry in self.entries():
            if everything or ids & {entry.call_id, entry.started, *entry.agent_ids}:
                self._delete(entry)

    def _delete(self, entry: Entry) -> None:
        query = "DELETE FROM hook_log WHERE project = ? AND call_id = ?"
        self._connection.execute(query, (self._project, entry.call_id))
