"""What the scanner remembers of a project: transcripts, spawns, worktrees and forgotten ids."""

from collections.abc import Iterable

from msgspec import Struct, msgpack

from ..model import Spawn
from ..transcripts.contract import Cursor
from .connection import Connection


class Source(Struct, omit_defaults=True):
    """The scanner's record of a transcript, as of the last scan."""

    path: str
    stamp: str
    agent_id: str = ""
    home: str = ""  # the directory in which its session started
    ours: bool = True
    is_foreign: bool = False  # It ran in this folder, but in another repository.
    damaged: int = 0  # the number of damaged lines
    skipped: str = ""  # why none of it was read
    # Every tool call reads a main conversation for new spawns, starting at `cursor`. Only a full
    # scan indexes its answers, and `learnt_stamp` is the transcript's stamp at that time.
    cursor: Cursor = Cursor()
    learnt_stamp: str = ""


_decode_source = msgpack.Decoder(Source).decode
_decode_spawn = msgpack.Decoder(Spawn).decode


class Sources:
    def __init__(self, connection: Connection, project: str) -> None:
        self._connection = connection
        self._project = project

    def get(self, path: str) -> Source | None:
        return next(iter(self._select("AND path = ?", path)), None)

    def all(self) -> list[Source]:
        return self._select("")

    def parts_of(self, agent_id: str) -> list[Source]:
        return [source for source in self._select("AND agent_id = ?", agent_id) if source.ours]

    def put(self, source: Source) -> None:
        values = (self._project, source.path, source.agent_id, msgpack.encode(source))
        self._connection.execute("REPLACE INTO transcripts VALUES (?, ?, ?, ?)", values)

    def read_again(self) -> None:
        """Make the next scan read every transcript from its start. Indexed data is kept."""
        for source in self.all():
            self.put(Source(source.path, "", source.agent_id, source.home, source.ours))

    def spawns(self, session: str) -> list[Spawn]:
        query = "SELECT body FROM spawns WHERE project = ? AND session = ?"
        return list(map(_decode_spawn, self._connection.column(query, self._project, session)))

    def put_spawns(self, session: str, transcript: str, spawns: Iterable[Spawn]) -> None:
        rows = [
            (self._project, session, spawn.call_id, transcript, msgpack.encode(spawn))
            for spawn in spawns
            if not self.is_forgotten(spawn.call_id, spawn.agent_id)
        ]
        self._connection.executemany("REPLACE INTO spawns VALUES (?, ?, ?, ?, ?)", rows)

    def drop_spawns(self, session: str, transcript: str) -> None:
        query = "DELETE FROM spawns WHERE project = ? AND session = ? AND transcript = ?"
        self._connection.execute(query, (self._project, session, transcript))

    def call_ids(self) -> list[str]:
        return self._connection.column(
            "SELECT call_id FROM spawns WHERE project = ?", self._project
        )

    def checkouts(self) -> list[str]:
        return self._connection.column(
            "SELECT root FROM checkouts WHERE project = ?", self._project
        )

    def put_checkouts(self, roots: Iterable[str]) -> None:
        rows = [(self._project, root) for root in roots]
        self._connection.executemany("INSERT OR IGNORE INTO checkouts VALUES (?, ?)", rows)

    def is_forgotten(self, *ids: str) -> bool:
        query = "SELECT 1 FROM forgotten WHERE project = ? AND id = ?"
        return any(self._connection.value(query, self._project, one) for one in ids if one)

    def forgotten(self) -> list[str]:
        return self._connection.column("SELECT id FROM forgotten WHERE project = ?", self._project)

    def forget(self, ids: set[str]) -> None:
        """Keep these agents and calls out of the index for good."""
        rows = [(self._project, identifier) for identifier in ids]
        self._connection.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", rows)
        bodies = self._connection.column("SELECT body FROM spawns WHERE project = ?", self._project)
        for spawn in map(_decode_spawn, bodies):
            if {spawn.call_id, spawn.agent_id} & ids:
                query = "DELETE FROM spawns WHERE project = ? AND call_id = ?"
                self._connection.execute(query, (self._project, spawn.call_id))

    def _select(self, condition: str, *values: str) -> list[Source]:
        query = f"SELECT body FROM transcripts WHERE project = ? {condition}"
        return list(map(_decode_source, self._connection.column(query, self._project, *values)))
