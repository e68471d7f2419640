"""What people add, correct and erase.

No rescan could bring it back, so it is written to a journal beside the index, and the index
follows the journal. Applying an entry twice changes nothing. An entry that is not understood may be
a later version's, and is kept.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import DecodeError, Raw, Struct, ValidationError, convert, json, structs

from ..base import private_files
from ..base.redact import scrub
from ..model.findings import Correction, Finding
from ..model.runs import NOTES_ID, TEAM_ID, KnownFile, Run
from . import moves
from .records import FileRecord, FindingRecord, as_type
from .runs import Store
from .transactions import transaction

if TYPE_CHECKING:
    from .shares import Shares


class Addition(Struct, tag="log", omit_defaults=True):
    project: str
    agent_id: str
    at: float = 0.0  # 0 if it is no sign of activity
    registered_as: str = ""
    directory: str | None = None
    files: list[FileRecord] = []
    findings: list[FindingRecord] = []
    done: bool | None = None


class Withdrawal(Struct, tag="withdraw", omit_defaults=True):
    project: str
    finding_id: str
    gist: str
    at: float
    replaced_by: str = ""
    undo: bool = False


class Erasure(Struct, tag="erase"):
    project: str
    ids: set[str]  # of runs, of the calls that started them, and of findings that may be shared


class Move(Struct, tag="move"):
    project: str
    was: str


class Import(Struct, tag="import"):
    """One entry for a whole file, so that a crash leaves all of it or none."""

    project: str
    name: str
    records: list[Raw]


Entry = Addition | Withdrawal | Erasure | Move | Import
Rewrite = Callable[[dict[str, Any]], dict[str, Any] | None]

_entry = json.Decoder(Entry).decode
_UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)


class Journal:
    def __init__(self, connection: sqlite3.Connection, folder: str) -> None:
        self._connection = connection
        self._path = os.path.join(folder, "additions.jsonl")

    def catch_up(self) -> None:
        """Apply what the index lacks: all of it after a rebuild, the last entry after a crash."""
        if self._position() not in (self._applied(), (0, 0)):
            with transaction(self._connection, write=True):
                self.apply_rest()

    def add(self, *entries: Entry) -> None:
        """Call this inside the write transaction in which the entries were worked out."""
        with open(self._path, "ab", opener=private_files.opener) as file:
            # The first line break closes any entry that a crash left half written.
            file.write(b"\n" + b"".join(json.encode(entry) + b"\n" for entry in entries))
            file.flush()
            os.fsync(file.fileno())
        self.apply_rest()

    def erase(self, erasure: Erasure, *, everything: bool = False) -> None:
        """Remove runs from the journal and the index. Follow it with `wipe_free_space`."""

        def without(entry: dict[str, Any]) -> dict[str, Any] | None:
            is_theirs = entry.get("type") in ("add", "log") and entry["agent_id"] in erasure.ids
            is_theirs |= entry.get("type") == "import" and TEAM_ID in erasure.ids
            return None if is_theirs and entry["project"] == erasure.project else entry

        self._rewrite(without, erasure)
        with transaction(self._connection, write=True):
            store = Store(self._connection, erasure.project)
            store.hook_log.erase(erasure.ids, everything=everything)

    def move(self, move: Move) -> None:
        """Give a project all that was known under the name that its folder had before."""
        new = {"project": move.project}
        self._rewrite(
            lambda entry: entry | new if entry.get("project") == move.was else entry, move
        )

    def redact(self) -> None:
        """Apply today's rules for secrets to entries of format 1."""

        def cleaned(entry: dict[str, Any]) -> dict[str, Any]:
            if entry.get("type") == "add":
                from . import format_1

                entry["registered_as"] = format_1.label(entry.get("registered_as", ""))
                passages = entry.get("passages", [])
                with suppress(ValidationError):
                    typed = format_1.cleaned(convert(passages, list[format_1.Passage1]))
                    for passage, new in zip(passages, typed, strict=True):
                        passage.update(text=new.text, headings=list(new.headings))
                for passage in passages:  # also those that cannot be read as a whole
                    passage["text"] = scrub(passage["text"])
            return entry

        if os.path.exists(self._path):
            self._rewrite(cleaned)

    def apply_rest(self) -> None:
        (inode, size), (known_inode, offset) = self._position(), self._applied()
        for line in self._lines(offset if inode == known_inode and offset <= size else 0):
            if entry := self._decode(line):
                self._apply(entry)
        self._mark((inode, size))

    def _rewrite(self, change: Rewrite, *more: Entry) -> None:
        with transaction(self._connection, write=True):
            self.apply_rest()
            lines = [_changed(line, change) for line in self._lines(0)]
            lines += (json.encode(entry) + b"\n" for entry in more)
            private_files.replace(self._path, b"".join(lines))
            for entry in more:
                self._apply(entry)
            self._mark(self._position())

    def _decode(self, line: bytes) -> Entry | None:
        with suppress(*_UNREADABLE):
            entry: Entry = _entry(line)
            return entry
        from . import format_1

        try:
            old = json.decode(line, type=format_1.Addition1)
        except _UNREADABLE:
            return None
        format_1.compose(old.project, old.files, old.passages)
        known = Store(self._connection, old.project).files(old.agent_id)
        known = _declared(known, as_type(old.files, list[KnownFile])) | known
        findings = format_1.findings(old.passages, old.agent_id, known)
        return structs.replace(
            as_type(structs.asdict(old), Addition),
            registered_as=format_1.label(old.registered_as),
            findings=as_type(findings, list[FindingRecord]),
        )

    def _apply(self, entry: Entry) -> None:
        store = Store(self._connection, entry.project)
        if isinstance(entry, Addition):
            _add_to(store, entry)
        elif isinstance(entry, Withdrawal):
            store.findings.correct(as_type(entry, Correction), undo=entry.undo)
        elif isinstance(entry, Move):
            moves.move(self._connection, entry.was, entry.project)
        elif isinstance(entry, Import):
            self._shares(entry.project).add_file(entry.name, map(bytes, entry.records))
        else:
            if TEAM_ID in entry.ids:
                self._shares(entry.project).clear(with_files=True)
            store.ledger.forget(entry.ids - {NOTES_ID, TEAM_ID})
            store.hook_log.erase(entry.ids, everything=False)
            for run_id in entry.ids:
                store.delete(run_id)

    def _shares(self, project: str) -> "Shares":
        from .shares import Shares  # Not for someone who works alone.

        return Shares(self._connection, project)

    def _lines(self, offset: int) -> Iterator[bytes]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            file.seek(offset)
            yield from (line for line in file if line.strip())

    def _position(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            stat = os.stat(self._path)
            return stat.st_ino, stat.st_size
        return 0, 0

    def _applied(self) -> tuple[int, int]:
        row = self._connection.execute("SELECT value FROM meta WHERE name = 'journal'").fetchone()
        return json.decode(row[0], type=tuple[int, int]) if row else (0, 0)

    def _mark(self, position: tuple[int, int]) -> None:
        query = "REPLACE INTO meta VALUES ('journal', ?)"
        self._connection.execute(query, (json.encode(position),))


def _changed(line: bytes, change: Rewrite) -> bytes:
    try:
        entry = json.decode(line)
    except _UNREADABLE:
        return b""  # What a crash left half written may hold what is being erased.
    with suppress(LookupError, TypeError, AttributeError):
        changed = change(json.decode(line))
        if changed != entry:
            return b"" if changed is None else json.encode(changed) + b"\n"
    return line.rstrip(b"\n") + b"\n"


def _add_to(store: Store, addition: Addition) -> None:
    run_id = addition.agent_id
    run = store.run(run_id) or Run(run_id, "notes" if run_id == NOTES_ID else "agent")
    before = run.added
    run.added = structs.replace(
        before,
        last_logged=max(before.last_logged, addition.at),
        registered_as=addition.registered_as or before.registered_as,
        directory=before.directory if addition.directory is None else addition.directory,
        done=before.done if addition.done is None else addition.done,
    )
    declared = as_type(addition.files, list[KnownFile])
    files = _declared(store.files(run_id, marks=True), declared) if declared else {}
    store.add(run, list(files.values()), as_type(addition.findings, list[Finding]))


def _declared(known: dict[str, KnownFile], declared: list[KnownFile]) -> dict[str, KnownFile]:
    """Return the declared files as they are to be stored. A view from a transcript wins."""
    files = {}
    for new in declared:
        files[new.path] = old = known.get(new.path, new)
        old.declared_modified |= new.declared_modified
        old.modified |= new.declared_modified
        if old.declared and new.view.moment > old.view.moment:
            if (new.view.spans, new.view.digest) != (old.view.spans, old.view.digest):
                old.views.append(new.view)
            old.lines, old.chars, old.marks = new.lines, new.chars, new.marks
    return files
