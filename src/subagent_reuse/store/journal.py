"""The journal: a log of what people add, retract, import and erase.

No rescan of transcripts could restore these changes, so each is first written to a file beside the
index, and then applied to the index. Applying an entry is idempotent. An unrecognised entry is
kept, because a later version may have written it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import DecodeError, Struct, field, json, structs

from .. import private_files
from ..model import NOTES_ID, Agent, KnownFile, Retraction, Section
from .connection import Connection
from .shares import Arrival, Shares
from .store import Store

TEAM_ID = "all received"  # in an erasure, stands for everything synced or imported from others


class Addition(Struct, tag="addition", omit_defaults=True):
    project: str
    agent_id: str
    at: float = 0.0  # 0 if this entry should not count as activity by the agent
    registered_as: str = ""
    directory: str | None = None
    files: list[KnownFile] = []
    sections: list[Section] = []
    done: bool | None = None


class Retract(Struct, tag="withdraw", omit_defaults=True):
    project: str
    finding_id: str
    text_hash: str = field(name="gist")
    at: float = 0.0
    replaced_by: str = ""
    undo: bool = False


class Import(Struct, tag="imported"):
    """One entry for a whole file, so that a crash leaves all of it or none."""

    project: str
    name: str
    arrivals: list[Arrival]


class Erasure(Struct, tag="erase"):
    project: str
    ids: set[str]  # of agents, of the calls that started them, and of records that may be shared


class Move(Struct, tag="move"):
    """A former folder of the project, to which older transcripts refer. Only 0.1.0 wrote these."""

    project: str
    was: str


Entry = Addition | Retract | Import | Erasure | Move

_decode = json.Decoder(Entry).decode
_UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)


class Journal:
    def __init__(self, connection: Connection, folder: str) -> None:
        self._connection = connection
        self._path = os.path.join(folder, "additions.jsonl")

    def catch_up(self) -> None:
        """Apply the entries that the index lacks: all after a rebuild, the last after a crash."""
        if self._position() in (self._applied(), (0, 0)):
            return
        with self._connection.writing():
            (inode, size), (known_inode, offset) = self._position(), self._applied()
            for line in self._lines(offset if inode == known_inode and offset <= size else 0):
                if entry := self._entry(line):
                    self._apply(entry)
            self._mark((inode, size))

    def add(self, *entries: Entry) -> None:
        with self._connection.writing():
            with open(self._path, "ab", opener=private_files.opener) as file:
                # The leading newline ends any entry that a crash left half written.
                file.write(b"\n" + b"".join(json.encode(entry) + b"\n" for entry in entries))
                file.flush()
                os.fsync(file.fileno())
            self.catch_up()

    def erase(self, erasure: Erasure) -> None:
        """Remove agents from the journal and the index. Follow it with `Index.wipe_if_due`."""

        def is_kept(entry: Entry) -> bool:
            is_theirs = isinstance(entry, Addition) and entry.agent_id in erasure.ids
            is_theirs |= isinstance(entry, Import) and TEAM_ID in erasure.ids
            return not (is_theirs and entry.project == erasure.project)

        with self._connection.writing():
            self.catch_up()
            self._rewrite(is_kept, erasure)
            self._apply(erasure)
            self._connection.ask_for_wipe()
            self._mark(self._position())

    def has_erasures(self) -> bool:
        return any(isinstance(_in_this_format(line), Erasure) for line in self._lines(0))

    def upgrade(self) -> None:
        """Rewrite entries from earlier versions in the current format, and redact them again."""
        with self._connection.writing():
            if os.path.exists(self._path):
                self.catch_up()
                self._rewrite(lambda _: True)
                self._mark(self._position())

    def _rewrite(self, is_kept: Callable[[Entry], bool], *more: Entry) -> None:
        lines = []
        for line in self._lines(0):
            entry = self._entry(line)
            if entry and is_kept(entry):
                is_current = _in_this_format(line) == entry
                lines.append(line.strip() if is_current else json.encode(entry))
            # Keep unrecognised JSON, but drop half-written lines: they may hold erased text.
            elif not entry and _is_json(line):
                lines.append(line.strip())
        lines += map(json.encode, more)
        private_files.replace(self._path, b"".join(line + b"\n" for line in lines))

    def _entry(self, line: bytes) -> Entry | None:
        entry = _in_this_format(line)
        if entry is None or entry.project.endswith("/.bare"):
            from .formats import old_journal  # Seldom needed, and the hook must start fast.

            return old_journal.entry(line, entry, self._connection)
        return entry

    def _apply(self, entry: Entry) -> None:
        store = Store(self._connection, entry.project)
        if isinstance(entry, Addition):
            _add_to(store, entry)
        elif isinstance(entry, Retract) and entry.undo:
            store.retractions.undo(entry.finding_id, entry.at)
        elif isinstance(entry, Retract):
            retraction = Retraction(entry.finding_id, entry.text_hash, entry.at, entry.replaced_by)
            store.retractions.add(retraction)
        elif isinstance(entry, Import):
            Shares(store).add_file(entry.name, entry.arrivals)
        elif isinstance(entry, Move):
            store.sources.put_checkouts([entry.was])
        else:
            if TEAM_ID in entry.ids:
                Shares(store).clear(with_files=True)
            store.sources.forget(entry.ids - {NOTES_ID, TEAM_ID})
            for agent_id in entry.ids:
                store.delete(agent_id)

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
        value = self._connection.value("SELECT value FROM meta WHERE name = 'journal'")
        return json.decode(value, type=tuple[int, int]) if value else (0, 0)

    def _mark(self, position: tuple[int, int]) -> None:
        query = "REPLACE INTO meta VALUES ('journal', ?)"
        self._connection.execute(query, (json.encode(position),))


def _in_this_format(line: bytes) -> Entry | None:
    with suppress(*_UNREADABLE):
        entry: Entry = _decode(line)
        return entry
    return None


def _is_json(line: bytes) -> bool:
    with suppress(*_UNREADABLE):
        json.decode(line)
        return True
    return False


def _add_to(store: Store, addition: Addition) -> None:
    agent_id = addition.agent_id
    agent = store.agent(agent_id) or Agent(agent_id, "notes" if agent_id == NOTES_ID else "agent")
    before = agent.added
    agent.added = structs.replace(
        before,
        last_logged=max(before.last_logged, addition.at),
        registered_as=addition.registered_as or before.registered_as,
        directory=before.directory if addition.directory is None else addition.directory,
        done=before.done if addition.done is None else addition.done,
    )
    known = store.files(agent_id) if addition.files else {}
    files = [_declared(known.get(file.path, file), file) for file in addition.files]
    store.add(agent, files, addition.sections)


def _declared(old: KnownFile, new: KnownFile) -> KnownFile:
    """Merge a newly declared file into its stored record.

    The newer declared view wins, but a view that came from a transcript is never replaced.
    """
    file = new if old.declared and new.view.moment > old.view.moment else old
    is_modified = old.declared_modified or new.declared_modified
    return structs.replace(
        file, modified=old.modified or is_modified, declared_modified=is_modified
    )
