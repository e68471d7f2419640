"""Copy an index of format 1 or 2 into one of today's format. Its text is redacted again."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from msgspec import convert, json, msgpack

from ...model import Agent, Json, Knowledge, Retraction, Spawn
from ...text import escaping
from .. import hook_log
from ..connection import Connection
from ..shares import Receipt, Shares
from ..sources import Source
from ..store import Store
from . import old_findings, passages
from .old_findings import OldFinding, letters
from .passages import File, Passage

# Wraps each step. For a damaged index it suppresses errors, so that only that step is lost.
Guard = Callable[[], AbstractContextManager[Any]]

_MAX_MISSES = 5000
_START_LETTERS = 40  # how many of a finding's first letters identify it in a briefing's text
_TABLES = {  # the current name, mapped to the names in formats 1 and 2
    "agents": ("agents", "runs"),
    "transcripts": ("sources", "transcripts"),
    "spawns": ("spawns", "calls"),
    "checkouts": ("checkouts", "roots"),
    "forgotten": ("forgotten", "tombstones"),
    "log": ("briefings", "hook_log"),
}
_RENAMED = {"prompt_key": "prompt_hash", "briefing_key": "briefing_hash"}


def keys(connection: Connection, table: str, guard: Guard, start: int = 0) -> Iterator[int]:
    """Yield a table's keys one query at a time, so that a bad page costs only its own rows."""
    key, misses = start, 0
    while misses < _MAX_MISSES:
        key, misses = key + 1, misses + 1
        with guard():
            query = f"SELECT key FROM {table} WHERE key >= ? ORDER BY key LIMIT 1"
            if (found := connection.value(query, key)) is None:
                return
            key, misses = max(key, found), 0
        if not misses:
            yield key


class OldIndex:
    def __init__(self, old: Connection, version: int, new: Connection, guard: Guard) -> None:
        self._old = old
        self._version = version
        self._new = new
        self._guard = guard
        self._decode: Callable[..., Any] = json.decode if version == 1 else msgpack.decode
        self._transcripts: dict[tuple[str, str], list[str]] = defaultdict(list)  # by agent
        self._starts: dict[tuple[str, str], dict[str, str]] = {}  # by agent, then by finding

    def copy(self) -> None:
        self._each("transcripts", self._copy_transcript)
        for key in keys(self._old, self._table("agents"), self._guard, (self._version - 1) << 40):
            with self._guard():
                self._copy_agent(key)
        self._each("spawns", self._copy_spawn)
        self._each("checkouts", lambda store, root: store.sources.put_checkouts([root]))
        self._each("forgotten", lambda store, forgotten: store.sources.forget({forgotten}))
        if self._version == 2:
            self._each("corrections", lambda store, *row: store.retractions.add(Retraction(*row)))
            self._each("retractions", self._copy_retraction)
            self._each("reinstated", lambda store, *row: store.retractions.undo(*row))
            self._each("received", self._copy_receipt)

    def copy_journal_position(self) -> None:
        """Copy the record of how much of the journal has been applied.

        Call this only for an undamaged index: a damaged one may have lost entries that it applied.
        """
        if self._version == 2:
            rows = self._old.rows("SELECT * FROM meta WHERE name = 'journal'")
            self._new.executemany("INSERT INTO meta VALUES (?, ?)", rows)

    def copy_log(self, data_dir: str) -> None:
        self._each("log", lambda store, *row: self._copy_log_entry(store, row[-1], data_dir))

    def _copy_log_entry(self, store: Store, body: bytes, data_dir: str) -> None:
        """Convert an old hook log entry, replacing the findings that it quotes with their ids."""
        old = _renamed(json.decode(body))
        text, entry = old["text"], convert(old, hook_log.Entry)
        entry.description = passages.label(entry.description)
        entry.agent_id = old.get("started", "")
        entry.via = "start" if old.get("waits") or entry.agent_id else "prompt"
        entry.briefing_hash, entry.chars = escaping.briefing_hash(text), len(text)
        if entry.kind == "resume_notice":
            entry.changed_files = re.findall(r"since you saw them: (.+)\.", text)
        told = _without_numbers(text)
        entry.finding_ids = [
            finding_id
            for agent_id in entry.agent_ids
            for finding_id, start in self._starts.get((store.project, agent_id), {}).items()
            if start and start in told
        ]
        hook_log.HookLog(data_dir, store.project).append(entry)

    def _table(self, name: str) -> str:
        return _TABLES.get(name, (name, name))[self._version - 1]

    def _each(self, table: str, copy_row: Callable[..., object]) -> None:
        with self._guard():
            for project, *row in self._old.execute(f"SELECT * FROM {self._table(table)}"):
                with self._guard():
                    copy_row(Store(self._new, passages.project_id(project)), *row)

    def _copy_transcript(self, store: Store, path: str, agent_id: str, body: bytes) -> None:
        known = self._decode(body)
        # The empty stamp makes the next scan read the transcript again.
        source = Source(path, "", agent_id, known.get("home", ""), known.get("ours", True))
        store.sources.put(source)
        self._transcripts[store.project, agent_id] += [path] if agent_id and source.ours else []

    def _copy_spawn(self, store: Store, session: str, _: str, path: str, body: bytes) -> None:
        spawn = convert(_renamed(self._decode(body)), Spawn)
        spawn.description = passages.label(spawn.description)
        store.sources.put_spawns(session, path, [spawn])

    def _copy_agent(self, key: int) -> None:
        query = f"SELECT project, body FROM {self._table('agents')} WHERE key = ?"
        [(project, body)] = self._old.rows(query, key)
        store = Store(self._new, passages.project_id(project))
        agent = self._agent(self._decode(body))
        parts = self._transcripts[store.project, agent.id]
        agent.transcripts = tuple(dict.fromkeys([*parts, *agent.transcripts]))
        files, said = self._files(key, project), self._passages(key)
        if agent.role == "team":
            sections = list(passages.received(said))
        else:
            started = None if agent.role == "main" else agent.started
            sections = list(passages.sections(said, agent.id, files, started))
        store.save(Knowledge(agent, {file.path: file.known() for file in files}, sections))
        by_id = dict(passages.with_ids(said, agent.id))
        old = [OldFinding.of(i, agent.id, p.moment, p.text) for i, p in by_id.items()]
        old_findings.put(self._new, store.project, old)
        self._starts[store.project, agent.id] = {
            i: _without_numbers(p.text)[:_START_LETTERS] for i, p in by_id.items()
        }

    def _agent(self, old: Json) -> Agent:
        if self._version == 1:  # Format 1 kept all fields in one flat object.
            old |= {"delegation": dict(old), "added": dict(old)}
            if old.get("source"):
                old |= {"client": "claude", "transcripts": [old["source"]]}
        for holder, name in [
            (old, "title"),
            (old["delegation"], "description"),
            (old["added"], "registered_as"),
        ]:
            holder[name] = passages.label(holder.get(name, ""))
        return convert(_renamed(old), Agent)

    def _files(self, key: int, project: str) -> list[File]:
        table, column = ("files", "agent") if self._version == 1 else ("views", "run")
        query = f"SELECT body, marks FROM {table} WHERE {column} = ? ORDER BY rowid"
        files = []
        for body, marks in self._old.rows(query, key):
            file = passages.file(self._decode(body), project)
            file.marks = msgpack.decode(marks, type=list[bytes])
            files.append(file)
        return files

    def _passages(self, key: int) -> list[Passage]:
        query = "SELECT body FROM findings WHERE run = ? ORDER BY moment, key"
        if self._version == 1:
            query = "SELECT body FROM passages WHERE agent = ? ORDER BY key"
        return [self._decode(body, type=Passage) for body in self._old.column(query, key)]

    def _copy_retraction(self, store: Store, author: str, key: str, *rest: Any) -> None:
        store.retractions.add(Retraction(*rest), author, key)

    def _copy_receipt(self, store: Store, author: str, key: str, *rest: str) -> None:
        digest, agent_id, first_id = rest
        Shares(store).put_receipt(author, key, Receipt(digest, agent_id, [first_id]))


def _without_numbers(text: str) -> str:
    """Keep only letters, since old briefings updated the line numbers in the findings quoted."""
    return letters(re.sub(r"\d+", "", text))


def _renamed(fields: Json) -> Json:
    return {_RENAMED.get(name, name): value for name, value in fields.items()}
