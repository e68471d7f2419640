"""Read and write one project's agents."""

import sqlite3
from collections.abc import Iterable

from msgspec import json, msgpack, structs

from ..base.errors import ReuseError
from ..base.text import listing
from ..model import Agent, Knowledge, KnownFile, Passage
from . import search

_agent = json.Decoder(Agent).decode
_file = json.Decoder(KnownFile).decode
_passage = json.Decoder(Passage).decode
_marks = msgpack.Decoder(list[bytes]).decode

_KEY = "(SELECT key FROM agents WHERE project = ? AND id = ?)"


class Store:
    """Writes must be inside a transaction."""

    def __init__(self, connection: sqlite3.Connection, project: str) -> None:
        self.connection = connection
        self.project = project

    @staticmethod
    def projects(connection: sqlite3.Connection) -> set[str]:
        return {key for (key,) in connection.execute("SELECT DISTINCT project FROM agents")}

    def agent(self, agent_id: str) -> Agent | None:
        return next(iter(self._agents("id = ?", agent_id)), None)

    def in_session(self, session: str) -> list[Agent]:
        return self._agents("session = ?", session)

    def changed_since(self, generation: int) -> list[Agent]:
        return self._agents("generation > ?", generation)

    def everyone(self) -> list[Agent]:
        return self.changed_since(-1)

    def count(self) -> int:
        query = "SELECT count(*) FROM agents WHERE project = ?"
        return int(self.connection.execute(query, (self.project,)).fetchone()[0])

    def resolve(self, prefix: str) -> Agent:
        """Return the agent with this id, or the only one whose id starts so."""
        prefix = prefix.strip()
        found = self._agents(
            "id >= ? AND id < ? ORDER BY id LIMIT 50", prefix, prefix + "\U0010ffff"
        )
        if len(found) == 1 or (found and found[0].id == prefix):
            return found[0]
        if found:
            ids = listing([agent.id for agent in found], 5)
            raise ReuseError(f"The agent_id {prefix!r} is ambiguous: {ids}. Give more of it.")
        raise ReuseError(
            f"Unknown agent_id {prefix!r} in this project. "
            "`list_agents` (on the command line: `agents`) shows the known ones."
        )

    def load(self, agent_id: str) -> Knowledge | None:
        agent = self.agent(agent_id)
        return self.knowledge(agent) if agent else None

    def knowledge(self, agent: Agent) -> Knowledge:
        query = f"SELECT body FROM passages WHERE agent = {_KEY} ORDER BY key"
        rows = self.connection.execute(query, (self.project, agent.id))
        passages = [_passage(body) for (body,) in rows]
        return Knowledge(agent, self.files(agent.id, marks=True), passages)

    def files(self, agent_id: str, *, marks: bool = False) -> dict[str, KnownFile]:
        column = "marks" if marks else "NULL"
        query = f"SELECT body, {column} FROM files WHERE agent = {_KEY} ORDER BY rowid"
        files = {}
        for body, packed in self.connection.execute(query, (self.project, agent_id)):
            file = _file(body)
            file.marks = _marks(packed) if packed else []
            files[file.path] = file
        return files

    def holders(self, path: str) -> dict[str, KnownFile]:
        """Return what each agent that knows a file knows of it."""
        rows = self.connection.execute(
            "SELECT id, files.body FROM files CROSS JOIN agents ON key = agent"
            " WHERE path = ? AND project = ?",
            (path, self.project),
        )
        return {agent_id: _file(body) for agent_id, body in rows}

    def save(self, knowledge: Knowledge) -> None:
        knowledge.summarise()
        key = self._put(knowledge.agent, knowledge.files)
        self.connection.execute("DELETE FROM files WHERE agent = ?", (key,))
        self.connection.executemany(
            "INSERT INTO files VALUES (?, ?, ?, ?)",
            [
                (key, f.path, json.encode(structs.replace(f, marks=[])), msgpack.encode(f.marks))
                for f in knowledge.files.values()
            ],
        )
        self._save_passages(key, knowledge.passages)

    def update(self, agent: Agent) -> None:
        """Save an agent whose files and words have not changed."""
        self._put(agent, self.files(agent.id))

    def delete(self, agent_id: str) -> None:
        key = self.connection.execute(f"SELECT {_KEY}", (self.project, agent_id)).fetchone()[0]
        if key is not None:
            self._save_passages(key, [])
            search.remove(self.connection, [-key])
            self.connection.execute("DELETE FROM files WHERE agent = ?", (key,))
            self.connection.execute("DELETE FROM agents WHERE key = ?", (key,))
            self._next_generation()

    def generation(self) -> int:
        """Return a number that grows with every change to the project's agents."""
        query = "SELECT value FROM state WHERE name = ?"
        row = self.connection.execute(query, (f"generation {self.project}",)).fetchone()
        return int(row[0]) if row else 0

    def _next_generation(self) -> int:
        generation = self.generation() + 1
        values = (f"generation {self.project}", generation)
        self.connection.execute("REPLACE INTO state VALUES (?, ?)", values)
        return generation

    def _agents(self, condition: str, *values: object) -> list[Agent]:
        query = f"SELECT body FROM agents WHERE project = ? AND {condition}"
        return [_agent(body) for (body,) in self.connection.execute(query, (self.project, *values))]

    def _put(self, agent: Agent, paths: Iterable[str]) -> int:
        self.connection.execute(
            "INSERT INTO agents VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (project, id) DO UPDATE"
            " SET session = excluded.session, generation = excluded.generation,"
            " body = excluded.body",
            (self.project, agent.id, agent.session, self._next_generation(), json.encode(agent)),
        )
        key: int = self.connection.execute(f"SELECT {_KEY}", (self.project, agent.id)).fetchone()[0]
        search.describe_agent(self.connection, key, " ".join([agent.description, *paths]))
        return key

    def _save_passages(self, agent_key: int, passages: list[Passage]) -> None:
        """Write only from the first passage that differs: mostly, an agent's words just grow."""
        query = "SELECT key, body FROM passages WHERE agent = ? ORDER BY key"
        old = self.connection.execute(query, (agent_key,)).fetchall()
        new = [json.encode(passage) for passage in passages]
        same = 0
        while same < min(len(old), len(new)) and old[same][1] == new[same]:
            same += 1
        gone = [key for key, _ in old[same:]]
        search.remove(self.connection, gone)
        self.connection.executemany("DELETE FROM passages WHERE key = ?", zip(gone))
        last = self.connection.execute("SELECT max(key) FROM passages").fetchone()[0] or 0
        rows = [(key, agent_key, body) for key, body in enumerate(new[same:], last + 1)]
        self.connection.executemany("INSERT INTO passages VALUES (?, ?, ?)", rows)
        search.add(self.connection, enumerate(passages[same:], last + 1))
