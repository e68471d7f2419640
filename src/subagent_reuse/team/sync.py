"""Exchange records with a team's database.

Each step is idempotent and is marked as done only after it completes, so a sync can safely be
interrupted at any point.
"""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, field, json

from ..store.formats.records_1 import RetractionRecord, SectionRecord
from ..store.shares import Arrival, Progress, Shares, digest
from ..store.workspace import Workspace
from ..text.display import one_line, printable
from . import records
from .files import Tally
from .incoming import Incoming
from .outgoing import Outgoing
from .records import BadRecordError, Record

if TYPE_CHECKING:
    from .postgres import Row, Team

_BATCH = 500
_MAX_REASONS = 5
# A placeholder agent id. No real agent has it, so records marked with it get withdrawn.
_FORGOTTEN = "forgotten agent"


class Change(NamedTuple):
    key: str
    agent_id: str
    record: Record | None  # None withdraws the record with this key


class Pending(Struct):
    """The local changes that have not yet been sent to the server."""

    changes: list[Change]
    generation: int
    outgoing: Outgoing

    @property
    def tally(self) -> Tally:
        tally = Tally()
        for change in self.changes:
            tally.add(change.record)
        return tally


class Synced(Struct):
    server: str
    repository: str
    role: str = ""
    read_only: bool = False
    auto: bool = False
    sent: Tally = field(default_factory=Tally)
    received: Tally = field(default_factory=Tally)
    unfit: int = 0
    kept_in: int = 0
    refused: int = 0
    reasons: list[str] = []  # why the first few refused records were refused


def pending(workspace: Workspace, progress: Progress | None) -> Pending:
    """Return the changes to send. Without `progress`, assume that nothing has been sent.

    Only agents that changed since the last sync are examined, unless the sharing policy has changed
    too.
    """
    store, shares, outgoing = workspace.store, Shares(workspace.store), Outgoing(workspace)
    generation, changes = store.generation(), list[Change]()
    since = progress.generation if progress and progress.policy == outgoing.policy else -1

    def compare(agent_id: str, sent: dict[str, str], found: list[Record]) -> None:
        for key, record in {record.key: record for record in found}.items():
            if sent.pop(key, "") != digest(json.encode(record)):
                changes.append(Change(key, agent_id, record))
        changes.extend(Change(key, agent_id, None) for key in sent)

    for agent in (*store.changed_since(since), *store.changed_since(since, "notes")):
        sent = shares.sent(agent.id) if progress else {}
        compare(agent.id, sent, [*outgoing.reports(agent, sent)])
    for agent_id in shares.gone_agents() if progress else ():
        compare(agent_id, shares.sent(agent_id), [])
    sent = shares.sent("") if progress else {}
    compare("", sent, [*outgoing.retractions(sent)])
    return Pending(changes, generation, outgoing)


class Sync:
    def __init__(self, workspace: Workspace, team: "Team", result: Synced) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._shares = Shares(workspace.store)
        self._incoming = Incoming(workspace)
        self._team = team
        self._result = result

    def run(self, destination: str, *, again: bool) -> None:
        team, progress = self._team, self._shares.progress()
        self._result.role, self._result.read_only = team.role, not team.may_write
        is_valid = progress and progress.identity == team.identity and not again
        if not (progress and is_valid and team.has_reached(progress.snapshot)):
            progress = Progress(team.identity, destination)
            with self._store.writing():
                self._shares.start_over(progress)
        progress.destination = destination
        # Fetch before sending: that tells a rebuilt index which records it has already sent.
        self._fetch(progress)
        if team.may_write and self._send(progress):
            # Move past the records just sent, so that the next sync has nothing to fetch.
            self._fetch(progress)
        self._workspace.opened.index.wipe_if_due()

    def _fetch(self, progress: Progress) -> None:
        progress.snapshot = self._team.fetch(progress.snapshot, self._take)
        with self._store.writing():
            self._shares.advance(progress)

    def _send(self, progress: Progress) -> bool:
        due = pending(self._workspace, progress)
        if due.outgoing.policy != progress.policy:
            due.changes += (Change(key, "", None) for key in self._outdated(due.outgoing))
        for start in range(0, len(due.changes), _BATCH):
            batch = due.changes[start : start + _BATCH]
            bodies = {c.key: json.encode(c.record) if c.record else None for c in batch}
            self._team.send(bodies)
            with self._store.writing():
                for key, agent_id, _ in batch:
                    body = bodies[key]
                    self._shares.mark_sent(key, agent_id, digest(body) if body else "")
        progress.generation, progress.policy = due.generation, due.outgoing.policy
        with self._store.writing():
            self._shares.advance(progress)
        self._result.sent, self._result.unfit = due.tally, due.outgoing.unfit
        self._result.kept_in = due.outgoing.kept_in
        return bool(due.changes)

    def _outdated(self, outgoing: Outgoing) -> list[str]:
        """Return the keys of this machine's version 1 records that must be withdrawn."""
        keys = []
        for _, key, body in self._team.own_of_version_1():
            record = self._decode(key, body) if body else None
            if isinstance(record, SectionRecord):
                agent = self._incoming.author_of(record)
                is_outdated = agent and not outgoing.may_stay(record, agent)
                keys += [key] if is_outdated or self._incoming.was_forgotten(record) else []
            elif isinstance(record, RetractionRecord) and self._incoming.is_own(record):
                keys += [] if self._store.retractions.own.with_id(record.finding_id) else [key]
        return keys

    def _take(self, rows: "list[Row]") -> None:
        arrivals, own = [], []
        for author, key, body in rows:
            is_mine = author == self._team.role
            new, receipt = digest(body) if body else "", self._shares.receipt(author, key)
            is_known = new == (receipt.digest if receipt else "")
            if is_known or (is_mine and self._shares.was_sent(key)):
                continue
            record = self._decode(key, body, author) if body else None
            if record and is_mine and (agent_id := self._made_here(record)) is not None:
                own += [(key, agent_id, new)] if record.version == records.VERSION else []
                record = None
            if record or receipt:
                arrival = self._incoming.arrival(record, key, new) if record else Arrival(key, "")
                arrivals.append((author, arrival))
                self._result.received.add(record)
        with self._store.writing():
            for author, arrival in arrivals:
                self._shares.receive(author, arrival, role=self._team.role)
            for sent in own:
                self._shares.mark_sent(*sent)

    def _decode(self, key: str, body: bytes, author: str = "") -> Record | None:
        """Decode a record, or return None if it is invalid.

        One member's bad record must not stop everyone's syncing. The failure is counted and
        reported only if `author` is given.
        """
        try:
            record = records.decode(body)
            if record.key != key:
                raise BadRecordError("it is filed under another record's key")
        except BadRecordError as error:
            self._result.refused += bool(author)
            if author and len(self._result.reasons) < _MAX_REASONS:
                self._result.reasons.append(one_line(printable(f"{key} of {author}: {error}"), 300))
            return None
        return record

    def _made_here(self, record: Record) -> str | None:
        """Return the local agent id for a record of our role, or None if another machine sent it.

        The id is "" for a retraction, and `_FORGOTTEN` for a record that was erased here.
        """
        if isinstance(record, RetractionRecord):
            return "" if self._incoming.is_own(record) else None
        if self._incoming.was_forgotten(record):
            return _FORGOTTEN
        agent = self._incoming.author_of(record)
        return agent.id if agent else None
