"""What people add and erase.

No rescan could bring it back, so it is written to a journal beside the index, and the index
follows the journal. Applying an entry twice changes nothing.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from ..base import private_files
from ..model import Agent, Knowledge, KnownFile, Passage
from . import briefing_log
from .database import transaction
from .ledger import Ledger
from .runs import Store


class Addition(Struct, tag="add", omit_defaults=True):
    project: str
    agent_id: str
    at: float = 0.0  # 0 if it is no sign of activity
    registered_as: str = ""
    directory: str | None = None
    files: list[KnownFile] = []
    passages: list[Passage] = []
    done: bool | None = None


class Erasure(Struct, tag="erase"):
    project: str
    ids: set[str]  # of agents, and of the calls that started them


_entry = json.Decoder(Addition | Erasure).decode


class Journal:
    def __init__(self, connection: sqlite3.Connection, folder: str) -> None:
        self._connection = connection
        self._path = os.path.join(folder, "additions.jsonl")

    def catch_up(self) -> None:
        """Apply what the index lacks: all of it after a rebuild, the last entry after a crash."""
        if self._position() not in (self._applied(), (0, 0)):
            with transaction(self._connection, write=True):
                self.apply_rest()

    def add(self, addition: Addition) -> None:
        """Call this inside the write transaction in which the addition was worked out."""
        with open(self._path, "ab", opener=private_files.opener) as file:
            # The first line break closes any entry that a crash left half written.
            file.write(b"\n" + json.encode(addition) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.apply_rest()

    def erase(self, erasure: Erasure, *, everything: bool = False) -> None:
        """Remove agents from the journal and the index. Follow it with `wipe_free_space`."""
        with transaction(self._connection, write=True):
            self.apply_rest()
            kept = [
                entry
                for entry in self._entries(0)
                if isinstance(entry, Erasure)
                or entry.project != erasure.project
                or entry.agent_id not in erasure.ids
            ]
            lines = (json.encode(entry) + b"\n" for entry in [*kept, erasure])
            private_files.replace(self._path, b"".join(lines))
            self._apply(erasure)
            store = Store(self._connection, erasure.project)
            briefing_log.erase(store, erasure.ids, everything=everything)
            self._mark(self._position())

    def apply_rest(self) -> None:
        (inode, size), (known_inode, offset) = self._position(), self._applied()
        for entry in self._entries(offset if inode == known_inode and offset <= size else 0):
            self._apply(entry)
        self._mark((inode, size))

    def _apply(self, entry: Addition | Erasure) -> None:
        store = Store(self._connection, entry.project)
        if isinstance(entry, Erasure):
            Ledger(store).forget(entry.ids)
            briefing_log.erase(store, entry.ids, everything=False)
            for agent_id in entry.ids:
                store.delete(agent_id)
        else:
            knowledge = store.load(entry.agent_id) or Knowledge(Agent(entry.agent_id))
            _add_to(knowledge, entry)
            store.save(knowledge)

    def _entries(self, offset: int) -> Iterator[Addition | Erasure]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            file.seek(offset)
            for line in file:
                with suppress(DecodeError, UnicodeDecodeError):
                    yield _entry(line)

    def _position(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            stat = os.stat(self._path)
            return stat.st_ino, stat.st_size
        return 0, 0

    def _applied(self) -> tuple[int, int]:
        row = self._connection.execute("SELECT value FROM state WHERE name = 'journal'").fetchone()
        return json.decode(row[0], type=tuple[int, int]) if row else (0, 0)

    def _mark(self, position: tuple[int, int]) -> None:
        self._connection.execute(
            "REPLACE INTO state VALUES ('journal', ?)", (json.encode(position),)
        )


def wipe_free_space(connection: sqlite3.Connection) -> bool:
    """Leave no deleted text in the index's files. Return False if a reader kept some alive."""
    connection.execute("INSERT INTO search (search) VALUES ('rebuild')")
    connection.execute("VACUUM")
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _add_to(knowledge: Knowledge, addition: Addition) -> None:
    agent = knowledge.agent
    agent.last_logged = max(agent.last_logged, addition.at)
    agent.registered_as = addition.registered_as or agent.registered_as
    if addition.directory is not None:
        agent.directory = addition.directory
    if addition.done is not None:
        agent.done = addition.done
    known = set(knowledge.passages)
    knowledge.passages += [passage for passage in addition.passages if passage not in known]
    for new in addition.files:
        old = knowledge.files.setdefault(new.path, new)
        old.declared_modified |= new.declared_modified
        old.modified |= new.declared_modified
        if old.declared and new.view.moment > old.view.moment:
            old.views.append(new.view)
            old.lines, old.chars, old.marks = new.lines, new.chars, new.marks
