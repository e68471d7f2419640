"""What a project has received from others, and what it has sent."""

from collections.abc import Iterable
from hashlib import sha256

from msgspec import Struct, json, msgpack, structs

from ..model import Agent, Retraction, Section
from ..text.display import one_line
from ..text.redact import scrub
from .formats.old_findings import SAME_MESSAGE_MS
from .store import Store

FILES = ""  # the author of all records imported from files. No database role has an empty name.


class Arrival(Struct, omit_defaults=True):
    """Someone else's record, ready to store. With no sections or retraction, it is a withdrawal."""

    key: str
    digest: str
    sender: str = ""  # an opaque id for the agent that wrote it on the author's machine
    sections: list[Section] = []  # with the ids that their author gave them
    retraction: Retraction | None = None


class Receipt(Struct, array_like=True):
    digest: str
    agent_id: str = ""
    section_ids: list[str] = []


class Progress(Struct):
    """A project's sync position. It is valid only for one server, role and repository."""

    identity: str
    destination: str
    snapshot: str = ""  # a PostgreSQL snapshot: everything committed by then has been received
    generation: int = -1  # Changes to agents up to this `Store.generation` have been sent.
    policy: str = ""  # a hash of the inputs that decided which findings may be shared


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def local_id(finding_id: str, author: str, key: str) -> str:
    """Return a received finding's local id, which cannot clash with ours or another author's."""
    if author == FILES:
        return f"i{finding_id[1:]}-{key[:8]}"
    return f"t{finding_id[1:]}-{digest(author.encode())[:8]}"


class Shares:
    """A project's received records and sync state. Write to it only inside a transaction."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._connection = store.connection
        self._project = store.project

    def progress(self) -> Progress | None:
        body = self._connection.value("SELECT body FROM syncs WHERE project = ?", self._project)
        return json.decode(body, type=Progress) if body else None

    def advance(self, progress: Progress) -> None:
        """Save the sync position, unless `forget` has cleared it meanwhile.

        In that case the next sync must fetch everything again.
        """
        query = "UPDATE syncs SET body = ? WHERE project = ?"
        self._connection.execute(query, (json.encode(progress), self._project))

    def start_over(self, progress: Progress) -> None:
        self.clear(with_files=False)
        query = "INSERT INTO syncs VALUES (?, ?)"
        self._connection.execute(query, (self._project, json.encode(progress)))

    def clear(self, *, with_files: bool) -> None:
        query = "SELECT author, key FROM received WHERE project = ? AND (author != ? OR ?)"
        for author, key in self._connection.rows(query, self._project, FILES, with_files):
            self._remove(author, key)
        self._connection.ask_for_wipe()
        for table in ("sent", "syncs"):
            self._connection.execute(f"DELETE FROM {table} WHERE project = ?", (self._project,))

    def has_received(self) -> bool:
        query = "SELECT 1 FROM received WHERE project = ? LIMIT 1"
        return bool(self._connection.value(query, self._project))

    def receipt(self, author: str, key: str) -> Receipt | None:
        query = "SELECT body FROM received WHERE project = ? AND author = ? AND key = ?"
        body = self._connection.value(query, self._project, author, key)
        return msgpack.decode(body, type=Receipt) if body else None

    def put_receipt(self, author: str, key: str, receipt: Receipt) -> None:
        row = (self._project, author, key, msgpack.encode(receipt))
        self._connection.execute("REPLACE INTO received VALUES (?, ?, ?, ?)", row)

    def add_file(self, name: str, arrivals: Iterable[Arrival]) -> None:
        """Store the records of an imported file.

        Their keys are hashes of their content, so one file cannot replace another file's records.
        """
        for arrival in arrivals:
            if not self.receipt(FILES, arrival.key):
                self.receive(FILES, arrival, file=name)

    def receive(self, author: str, arrival: Arrival, *, role: str = "", file: str = "") -> None:
        """Store a record, replacing any with the same author and key.

        `role` is our own database role, used to recognise retractions of our own findings.
        """
        if self.receipt(author, arrival.key):
            self._remove(author, arrival.key)
            self._connection.ask_for_wipe()  # The author may have removed text from the record.
        if retraction := arrival.retraction:
            target = self._target(retraction.finding_id, author, role)
            retraction = structs.replace(retraction, finding_id=target)
            self.store.retractions.add(retraction, author, arrival.key)
            self.put_receipt(author, arrival.key, Receipt(arrival.digest))
        elif arrival.sections:
            source = f"the imported file {file}" if file else f"teammate {author}"
            agent_id = f"team {digest(f'{author}/{file}'.encode())} {arrival.sender}"
            agent = self.store.agent(agent_id) or Agent(agent_id, "team")
            agent.title = one_line(scrub(source), 70)
            agent.last_turn = max(agent.last_turn, arrival.sections[0].moment / 1000)
            sections = [
                structs.replace(section, id=local_id(section.id, author, arrival.key))
                for section in arrival.sections
            ]
            self._add_sections(self.store.update(agent), sections)
            ids = [section.id for section in sections]
            self.put_receipt(author, arrival.key, Receipt(arrival.digest, agent_id, ids))

    def sent(self, agent_id: str) -> dict[str, str]:
        """Return the digests of the records sent for an agent, by key.

        Retractions belong to no agent, and are listed under the agent id "".
        """
        query = (
            "SELECT key, digest FROM sent INDEXED BY sent_by_agent"
            " WHERE project = ? AND agent_id = ?"
        )
        return dict(self._connection.rows(query, self._project, agent_id))

    def was_sent(self, key: str) -> bool:
        query = "SELECT 1 FROM sent WHERE project = ? AND key = ?"
        return bool(self._connection.value(query, self._project, key))

    def gone_agents(self) -> list[str]:
        """Return the agents whose findings were sent, and who have since been erased."""
        query = (
            "SELECT DISTINCT agent_id FROM sent WHERE project = ?1 AND agent_id != ''"
            " EXCEPT SELECT id FROM agents WHERE project = ?1"
        )
        return self._connection.column(query, self._project)

    def mark_sent(self, key: str, agent_id: str, sent_digest: str) -> None:
        """Record that a record was sent, or that it was withdrawn if `sent_digest` is empty."""
        if sent_digest:
            row = (self._project, agent_id, key, sent_digest)
            self._connection.execute("REPLACE INTO sent VALUES (?, ?, ?, ?)", row)
        else:
            query = "DELETE FROM sent WHERE project = ? AND key = ?"
            self._connection.execute(query, (self._project, key))

    def _add_sections(self, agent_key: int, sections: list[Section]) -> None:
        """Add a received report's sections, without duplicating the report.

        The server can hold one report as both a version 1 and a version 2 record. The one with a
        complete snapshot, version 2, wins.
        """
        first = sections[0]
        distance = 0 if first.kind == "note" else SAME_MESSAGE_MS
        near = self.store.sections.near(agent_key, first.moment, distance)
        others = [
            section.id
            for _, _, section in (near if first.is_finding else ())
            if section.is_finding
            and (section.kind == "note") == (first.kind == "note")
            and section.snapshot.complete != first.snapshot.complete
        ]
        if first.snapshot.complete:
            self.store.sections.remove(agent_key, others)
        if first.snapshot.complete or not others:
            self.store.sections.add(agent_key, sections)

    def _target(self, finding_id: str, author: str, role: str) -> str:
        """Translate the finding id in a received retraction into that finding's local id."""
        if finding_id.startswith("f"):  # a finding made by the retraction's own author
            finding_id = local_id(finding_id, author, "")
        own = f"f{finding_id[1:12]}"
        is_own = role and finding_id == local_id(own, role, "") and self.store.sections.with_id(own)
        return own if is_own else finding_id

    def _remove(self, author: str, key: str) -> None:
        if (receipt := self.receipt(author, key)) is None:
            return
        if agent_key := self.store.key(receipt.agent_id):
            self.store.sections.remove(agent_key, receipt.section_ids)
            if not self.store.sections.last_moment(agent_key):
                self.store.delete(receipt.agent_id)
        self.store.retractions.remove(author, key)
        query = "DELETE FROM received WHERE project = ? AND author = ? AND key = ?"
        self._connection.execute(query, (self._project, author, key))
