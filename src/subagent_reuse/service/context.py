"""`get_context`: what one agent found, within a budget of tokens."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import json

from ..base import paths
from ..base.text import CHARS_PER_TOKEN, clip
from ..code import line_ranges
from ..code.check import not_fresh
from ..code.targets import Targets
from ..model.findings import ASKED_KINDS, Finding
from ..model.runs import KnownFile, Run, Status
from ..retrieve import render
from ..retrieve.ranking import Ranking
from ..retrieve.render import Piece
from .scope import Scope, timestamp
from .tools import Json

# The result's field for each kind of finding, in the order in which they get room.
_FIELDS = {
    "note": "notes",
    "summary": "summary",
    "report": "learnings",
    "compaction": "compact_summaries",
    "learning": "learnings",
}
_CAUTION = "Findings marked in [brackets] are not known to hold now: re-read their files."
_RESERVED_CHARS = 200  # for `caution` and `omitted`
_LEAST_CHARS = 80
_MOST_JUDGED = 3000


def get_context(
    scope: Scope, agent_id: str, files: Sequence[str] = (), max_tokens: int = 1500, query: str = ""
) -> Json:
    scope.follow(files)
    knowledge = scope.store.knowledge(scope.store.resolve(agent_id))
    agent, known = knowledge.run, knowledge.files
    wanted = scope.resolve(files)
    budget = max_tokens * CHARS_PER_TOKEN
    stale = not_fresh(known, scope.disk)
    order = sorted(known, key=lambda p: (not _concerns([p], wanted), not known[p].modified))
    entries = (_file(scope, known[path], stale.get(path, "fresh")) for path in order)
    stale_paths = (scope.disk.spelling(path) for path in order if path in stale)
    asked = [Piece(f.headings, f.text) for f in knowledge.findings if f.kind in ASKED_KINDS]
    result: Json = {
        "agent_id": agent.id,
        "agent_type": agent.type,
        "description": clip(agent.label, 100),
        "last_active": timestamp(agent.last_active),
        "done": agent.added.done,
        "task": clip(render.join(asked) or agent.label, budget // 10),
        "summary": "",
        "learnings": [],
        "compact_summaries": [],
        "notes": [],
        "files": _within(entries, budget // 4),
        "stale_files": _within(stale_paths, budget // 10),
    }
    omitted = {
        "files": len(known) - len(result["files"]),
        "stale_files": len(stale) - len(result["stale_files"]),
    }
    said = scope.library.visible((f for f in knowledge.findings if f.kind in _FIELDS), agent)
    room = budget - _size(result) - _RESERVED_CHARS
    chosen = _choose(scope, agent, said, _relevance(scope, agent, said, wanted, query), room)
    for field in dict.fromkeys(_FIELDS.values()):
        texts = _rendered([pair for pair in chosen if _FIELDS[pair[0].kind] == field])
        result[field] = "\n\n".join(texts) if field == "summary" else texts
    for finding in said:
        omitted[_FIELDS[finding.kind]] = omitted.get(_FIELDS[finding.kind], 0) + 1
    for finding, _ in chosen:
        omitted[_FIELDS[finding.kind]] -= 1
    if any(piece.mark for _, piece in chosen):
        result["caution"] = _CAUTION
    elif not known and not all(finding.anchors for finding, _ in chosen):
        result["caution"] = "This agent opened no file, so what it says could not be checked."
    if any(omitted.values()):
        result["omitted"] = {field: number for field, number in omitted.items() if number}
    return result


def _relevance(
    scope: Scope, agent: Run, said: list[Finding], wanted: Targets, query: str
) -> list[float]:
    """Rank each finding by its section's fit to the query, and by its own to the files."""
    by_id: dict[str, float] = {}
    if query.strip():
        keys = scope.store.findings.keys(scope.store.key(agent.id))
        for found in Ranking(scope.library, query).sections(among=keys):
            by_id |= {f.id: found.score for f in scope.library.section(found.key).findings}
    return [by_id.get(f.id, 0) + _concerns(f.paths, wanted) for f in said]


def _choose(
    scope: Scope, agent: Run, said: list[Finding], relevance: list[float], room: int
) -> list[tuple[Finding, Piece]]:
    """Return the findings that fit, the most relevant first. Stale ones get room last."""
    kinds = list(_FIELDS)
    is_tight = sum(len(finding.text) for finding in said) > room
    longest = max(room // 3, _LEAST_CHARS) if is_tight else room
    # Later words supersede earlier ones, but one text is read from its top.
    places = sorted(
        range(len(said)),
        key=lambda at: (-relevance[at], kinds.index(said[at].kind), -said[at].moment),
    )[:_MOST_JUDGED]
    standings = {at: scope.library.judge.standing(said[at], agent.id) for at in places}
    places.sort(key=lambda at: (not relevance[at], is_tight and standings[at].verdict == "stale"))
    chosen = {}
    views = (file.views[0].moment for file in scope.store.files(agent.id).values())
    first_look = min(views, default=math.inf)
    marked: set[tuple[int, str]] = set()
    headings: set[tuple[int, tuple[str, ...]]] = set()
    for at in places:
        moment, mark = said[at].moment, render.mark_of(standings[at], scope.disk)
        if not (said[at].anchors or said[at].moment >= first_look):
            mark = ""  # It had seen nothing that could be outdated.
        if (moment, mark) in marked and ":" in mark:  # Its files are named just above.
            mark = mark.partition(":")[0] + "] "
        marked.add((moment, mark))
        piece = render.today(standings[at], mark)
        own = {(moment, piece.headings[: n + 1]) for n in range(len(piece.headings))}
        room -= _size(mark) + 2 + sum(_size(trail[-1]) for _, trail in own - headings)
        headings |= own
        if room < min(len(piece.text), _LEAST_CHARS):
            break
        chosen[at] = piece._replace(text=clip(piece.text, min(longest, room)))
        room -= _size(chosen[at].text)
    return [(said[at], chosen[at]) for at in sorted(chosen, key=lambda at: (-relevance[at], at))]


def _rendered(chosen: list[tuple[Finding, Piece]]) -> list[str]:
    """Return one text for each thing that was said."""
    texts = groupby(chosen, key=lambda pair: pair[0].moment)
    return [render.join(piece for _, piece in text) for _, text in texts]


def _concerns(files: Iterable[str], wanted: Targets) -> bool:
    return any(
        path in wanted.files or any(above in wanted.folders for above in paths.ancestors(path))
        for path in files
    )


def _file(scope: Scope, file: KnownFile, status: Status) -> Json:
    optional = {
        "lines": line_ranges.seen(file),
        "changed_lines": status == "stale" and scope.disk.changed_lines(file),
        "declared": file.declared,
    }
    entry = {"path": scope.disk.spelling(file.path), "status": status, "modified": file.modified}
    entry |= {name: value for name, value in optional.items() if value}
    return entry if file.in_context else entry | {"in_context": False}


def _within(items: Iterable[object], room: int) -> list[object]:
    kept: list[object] = []
    for item in items:
        room -= _size(item) + 1
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def _size(value: object) -> int:
    return len(json.encode(value).decode())
