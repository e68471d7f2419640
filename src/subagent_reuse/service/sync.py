"""Exchange records with a team's database.

Each step can be repeated, and is marked as done only after it is, so it can be cut off anywhere.
"""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, field

from ..base.text import one_line, printable
from ..code.project import Project
from ..model.runs import NOTES_ID
from ..store import exchange
from ..store.exchange import BadRecordError, Retraction, Shared
from ..store.shares import Arrival, Progress, Shares
from .cleaning import Cleaner
from .outgoing import Outgoing
from .record_files import Tally

if TYPE_CHECKING:
    from ..store.postgres import Row, Team

_BATCH = 500
_MOST_REASONS = 5
_FORGOTTEN = "forgotten run"  # No run has this id, so what is marked with it gets withdrawn.


class Change(NamedTuple):
    key: str
    run_id: str
    record: Shared | None  # None withdraws it


class Pending(Struct):
    """What the server lacks of this machine's records, as of a generation and a last note."""

    changes: list[Change]
    generation: int
    noted: int
    unfit: int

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
    refused: int = 0
    reasons: list[str] = []  # for the first few that were refused


def pending(shares: Shares, project: Project, progress: Progress | None) -> Pending:
    """Look only at the runs that have changed. Without `progress`, take nothing as sent."""
    store, changes = shares.store, list[Change]()

    def compare(run_id: str, records: list[Shared]) -> None:
        sent = shares.sent(run_id) if progress else {}
        for key, record in {record.key: record for record in records}.items():
            if sent.pop(key, "") != exchange.digest(exchange.encode(record)):
                changes.append(Change(key, run_id, record))
        changes.extend(Change(key, run_id, None) for key in sent)

    with store.transaction(write=False):
        since, outgoing = progress or Progress("", ""), Outgoing(store, project)
        generation, noted = store.generation(), store.findings.last_moment(store.key(NOTES_ID))
        compare("", [*outgoing.retractions()])
        # What its own author retracts is taken off the server too.
        holders = [store.findings.holder(change.key[1:]) for change in changes]
        run_ids = [run.id for run in store.changed_since(since.generation)] + holders
        run_ids += [NOTES_ID] * (noted != since.noted)
        run_ids += shares.gone_runs() if generation != since.generation else []
        for run_id in filter(None, dict.fromkeys(run_ids)):
            run = store.run(run_id)
            if run is None or run.role != "team":
                compare(run_id, [*outgoing.sections(run)] if run else [])
    # Retractions go last: until they are marked as sent, their findings' runs are looked at again.
    changes.sort(key=lambda change: not change.run_id)
    return Pending(changes, generation, noted, outgoing.unfit)


class Sync:
    def __init__(self, shares: Shares, project: Project, team: "Team", result: Synced) -> None:
        self._shares = shares
        self._store = shares.store
        self._project = project
        self._team = team
        self._result = result
        self._cleaner = Cleaner()

    def run(self, destination: str, *, again: bool) -> None:
        team, progress = self._team, self._shares.progress()
        self._result.role, self._result.read_only = team.role, not team.may_write
        is_valid = progress and progress.identity == team.identity and not again
        if not (progress and is_valid and team.has_reached(progress.snapshot)):
            progress = Progress(team.identity, destination)
            with self._store.transaction(write=True):
                self._shares.start_over(progress)
        progress.destination = destination
        self._fetch(progress)  # First, as it tells a new index what was sent before.
        if team.may_write and self._send(progress):
            self._fetch(progress)  # past the echo, so that the next sync has nothing to do

    def _fetch(self, progress: Progress) -> None:
        progress.snapshot = self._team.fetch(progress.snapshot, self._take)
        with self._store.transaction(write=True):
            self._shares.advance(progress)

    def _send(self, progress: Progress) -> bool:
        due = pending(self._shares, self._project, progress)
        for start in range(0, len(due.changes), _BATCH):
            batch = due.changes[start : start + _BATCH]
            bodies = {c.key: exchange.encode(c.record) if c.record else None for c in batch}
            self._team.send(bodies)
            with self._store.transaction(write=True):
                for key, run_id, _ in batch:
                    body = bodies[key]
                    self._shares.mark_sent(key, run_id, exchange.digest(body) if body else "")
        progress.generation, progress.noted = due.generation, due.noted
        with self._store.transaction(write=True):
            self._shares.advance(progress)
        self._result.sent, self._result.unfit = due.tally, due.unfit
        return bool(due.changes)

    def _take(self, rows: "list[Row]") -> None:
        arrivals, own = [], []
        for author, key, body in rows:
            digest = "" if body is None else exchange.digest(body)
            is_mine = author == self._team.role
            if is_mine and self._shares.was_sent(key):
                continue
            had = self._shares.received(author, key)[0]
            if had == digest:
                continue
            record = None if body is None else self._accept(author, key, body)
            run_id = self._made_here(record) if record and is_mine else None
            if run_id is not None:
                own.append((key, run_id, digest))
                record = None
            if record or had:
                arrivals.append(Arrival(author, key, digest, record))
                self._result.received.add(record)
        with self._store.transaction(write=True):
            self._shares.receive(arrivals, role=self._team.role)
            for sent in own:
                self._shares.mark_sent(*sent)

    def _accept(self, author: str, key: str, body: bytes) -> Shared | None:
        """One member's bad record must not stop everyone's syncing."""
        try:
            record = self._cleaner.accept(body)
            if record.key != key:
                raise BadRecordError("it is filed under another record's key")
        except BadRecordError as error:
            self._result.refused += 1
            if len(self._result.reasons) < _MOST_REASONS:
                self._result.reasons.append(one_line(printable(f"{key} of {author}: {error}"), 300))
            return None
        return record

    def _made_here(self, record: Shared) -> str | None:
        """Return the run of a record of one's own role, or None if another machine sent it."""
        findings = self._store.findings
        if isinstance(record, Retraction):
            return "" if findings.was_corrected_here(record.finding_id, record.at) else None
        if self._store.ledger.is_forgotten(record.key):
            return _FORGOTTEN
        return findings.holder(record.key) or None
