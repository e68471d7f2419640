"""Read and write one project's runs. Everything outside this folder comes in through `Store`."""

import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager

from msgspec import msgpack, structs

from ..base.errors import ReuseError
from ..base.paths import parent
from ..base.text import listing
from ..base.words import terms
from ..code import merkle
from ..model.findings import ADDED_KINDS, ASKED_KINDS, Finding
from ..model.runs import Footprint, Knowledge, KnownFile, Role, Run
from .findings import Findings
from .hook_log import HookLog
from .ledger import Ledger
from .records import FILE, RUN
from .search import Terms
from .transactions import transaction

_KEY_BITS = 40
_MOST_TASK_CHARS = 6000

_marks = msgpack.Decoder(list[bytes]).decode


class Store:
    """Make it outside a transaction or inside one that writes; writes must be inside one."""

    def __init__(self, connection: sqlite3.Connection, project: str) -> None:
        self.project = project
        self._connection = connection
        self._keys = _keys_of(connection, project)
        self.findings = Findings(connection, project, self._keys)
        self.tasks = Terms(connection, "run_terms", str, self._keys)
        self.ledger = Ledger(connection, project)
        self.hook_log = HookLog(connection, project)

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        return transaction(self._connection, write=write)

    def afresh(self) -> "Store":
        """Return one that has counted no terms yet."""
        return Store(self._connection, self.project)

    def is_same_index(self, other: "Store | None") -> bool:
        return other is not None and other._connection is self._connection

    def run(self, run_id: str) -> Run | None:
        return next(iter(self._runs("id = ?", run_id)), None)

    def key(self, run_id: str) -> int:
        """Return a run's key, or 0."""
        query = "SELECT key FROM runs WHERE project = ? AND id = ?"
        return int((self._connection.execute(query, (self.project, run_id)).fetchone() or [0])[0])

    def in_session(self, session: str) -> list[Run]:
        return self._runs("role = 'agent' AND session = ?", session)

    def changed_since(self, generation: int) -> list[Run]:
        return self._runs("role = 'agent' AND generation > ?", generation)

    def everyone(self, role: Role = "agent") -> list[Run]:
        return self._runs("role = ?", role)

    def count(self) -> int:
        query = "SELECT count(*) FROM runs WHERE project = ? AND role = 'agent'"
        return int(self._connection.execute(query, (self.project,)).fetchone()[0])

    def resolve(self, prefix: str) -> Run:
        """Return the agent with this id, or the only one whose id starts so."""
        prefix = prefix.strip()
        condition = "id >= ? AND id < ? AND +role = 'agent' ORDER BY id LIMIT 50"
        found = self._runs(condition, prefix, prefix + "\U0010ffff")
        if len(found) == 1 or (found and found[0].id == prefix):
            return found[0]
        if found:
            ids = listing([run.id for run in found], 5)
            raise ReuseError(f"The agent_id {prefix!r} is ambiguous: {ids}. Give more of it.")
        raise ReuseError(
            f"Unknown agent_id {prefix!r} in this project. "
            "`list_agents` (on the command line: `agents`) shows the known ones."
        )

    def load(self, run_id: str) -> Knowledge | None:
        run = self.run(run_id)
        return self.knowledge(run) if run else None

    def knowledge(self, run: Run) -> Knowledge:
        return Knowledge(
            run, self.files(run.id, marks=True), self.findings.of_run(self.key(run.id))
        )

    def files(self, run_id: str, *, marks: bool = False) -> dict[str, KnownFile]:
        query = (
            f"SELECT body, {'marks' if marks else 'NULL'} FROM views WHERE run = ? ORDER BY rowid"
        )
        files = {}
        for body, packed in self._connection.execute(query, (self.key(run_id),)):
            file = FILE.decode(body)
            file.marks = _marks(packed) if packed else []
            files[file.path] = file
        return files

    def reading(self, run_key: int) -> dict[str, int]:
        """Return how many characters a run saw of each file."""
        query = "SELECT path, chars FROM views WHERE run = ?"
        return dict(self._connection.execute(query, (run_key,)))

    def readers(self, path: str) -> int:
        """Return how many agents have opened a file."""
        query = "SELECT count(*) FROM views WHERE path = ? AND run BETWEEN ? AND ?"
        return int(self._connection.execute(query, (path, *self._keys)).fetchone()[0])

    def holders(self, path: str) -> dict[str, KnownFile]:
        """Return what each agent that knows a file knows of it."""
        rows = self._connection.execute(
            "SELECT id, views.body FROM views CROSS JOIN runs ON key = run"
            " WHERE path = ? AND run BETWEEN ? AND ? AND role = 'agent'",
            (path, *self._keys),
        )
        return {run_id: FILE.decode(body) for run_id, body in rows}

    def save(self, knowledge: Knowledge, after: int = -1) -> None:
        """Replace a run's files, and what was learnt after a moment. What people added stays."""
        run = knowledge.run
        run.footprint = footprint(run, knowledge.files)
        key = self.update(run)
        self._connection.execute("DELETE FROM views WHERE run = ?", (key,))
        self._put_files(key, knowledge.files.values())
        self.findings.replace(run, key, knowledge.findings, after)
        self.findings.add(run, key, (f for f in knowledge.findings if f.kind in ADDED_KINDS))
        self.describe(run, knowledge.files, knowledge.findings)

    def add(self, run: Run, files: list[KnownFile], findings: list[Finding]) -> None:
        """Add to a run without reading its findings, which can be thousands of notes."""
        known = self.files(run.id) | {file.path: file for file in files}
        run.footprint = footprint(run, known)
        key = self.update(run)
        self._put_files(key, files)
        self.findings.add(run, key, findings)
        if files or any(finding.kind in ASKED_KINDS for finding in findings):
            self.describe(run, known, findings)

    def update(self, run: Run) -> int:
        """Save a run whose files and words have not changed, and return its key."""
        generation = self._next_generation() if run.role == "agent" else 0
        query = "SELECT max(key) FROM runs WHERE key BETWEEN ? AND ?"
        key = self.key(run.id)
        key = (
            key or (self._connection.execute(query, self._keys).fetchone()[0] or self._keys[0]) + 1
        )
        values = (key, self.project, run.id, run.role, run.session, generation, RUN.encode(run))
        self._connection.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        return key

    def describe(self, run: Run, files: Iterable[str], findings: Iterable[Finding] = ()) -> None:
        """Index an agent by its description, its task and its paths, each on a line."""
        if run.role == "agent":
            key = self.key(run.id)
            task = " ".join(f.text for f in findings if f.kind == "task")[:_MOST_TASK_CHARS]
            asked = terms(task) or [
                t for hit in self.tasks.hits([key]) for t in hit.lines[1].split()
            ]
            label = terms(f"{run.added.registered_as} {run.delegation.description}")
            self.tasks.put([(key, [label, asked, terms(" ".join(files))], run.id)])

    def delete(self, run_id: str) -> None:
        if key := self.key(run_id):
            self.findings.remove_run(key)
            self.tasks.remove([key])
            self._connection.execute("DELETE FROM views WHERE run = ?", (key,))
            self._connection.execute("DELETE FROM runs WHERE key = ?", (key,))
            self._next_generation()

    def generation(self) -> int:
        """Return a number that grows with every change to the project's agents."""
        query = "SELECT generation FROM projects WHERE project = ?"
        return int(self._connection.execute(query, (self.project,)).fetchone()[0])

    def _next_generation(self) -> int:
        query = "UPDATE projects SET generation = generation + 1 WHERE project = ?"
        self._connection.execute(query, (self.project,))
        return self.generation()

    def _runs(self, condition: str, *values: object) -> list[Run]:
        query = f"SELECT body FROM runs WHERE project = ? AND {condition}"
        rows = self._connection.execute(query, (self.project, *values))
        return [RUN.decode(body) for (body,) in rows]

    def _put_files(self, key: int, files: Iterable[KnownFile]) -> None:
        rows = [
            (
                key,
                f.path,
                f.chars,
                FILE.encode(structs.replace(f, marks=[])),
                msgpack.encode(f.marks),
            )
            for f in files
        ]
        self._connection.executemany(
            "INSERT INTO views VALUES (?, ?, ?, ?, ?) ON CONFLICT (run, path) DO UPDATE"
            " SET chars = excluded.chars, body = excluded.body, marks = excluded.marks",
            rows,
        )


def footprint(run: Run, files: dict[str, KnownFile]) -> Footprint:
    folders = {parent(path) for path in files}
    if run.added.directory is not None:
        folders.add(run.added.directory)
    root = merkle.root({path: file.view.digest for path, file in files.items()})
    return Footprint(tuple(sorted(folders)), len(files), root)


def _keys_of(connection: sqlite3.Connection, project: str) -> tuple[int, int]:
    query = "SELECT number FROM projects WHERE project = ?"
    if connection.execute(query, (project,)).fetchone() is None:
        connection.execute("INSERT OR IGNORE INTO projects (project) VALUES (?)", (project,))
    number = connection.execute(query, (project,)).fetchone()[0]
    return number << _KEY_BITS, (number + 1 << _KEY_BITS) - 1
