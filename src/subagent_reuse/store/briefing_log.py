"""The record of what the hook added to which prompts."""

from typing import Literal

from msgspec import Struct, json

from .runs import Store

Kind = Literal["briefing", "resume_notice"]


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


def record(store: Store, entry: Entry) -> None:
    """Add an entry, unless a second copy of the hook has already done so for this call."""
    values = (store.project, entry.call_id, entry.prompt_key, json.encode(entry))
    query = "INSERT OR IGNORE INTO briefings VALUES (?, ?, ?, ?)"
    store.connection.execute(query, values)


def entries(store: Store) -> list[Entry]:
    """Return the project's entries, newest first."""
    query = "SELECT body FROM briefings WHERE project = ? ORDER BY rowid DESC"
    rows = store.connection.execute(query, (store.project,))
    return [json.decode(body, type=Entry) for (body,) in rows]


def erase(store: Store, ids: set[str], *, everything: bool) -> None:
    """Remove the entries that quote these agents, or that went with these calls."""
    for entry in entries(store):
        if everything or ids & {entry.call_id, *entry.agent_ids}:
            query = "DELETE FROM briefings WHERE project = ? AND call_id = ?"
            store.connection.execute(query, (store.project, entry.call_id))
