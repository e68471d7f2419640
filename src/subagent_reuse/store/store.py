"""One project's part of the index: its agents and their files, and access to the other tables."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from msgspec import msgpack, structs

from ..errors import ReuseError
from ..model import TASK_KINDS, Agent, Knowledge, KnownFile, Role, Section
from ..text.display import listing
from ..text.paths import parent
from .connection import Connection
from .fulltext import Document, FullText
from .retractions import Retractions
from .sections import Sections
from .sources import Sources

_KEY_BITS = 40
_SEARCHED_TASK_CHARS = 6000

decode_agent = msgpack.Decoder(Agent).decode
_decode_file = msgpack.Decoder(KnownFile).decode
_decode_checksums = msgpack.Decoder(list[bytes]).decode


class Store:
    """One project's data in the index. Some reads are cached, so make a new one for each call.

    Make changes only inside `writing`.
    """

    def __init__(self, connection: Connection, project: str) -> None:
        self.project = project
        self.connection = connection
        self._keys = _keys_of(connection, project)
        self.sections = Sections(connection, project, self._keys)
        self.agent_terms = FullText(connection, "agent_terms", self._keys)
        self.retractions = Retractions(connection, project)
        self.sources = Sources(connection, project)

    def writing(self) -> AbstractContextManager[None]:
        return self.connection.writing()

    def agent(self, agent_id: str) -> Agent | None:
        return next(iter(self._agents("id = ?", agent_id)), None)

    def agent_at(self, key: int) -> Agent | None:
        return next(iter(self._agents("key = ?", key)), None)

    def key(self, agent_id: str) -> int:
        """Return an agent's key, or 0."""
        query = "SELECT key FROM agents WHERE project = ? AND id = ?"
        return int(self.connection.value(query, self.project, agent_id) or 0)

    def in_session(self, session: str) -> list[Agent]:
        return self._agents("role = 'agent' AND session = ?", session)

    def changed_since(self, generation: int, role: Role = "agent") -> list[Agent]:
        return self._agents("role = ? AND generation > ?", role, generation)

    def with_role(self, role: Role) -> list[Agent]:
        return self._agents("role = ?", role)

    def count(self) -> int:
        query = "SELECT count(*) FROM agents WHERE project = ? AND role = 'agent'"
        return int(self.connection.value(query, self.project))

    def is_empty(self) -> bool:
        return not self.connection.value(
            "SELECT 1 FROM agents WHERE project = ? LIMIT 1", self.project
        )

    def resolve(self, prefix: str) -> Agent:
        """Return the agent with this id, or the only one whose id has this prefix."""
        prefix = prefix.strip()
        condition = "id >= ? AND id < ? AND +role = 'agent' ORDER BY id LIMIT 50"
        found = self._agents(condition, prefix, prefix + "\U0010ffff")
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
        return Knowledge(agent, self.files(agent_id), self.sections_of(agent_id)) if agent else None

    def sections_of(self, agent_id: str) -> list[Section]:
        return [stored.section for stored in self.sections.of_agent(self.key(agent_id))]

    def files(self, agent_id: str) -> dict[str, KnownFile]:
        query = "SELECT body, checksums FROM files WHERE agent = ? ORDER BY rowid"
        files = {}
        for body, checksums in self.connection.rows(query, self.key(agent_id)):
            file = _decode_file(body)
            file.checksums = _decode_checksums(checksums)
            files[file.path] = file
        return files

    def holders(self, path: str) -> dict[str, KnownFile]:
        """Return every agent's record of a file, by agent id, without the line checksums."""
        query = (
            "SELECT id, files.body FROM files CROSS JOIN agents ON key = agent"
            " WHERE path = ? AND agent BETWEEN ? AND ?"
        )
        rows = self.connection.rows(query, path, *self._keys)
        return {agent_id: _decode_file(body) for agent_id, body in rows}

    def save(self, knowledge: Knowledge, documents: Sequence[Document] = ()) -> None:
        """Replace an agent's files and the sections from its transcripts. Its notes are kept."""
        agent = knowledge.agent
        key = self._update_with(agent, knowledge.files)
        self.connection.execute("DELETE FROM files WHERE agent = ?", (key,))
        self._put_files(key, knowledge.files.values())
        self.sections.replace(key, knowledge.sections, documents)
        self.index_task(agent, knowledge.sections, knowledge.files)

    def add(self, agent: Agent, files: Sequence[KnownFile], sections: Sequence[Section]) -> None:
        """Add files and sections to an agent.

        This avoids loading its existing sections, which can be thousands of notes.
        """
        known = {*self._paths(agent), *(file.path for file in files)}
        key = self._update_with(agent, known)
        self._put_files(key, files)
        self.sections.add(key, sections)
        if files or any(section.kind in TASK_KINDS for section in sections):
            self.index_task(agent)

    def update(self, agent: Agent) -> int:
        """Save an agent's own fields, and return its key."""
        query = "SELECT max(key) FROM agents WHERE key BETWEEN ? AND ?"
        key = self.key(agent.id) or (self.connection.value(query, *self._keys) or self._keys[0]) + 1
        row = (key, self.project, agent.id, agent.role, agent.session, self._next_generation())
        self.connection.execute(
            "REPLACE INTO agents VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, msgpack.encode(agent))
        )
        return key

    def index_task(
        self, agent: Agent, sections: Sequence[Section] = (), paths: Iterable[str] = ()
    ) -> None:
        """Make an agent findable by its description, its task and its files' paths."""
        if agent.role == "agent":
            sections = sections or self.sections_of(agent.id)
            task = " ".join(s.text for s in sections if s.kind in TASK_KINDS)[:_SEARCHED_TASK_CHARS]
            text = " ".join([task, *(paths or self._paths(agent))])
            self.agent_terms.put([(self.key(agent.id), Document.of(agent.description, text))])

    def delete(self, agent_id: str) -> None:
        if key := self.key(agent_id):
            self.sections.remove(key)
            self.agent_terms.remove([key])
            self.connection.execute("DELETE FROM files WHERE agent = ?", (key,))
            self.connection.execute("DELETE FROM agents WHERE key = ?", (key,))
            self._next_generation()

    def generation(self) -> int:
        """Return a number that grows with every change to the project's agents."""
        query = "SELECT generation FROM projects WHERE project = ?"
        return int(self.connection.value(query, self.project))

    def _update_with(self, agent: Agent, paths: Iterable[str]) -> int:
        known = list(paths)
        folders = {*map(parent, known), agent.added.directory}
        agent.folders = tuple(sorted(folder for folder in folders if folder is not None))
        agent.file_count = len(known)
        return self.update(agent)

    def _next_generation(self) -> int:
        query = "UPDATE projects SET generation = generation + 1 WHERE project = ?"
        self.connection.execute(query, (self.project,))
        return self.generation()

    def _agents(self, condition: str, *values: object) -> list[Agent]:
        query = f"SELECT body FROM agents WHERE project = ? AND {condition}"
        return list(map(decode_agent, self.connection.column(query, self.project, *values)))

    def _paths(self, agent: Agent) -> list[str]:
        return self.connection.column("SELECT path FROM files WHERE agent = ?", self.key(agent.id))

    def _put_files(self, key: int, files: Iterable[KnownFile]) -> None:
        """Checksums get a column of their own, because routing reads many files without them."""
        rows = [
            (key, f.path, *map(msgpack.encode, (structs.replace(f, checksums=[]), f.checksums)))
            for f in files
        ]
        self.connection.executemany(
            "INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT (agent, path)"
            " DO UPDATE SET body = excluded.body, checksums = excluded.checksums",
            rows,
        )


def _keys_of(connection: Connection, project: str) -> tuple[int, int]:
    query = "SELECT number FROM projects WHERE project = ?"
    if connection.value(query, project) is None:
        connection.execute("INSERT OR IGNORE INTO projects (project) VALUES (?)", (project,))
    number = connection.value(query, project)
    return number << _KEY_BITS, (number + 1 << _KEY_BITS) - 1
