"""What the scanner remembers of a project: transcripts read, spawns seen, worktrees, tombstones."""

import sqlite3
from collections.abc import Iterable

from msgspec import Struct, msgpack

from ..model.runs import Spawn
from .records import SPAWN, CursorRecord


class Source(Struct, omit_defaults=True):
    """A transcript, as it was when last looked at."""

    path: str
    stamp: str
    agent_id: str = ""
    home: str = ""  # where its session started
    ours: bool = True
    damaged: int = 0
    skipped: str = ""  # why none of it was read
    # A main conversation's spawns are followed at every call, and its words only by full scans.
    skimmed: CursorRecord | None = None
    learnt: CursorRecord | None = None
    learnt_stamp: str = ""


class Ledger:
    def __init__(self, connection: sqlite3.Connection, project: str) -> None:
        self._connection = connection
        self._project = project

    def source(self, path: str) -> Source | None:
        return next(iter(self._sources("AND path = ?", path)), None)

    def sources(self) -> list[Source]:
        return self._sources("")

    def parts_of(self, agent_id: str) -> list[Source]:
        return [source for source in self._sources("AND agent_id = ?", agent_id) if source.ours]

    def put_source(self, source: Source) -> None:
        values = (self._project, source.path, source.agent_id, msgpack.encode(source))
        self._connection.execute("REPLACE INTO transcripts VALUES (?, ?, ?, ?)", values)

    def read_again(self) -> None:
        """Have the next scan read every transcript from its start. Nothing is lost by that."""
        for source in self.sources():
            self.put_source(Source(source.path, "", source.agent_id, source.home, source.ours))

    def spawns(self, session: str) -> list[Spawn]:
        query = "SELECT body FROM calls WHERE project = ? AND session = ?"
        rows = self._connection.execute(query, (self._project, session))
        return [SPAWN.decode(body) for (body,) in rows]

    def put_spawns(self, session: str, source: str, spawns: Iterable[Spawn]) -> None:
        rows = [
            (self._project, session, spawn.call_id, source, SPAWN.encode(spawn))
            for spawn in spawns
            if not self.is_forgotten(spawn.call_id, spawn.agent_id)
        ]
        self._connection.executemany("REPLACE INTO calls VALUES (?, ?, ?, ?, ?)", rows)

    def drop_spawns(self, session: str, source: str) -> None:
        query = "DELETE FROM calls WHERE project = ? AND session = ? AND source = ?"
        self._connection.execute(query, (self._project, session, source))

    def checkouts(self) -> list[str]:
        query = "SELECT root FROM roots WHERE project = ?"
        return [root for (root,) in self._connection.execute(query, (self._project,))]

    def put_checkouts(self, roots: Iterable[str]) -> None:
        rows = [(self._project, root) for root in roots]
        self._connection.executemany("INSERT OR IGNORE INTO roots VALUES (?, ?)", rows)

    def is_forgotten(self, *ids: str) -> bool:
        query = "SELECT 1 FROM tombstones WHERE project = ? AND id = ?"
        return any(self._connection.execute(query, (self._project, i)).fetchone() for i in ids if i)

    def forget(self, ids: set[str]) -> None:
        """Keep these agents and calls out of the index for good."""
        rows = [(self._project, identifier) for identifier in ids]
        self._connection.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", rows)
        query = "SELECT body FROM calls WHERE project = ?"
        for (body,) in self._connection.execute(query, (self._project,)).fetchall():
            spawn = SPAWN.decode(body)
            if {spawn.call_id, spawn.agent_id} & ids:
                query = "DELETE FROM calls WHERE project = ? AND call_id = ?"
                self._connection.execute(query, (self._project, spawn.call_id))

    def call_ids(self) -> set[str]:
        query = "SELECT call_id FROM calls WHERE project = ?"
        return {call_id for (call_id,) in self._connection.execute(query, (self._project,))}

    def _sources(self, condition: str, *values: str) -> list[Source]:
        query = f"SELECT body FROM transcripts WHERE project = ? {condition}"
        rows = self._connection.execute(query, (self._project, *values))
        return [_source(body) for (body,) in rows]


_source = msgpack.Decoder(Source).decode
