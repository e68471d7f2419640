"""Read format 1: its index, and its entries in the journal. Its text is redacted again."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any

from msgspec import Struct, json, msgpack, structs

from ..base import prose, spelling
from ..base.redact import REDACTED, scrub, scrub_parts
from ..learn import claims, mentions
from ..model.findings import ASKED_KINDS, Anchor, Finding, Kind, finding_id
from ..model.runs import UNKNOWN_BRIEFING, Added, Delegation, Knowledge, KnownFile, Run, Spawn
from .hook_log import Entry
from .ledger import Source
from .records import as_type
from .runs import Store

_MOST_MISSES = 5000
_START_CHARS = 24  # by which a line is known in a briefing, which may have cut it short


class Span1(Struct, array_like=True):
    start: int
    count: int | None
    trimmed: bool = False


class View1(Struct, array_like=True):
    moment: int
    spans: tuple[Span1, ...] = ()
    digest: bytes = b""


class File1(Struct):
    path: str
    views: list[View1]
    lines: int = 0
    chars: int = 0
    modified: bool = False
    in_context: bool = True
    declared: bool = False
    declared_modified: bool = False
    marks: list[bytes] = []


class Passage1(Struct):
    kind: Kind
    moment: int
    text: str
    headings: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


class Agent1(Struct):
    id: str
    type: str = ""
    description: str = ""
    title: str = ""
    name: str = ""
    session: str = ""
    checkout: str = ""
    version: tuple[int, ...] = ()
    source: str = ""
    call_id: str = ""
    prompt_key: str = ""
    started: float = 0.0
    last_turn: float = 0.0
    usage: dict[str, int] = {}
    briefed: bool = False
    resumable: bool = False
    answered: bool = False
    returned: bool = False
    registered_as: str = ""
    done: bool = False
    directory: str | None = None
    last_logged: float = 0.0


class Addition1(Struct, tag="add"):
    project: str
    agent_id: str
    at: float = 0.0
    registered_as: str = ""
    directory: str | None = None
    files: list[File1] = []
    passages: list[Passage1] = []
    done: bool | None = None


def carry_over(
    old: sqlite3.Connection,
    new: sqlite3.Connection,
    guard: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> None:
    """Copy everything. Each step is inside `guard`, with which a rescue gets past damage."""
    parts: dict[tuple[str, str], list[str]] = defaultdict(list)
    with guard():
        for project, path, agent_id, body in old.execute("SELECT * FROM sources").fetchall():
            known = json.decode(body)
            # Without a stamp it is read again, and its findings get narrower anchors.
            source = Source(path, "", agent_id, known.get("home", ""), known.get("ours", True))
            Store(new, project).ledger.put_source(source)
            parts[project, agent_id] += [path] * bool(agent_id and source.ours)
    hidden: set[str] = set()
    for key in keys(old, "agents", guard):
        with guard():
            project, knowledge = _load(old, key, hidden)
            run = knowledge.run
            run.transcripts = tuple(dict.fromkeys([*parts[project, run.id], *run.transcripts]))
            Store(new, project).save(knowledge)
    with guard():
        for project, session, _, path, body in old.execute("SELECT * FROM spawns").fetchall():
            spawn = json.decode(body, type=Spawn)
            spawn.description = label(spawn.description)
            Store(new, project).ledger.put_spawns(session, path, [spawn])
    with guard():
        for project, *_, body in old.execute("SELECT * FROM briefings").fetchall():
            entry = json.decode(body, type=Entry)
            entry.text = scrub(_without_lines(entry.text, hidden))
            entry.description = label(entry.description)
            Store(new, project).hook_log.put(entry)
    for table, target in (("checkouts", "roots"), ("forgotten", "tombstones")):
        with guard():
            rows = old.execute(f"SELECT * FROM {table}").fetchall()
            new.executemany(f"INSERT OR IGNORE INTO {target} VALUES (?, ?)", rows)


def keys(
    connection: sqlite3.Connection,
    table: str,
    guard: Callable[[], AbstractContextManager[Any]],
    start: int = 0,
) -> Iterator[int]:
    """Yield a table's keys one query at a time, so that a bad page costs only its own rows."""
    key, misses = start, 0
    while misses < _MOST_MISSES:
        key, misses, row = key + 1, misses + 1, ()
        with guard():
            query = f"SELECT key FROM {table} WHERE key >= ? ORDER BY key LIMIT 1"
            row = connection.execute(query, (key,)).fetchone()
        if row is None:
            return
        if row:
            key, misses = max(key, row[0]), 0
            yield key


def cleaned(passages: list[Passage1]) -> list[Passage1]:
    """Redact each message as a whole: a private part or a table can span several passages."""
    result = []
    for _, group in groupby(passages, key=lambda passage: (passage.moment, passage.kind)):
        message = list(group)
        parts: list[str] = []
        placed: dict[tuple[str, ...], int] = {}
        places = []
        for passage in message:
            paths = [passage.headings[: depth + 1] for depth in range(len(passage.headings))]
            for path in paths:
                if path not in placed:
                    placed[path] = len(parts)
                    parts.append(path[-1])
            places.append((len(parts), [placed[path] for path in paths]))
            parts.append(passage.text)
        parts = scrub_parts(parts)
        for passage, (text, above) in zip(message, places, strict=True):
            headings = tuple(parts[at] for at in above)
            result.append(structs.replace(passage, text=parts[text], headings=headings))
    return result


def label(line: str) -> str:
    """Redact the start of a text that was put on one line, a table's rows included."""
    if "| |" not in line:
        return scrub(line)
    rows = scrub(line.replace("| |", "|\n|") + " |")
    return scrub(rows.removesuffix(" |").replace("|\n|", "| |"))


def _hidden_lines(old: list[Passage1]) -> Iterator[str]:
    """Yield the starts of the lines that only their neighbours show to be secret."""
    for before, after in zip(old, cleaned(old), strict=True):
        pairs = zip((*before.headings, before.text), (*after.headings, after.text), strict=True)
        for was, now in pairs:
            if was != now and scrub(was) != now:
                lines = set(was.split("\n")) - set(now.split("\n"))
                yield from (" ".join(n.split()).strip("#*_:- ")[:_START_CHARS] for n in lines)


def _without_lines(briefing: str, starts: set[str]) -> str:
    sizes = {len(start) for start in starts if len(start) > 3}

    def is_hidden(line: str) -> bool:
        line = " ".join(line.split())
        return any(line[at : at + size] in starts for size in sizes for at in range(len(line)))

    return "\n".join(REDACTED if is_hidden(line) else line for line in briefing.split("\n"))


def compose(project: str, files: list[File1], passages: list[Passage1]) -> None:
    """Give files the names that they would get today."""
    for file in files:
        file.path = spelling.composed(file.path, project)
    for passage in passages:
        passage.files = tuple(spelling.composed(path, project) for path in passage.files)


def findings(
    passages: list[Passage1], run_id: str, files: Mapping[str, KnownFile]
) -> list[Finding]:
    """Anchor passages to whole files, which is all that their views allow."""
    found: list[Finding] = []
    places: dict[int, int] = defaultdict(int)
    for passage in cleaned(passages):
        text, headings = passage.text, passage.headings
        last = found[-1] if found else None
        is_new = last is None or last.headings != headings or not headings
        places[passage.moment] += is_new
        finding = Finding(passage.kind, passage.moment, text, headings, places[passage.moment])
        if passage.kind not in ASKED_KINDS:
            anchors = tuple(
                _anchor(path, files.get(path), passage.moment) for path in passage.files
            )
            said, named = claims.find(text), mentions.find(text)
            finding = structs.replace(
                finding,
                anchors=anchors,
                loose=bool(named.names) or not any(anchor.is_subject for anchor in anchors),
                doubtful=said.nowhere_else or said.latest or said.there_is_no,
            )
        found.append(
            structs.replace(finding, id=finding_id(run_id, passage.moment, headings, text))
        )
    return found


def _anchor(path: str, file: KnownFile | None, moment: int) -> Anchor:
    view = file.view_at(moment) if file else None
    if view and view.whole and len(view.spans) == 1:
        return Anchor("file", path, view.digest, trimmed=view.spans[0].trimmed)
    is_file = file is not None or prose.is_surely_file(path)
    return Anchor("unseen" if is_file else "maybe", path, count=int(file is not None))


def _load(old: sqlite3.Connection, key: int, hidden: set[str]) -> tuple[str, Knowledge]:
    project, body = old.execute("SELECT project, body FROM agents WHERE key = ?", (key,)).fetchone()
    agent = json.decode(body, type=Agent1)
    for field in ("title", "description", "registered_as"):
        setattr(agent, field, label(getattr(agent, field)))
    run = as_type(structs.asdict(agent), Run)
    run.client, run.transcripts = "claude" * bool(agent.source), tuple(filter(None, [agent.source]))
    run.briefing_key = UNKNOWN_BRIEFING * agent.briefed
    run.delegation, run.added = as_type(agent, Delegation), as_type(agent, Added)
    files = {}
    query = "SELECT body, marks FROM files WHERE agent = ? ORDER BY rowid"
    for body, marks in old.execute(query, (key,)).fetchall():
        stored = json.decode(body, type=File1)
        compose(project, [stored], [])
        file = as_type(stored, KnownFile)
        file.marks = msgpack.decode(marks, type=list[bytes])
        files[file.path] = file
    rows = old.execute("SELECT body FROM passages WHERE agent = ? ORDER BY key", (key,))
    passages = [json.decode(body, type=Passage1) for (body,) in rows]
    compose(project, [], passages)
    hidden.update(_hidden_lines(passages))
    return project, Knowledge(run, files, findings(passages, run.id, files))
