"""Storage for the sections of one project's reports, notes, remarks and tasks."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import msgpack

from ..errors import ReuseError
from ..model import ADDED_KINDS, TASK_KINDS, Section, Snapshot
from ..text.display import listing
from .connection import Connection
from .formats import old_findings
from .fulltext import Document, FullText
from .retractions import Retractions

_SELECT = (
    "SELECT sections.key, agents.id, sections.id, kind, moment, sections.body, agent, snapshot"
    " FROM sections CROSS JOIN agents ON agents.key = agent WHERE "
)
_decode_words = msgpack.Decoder(tuple[str, tuple[str, ...]]).decode
_decode_snapshot = msgpack.Decoder(Snapshot).decode


class Stored(NamedTuple):
    key: int
    agent_id: str
    section: Section


def document(section: Section) -> Document:
    """Return a section's search terms. A task has none: it is indexed with its agent instead."""
    if section.kind in TASK_KINDS:
        return Document("", "")
    return Document.of(" ".join(section.headings[-3:]), section.text)


class Sections:
    """A project's table of sections. Write to it only inside a transaction."""

    def __init__(self, connection: Connection, project: str, keys: tuple[int, int]) -> None:
        self.terms = FullText(connection, "section_terms", keys)
        self._connection = connection
        self._project = project
        self._keys = keys
        self._snapshots: dict[bytes, Snapshot] = {}

    def count(self) -> int:
        query = "SELECT sections FROM projects WHERE project = ?"
        return int(self._connection.value(query, self._project) or 0)

    def get(self, key: int) -> Stored | None:
        return next(iter(self._select("sections.key = ?", key)), None)

    def of_agent(self, agent_key: int) -> list[Stored]:
        return self._select("agent = ? ORDER BY moment, sections.key", agent_key)

    def near(self, agent_key: int, moment: int, distance: int) -> list[Stored]:
        ends = (moment - distance, moment + distance)
        return self._select("agent = ? AND moment BETWEEN ? AND ?", agent_key, *ends)

    def keys_of_agent(self, agent_key: int) -> list[int]:
        return self._connection.column("SELECT key FROM sections WHERE agent = ?", agent_key)

    def findings(self) -> list[Stored]:
        kinds = "kind IN ('summary', 'report', 'note')"
        return self._select(f"sections.key BETWEEN ? AND ? AND {kinds}", *self._keys)

    def with_id(self, section_id: str) -> Stored | None:
        found = self._select("sections.id = ? AND +agent BETWEEN ? AND ?", section_id, *self._keys)
        return next(iter(found), None) or self._with_old_id(section_id)

    def resolve(self, prefix: str) -> Stored:
        """Return the section with this id, or the only one whose id has this prefix."""
        prefix = prefix.strip()
        condition = "sections.id >= ? AND sections.id < ? AND +agent BETWEEN ? AND ? LIMIT 50"
        rows = self._select(condition, prefix, prefix + "\U0010ffff", *self._keys)
        found = {stored.section.id: stored for stored in rows}
        if len(found) == 1 and len(prefix) > 3:
            return rows[0]
        if old := self._with_old_id(prefix):
            return old
        if found:
            ids = listing(list(found), 5)
            raise ReuseError(f"The finding_id {prefix!r} is too short: {ids}. Give more of it.")
        raise ReuseError(
            f"Unknown finding_id {prefix!r} in this project. "
            "`recall` (on the command line also `findings`) shows the known ones."
        )

    def snapshots(self, agent_key: int) -> list[Snapshot]:
        query = "SELECT body FROM snapshots WHERE agent = ?"
        return list(map(_decode_snapshot, self._connection.column(query, agent_key)))

    def last_moment(self, agent_key: int) -> int:
        query = "SELECT max(moment) FROM sections WHERE agent = ?"
        return int(self._connection.value(query, agent_key) or 0)

    def replace(
        self, agent_key: int, sections: Sequence[Section], documents: Sequence[Document] = ()
    ) -> None:
        """Replace the sections that came from an agent's transcripts. Keep those people added."""
        query = "SELECT key, kind FROM sections WHERE agent = ?"
        rows = self._connection.rows(query, agent_key)
        self._remove(agent_key, [key for key, kind in rows if kind not in ADDED_KINDS])
        self.add(agent_key, sections, documents)

    def add(
        self, agent_key: int, sections: Sequence[Section], documents: Sequence[Document] = ()
    ) -> None:
        """Add sections. `documents` holds their search terms, if those were computed already."""
        query = "SELECT max(key) FROM sections WHERE key BETWEEN ? AND ?"
        last = self._connection.value(query, *self._keys) or self._keys[0]
        rows, searched, digests = [], [], dict[int, bytes]()
        pairs = zip(sections, documents or map(document, sections), strict=True)
        for key, (section, terms) in enumerate(pairs, last + 1):
            if section.kind in ADDED_KINDS and self._has(agent_key, section.id):
                continue  # The journal is being replayed.
            if id(section.snapshot) not in digests:
                digests[id(section.snapshot)] = self._put_snapshot(agent_key, section.snapshot)
            words = msgpack.encode((section.text, section.headings))
            digest = digests[id(section.snapshot)]
            rows.append((key, agent_key, section.id, section.kind, section.moment, digest, words))
            searched += [(key, terms)] if any(terms) else []
        self._connection.executemany("INSERT INTO sections VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self.terms.put(searched)
        self._recount(len(rows))

    def remove(self, agent_key: int, ids: Iterable[str] | None = None) -> None:
        """Remove some of an agent's sections, or all."""
        query = "SELECT key FROM sections WHERE id = ? AND +agent = ?"
        keys = [key for one in ids or () for key in self._connection.column(query, one, agent_key)]
        self._remove(agent_key, self.keys_of_agent(agent_key) if ids is None else keys)

    def _remove(self, agent_key: int, keys: list[int]) -> None:
        if keys:
            self._connection.executemany("DELETE FROM sections WHERE key = ?", zip(keys))
            self._connection.execute(
                "DELETE FROM snapshots WHERE agent = ?1"
                " AND digest NOT IN (SELECT snapshot FROM sections WHERE agent = ?1)",
                (agent_key,),
            )
            self.terms.remove(keys)
            self._recount(-len(keys))

    def _with_old_id(self, finding_id: str) -> Stored | None:
        """Look up a finding by the id that it had in format 1 or 2.

        Return the part of a section that holds its text. If other retractions have removed that
        whole section, return the whole section instead.
        """
        if old := old_findings.get(self._connection, self._project, finding_id):
            condition = "agent = (SELECT key FROM agents WHERE project = ? AND id = ?)"
            for stored in self._select(condition, self._project, old.agent_id):
                if part := old.cut_from(stored.section):
                    retracted = Retractions(self._connection, self._project).in_force
                    is_apart = retracted.with_id(old.id) or retracted.apply(stored.section).kept
                    return stored._replace(section=part) if is_apart else stored
        return None

    def _has(self, agent_key: int, section_id: str) -> bool:
        query = "SELECT 1 FROM sections WHERE id = ? AND +agent = ?"
        return bool(self._connection.value(query, section_id, agent_key))

    def _put_snapshot(self, agent_key: int, snapshot: Snapshot) -> bytes:
        body = msgpack.encode(snapshot)
        digest = sha256(body).digest()[:12]
        query = "INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?)"
        self._connection.execute(query, (agent_key, digest, body))
        return digest

    def _select(self, condition: str, *values: object) -> list[Stored]:
        found = map(self._stored, self._connection.rows(_SELECT + condition, *values))
        return [stored for stored in found if stored]

    def _stored(self, row: Any) -> Stored | None:
        key, agent_id, section_id, kind, moment, words, agent_key, digest = row
        if digest not in self._snapshots:
            query = "SELECT body FROM snapshots WHERE agent = ? AND digest = ?"
            if (body := self._connection.value(query, agent_key, digest)) is None:
                return None  # A concurrent scan has just replaced this section.
            self._snapshots[digest] = _decode_snapshot(body)
        section = Section(section_id, kind, moment, *_decode_words(words), self._snapshots[digest])
        return Stored(key, agent_id, section)

    def _recount(self, change: int) -> None:
        query = "UPDATE projects SET sections = sections + ? WHERE project = ?"
        self._connection.execute(query, (change, self._project))
