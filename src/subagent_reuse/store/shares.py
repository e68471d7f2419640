"""What a project has received from others, and what it has sent."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct, json, structs

from ..base.redact import scrub
from ..base.text import one_line
from ..model.findings import Anchor, Finding, Link
from ..model.runs import Run
from . import exchange
from .exchange import Retraction, Shared, SharedAnchor, SharedFinding, SharedSection
from .runs import Store

FILES = ""  # stands as the author of all that is imported. No role has an empty name.


class Arrival(NamedTuple):
    author: str
    key: str
    digest: str
    record: Shared | None  # None if it was withdrawn


class Progress(Struct):
    """How far syncing has come. It holds only for this server's table, role and repository."""

    identity: str
    destination: str
    snapshot: str = ""  # all that had been committed by then has been received
    generation: int = -1  # agents up to this one have been sent
    noted: int = -1  # and the notes up to this moment


class Shares:
    """Writes must be inside a transaction."""

    def __init__(self, connection: sqlite3.Connection, project: str) -> None:
        self.store = Store(connection, project)
        self._connection = connection
        self._project = project

    def progress(self) -> Progress | None:
        query = "SELECT body FROM syncs WHERE project = ?"
        row = self._connection.execute(query, (self._project,)).fetchone()
        return json.decode(row[0], type=Progress) if row else None

    def advance(self, progress: Progress) -> None:
        """Do nothing if `forget` has cleared it meanwhile: all must then be fetched again."""
        query = "UPDATE syncs SET body = ? WHERE project = ?"
        self._connection.execute(query, (json.encode(progress), self._project))

    def start_over(self, progress: Progress) -> None:
        self.clear(with_files=False)
        query = "INSERT INTO syncs VALUES (?, ?)"
        self._connection.execute(query, (self._project, json.encode(progress)))

    def clear(self, *, with_files: bool) -> None:
        where, values = "project = ? AND (author != ? OR ?)", (self._project, FILES, with_files)
        query = f"SELECT DISTINCT run FROM received WHERE {where}"
        for (run_id,) in self._connection.execute(query, values).fetchall():
            self.store.delete(run_id)
        for table in ("received", "retractions"):
            self._connection.execute(f"DELETE FROM {table} WHERE {where}", values)
        for table in ("sent", "syncs"):
            self._connection.execute(f"DELETE FROM {table} WHERE project = ?", values[:1])

    def received(self, author: str, key: str) -> tuple[str, str, str]:
        """Return a record's digest, and the run and finding that it starts at here, or blanks."""
        query = (
            "SELECT digest, run, finding_id FROM received"
            " WHERE project = ? AND author = ? AND key = ?"
        )
        row = self._connection.execute(query, (self._project, author, key)).fetchone()
        return row or ("", "", "")

    def add_file(self, name: str, lines: Iterable[bytes]) -> None:
        """Add records under the hash of their content, so that no file can replace another's."""
        arrivals = []
        for key, line in {exchange.digest(line): line for line in lines}.items():
            if not self.received(FILES, key)[0]:
                with suppress(exchange.BadRecordError):  # A later version wrote it to the journal.
                    arrivals.append(Arrival(FILES, key, key, exchange.decode(line)))
        self.receive(arrivals, file=name)

    def receive(self, arrivals: list[Arrival], *, role: str = "", file: str = "") -> None:
        """Put each in the place of its author's record with that key. `role` is one's own."""
        sections: dict[str, list[list[Finding]]] = defaultdict(list)
        titles = {}
        for author, key, digest, record in arrivals:
            sections.setdefault(self._remove(author, key), [])
            run_id = first = ""
            if isinstance(record, SharedSection):
                run_id = f"team {exchange.digest(f'{author}/{file}'.encode())} {record.run}"
                titles[run_id] = f"the imported file {file}" if file else f"teammate {author}"
                sections[run_id].append(_findings(record, author, key))
                first = sections[run_id][-1][0].id
            elif record:
                target = self.target(record, author, role)
                self._connection.execute(
                    "INSERT INTO retractions VALUES (?, ?, ?, ?, ?, ?)",
                    (self._project, author, key, target, record.gist, record.at),
                )
            if record:
                row = (self._project, author, key, digest, run_id, first)
                self._connection.execute("INSERT INTO received VALUES (?, ?, ?, ?, ?, ?)", row)
        for run_id, new in sections.items():
            if new:
                title = one_line(scrub(titles[run_id]), 70)
                run = self.store.run(run_id) or Run(run_id, "team", title=title)
                run.last_turn = max(run.last_turn, *(section[0].moment / 1000 for section in new))
                self.store.findings.insert(run, self.store.update(run), new)
            elif run_id and not self.store.findings.keys(self.store.key(run_id)):
                self.store.delete(run_id)

    def target(self, retraction: Retraction, author: str, role: str) -> str:
        """Return the id that the retracted finding has here."""
        named = retraction.finding_id
        if named.startswith("f"):  # its author's own
            named = _local_id(named, author, "")
        own = f"f{named[1:12]}"
        is_own = role and named == _local_id(own, role, "") and self.store.findings.holder(own)
        return own if is_own else named

    def sent(self, run_id: str) -> dict[str, str]:
        """Return the digests of what the server has of a run, by key. Retractions have no run."""
        query = "SELECT key, digest FROM sent INDEXED BY sent_by_run WHERE project = ? AND run = ?"
        return dict(self._connection.execute(query, (self._project, run_id)))

    def was_sent(self, key: str) -> bool:
        query = "SELECT 1 FROM sent WHERE project = ? AND key = ?"
        return bool(self._connection.execute(query, (self._project, key)).fetchone())

    def gone_runs(self) -> list[str]:
        """Return the runs that were sent and have since been erased."""
        query = (
            "SELECT DISTINCT run FROM sent WHERE project = ?1 AND run != ''"
            " EXCEPT SELECT id FROM runs WHERE project = ?1"
        )
        return [run_id for (run_id,) in self._connection.execute(query, (self._project,))]

    def mark_sent(self, key: str, run_id: str, digest: str) -> None:
        """Without a digest, mark it as withdrawn."""
        if digest:
            row = (self._project, key, run_id, digest)
            self._connection.execute("REPLACE INTO sent VALUES (?, ?, ?, ?)", row)
        else:
            query = "DELETE FROM sent WHERE project = ? AND key = ?"
            self._connection.execute(query, (self._project, key))

    def _remove(self, author: str, key: str) -> str:
        """Remove a record, and return the run that held it, if any."""
        digest, run_id, first = self.received(author, key)
        if run_id:
            self.store.findings.remove_section(self.store.key(run_id), first)
        for table in ("received", "retractions") if digest else ():
            query = f"DELETE FROM {table} WHERE project = ? AND author = ? AND key = ?"
            self._connection.execute(query, (self._project, author, key))
        return run_id


def _local_id(finding_id: str, author: str, key: str) -> str:
    """Return an id that neither a finding made here nor one of another author can have."""
    if author == FILES:
        return f"i{finding_id[1:]}-{key[:8]}"
    return f"t{finding_id[1:]}-{exchange.digest(author.encode())[:8]}"


def _findings(record: SharedSection, author: str, key: str) -> list[Finding]:
    number = int(exchange.digest(key.encode())[:12], 16)  # keeps it apart from its neighbours
    return [
        Finding(
            record.kind,
            record.moment,
            shared.text,
            shared.headings,
            number,
            tuple(map(_anchor, shared.anchors)),
            tuple(Link(*structs.astuple(link)) for link in shared.links),
            doubtful=shared.doubtful or not _can_be_checked(shared),
            id=_local_id(shared.id, author, key),
        )
        for shared in record.findings
    ]


def _anchor(shared: SharedAnchor) -> Anchor:
    fields = structs.asdict(shared)
    fields["digest"] = bytes.fromhex(shared.digest)
    return Anchor(**fields)


def _can_be_checked(finding: SharedFinding) -> bool:
    """A finding none of whose anchors fails is current, so it must have one that could."""
    shapes = ("lines", "file", "absent")
    return any(a.bearing == "subject" and a.shape in shapes for a in finding.anchors)
