"""`get_context`: what one agent found, within a budget of tokens."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import json, structs

from ..base import paths
from ..base.text import CHARS_PER_TOKEN, clip, listing
from ..code import line_ranges
from ..code.check import Judge, Standing, not_fresh
from ..code.targets import Targets
from ..learn import passages
from ..model import DEFAULT_TYPE, KnownFile, Passage, Status
from .scope import Scope, timestamp
from .tools import Json

# The result's field for each kind of passage, in the order in which they get room.
_FIELDS = {
    "note": "notes",
    "summary": "summary",
    "report": "learnings",
    "compaction": "compact_summaries",
    "learning": "learnings",
}
_CAUTION = "Passages marked in [brackets] are not known to hold now: re-read their files."
_RESERVED_CHARS = 200  # for `caution` and `omitted`
_LEAST_CHARS = 80


def get_context(
    scope: Scope, agent_id: str, files: Sequence[str] = (), max_tokens: int = 1500
) -> Json:
    knowledge = scope.store.knowledge(scope.store.resolve(agent_id))
    agent, known = knowledge.agent, knowledge.files
    wanted = scope.resolve(files)
    budget = max_tokens * CHARS_PER_TOKEN
    stale = not_fresh(agent, known, scope.disk)
    order = sorted(known, key=lambda p: (not _concerns([p], wanted), not known[p].modified))
    entries = (_file(scope, known[path], stale.get(path, "fresh")) for path in order)
    stale_paths = (scope.disk.spelling(path) for path in order if path in stale)
    asked = [p for p in knowledge.passages if p.kind in ("task", "registration")]
    result: Json = {
        "agent_id": agent.id,
        "agent_type": agent.type or DEFAULT_TYPE,
        "description": clip(agent.label, 100),
        "last_active": timestamp(agent.last_active),
        "done": agent.done,
        "task": clip(passages.render(asked, [""] * len(asked)) or agent.label, budget // 10),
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
    said = [passage for passage in knowledge.passages if passage.kind in _FIELDS]
    room = budget - _size(result) - _RESERVED_CHARS
    chosen = _choose(scope, said, wanted, Judge(known, scope.disk), room)
    for field in dict.fromkeys(_FIELDS.values()):
        texts = _rendered([pair for pair in chosen if _FIELDS[pair[0].kind] == field])
        result[field] = "\n\n".join(texts) if field == "summary" else texts
    for passage in said:
        omitted[_FIELDS[passage.kind]] = omitted.get(_FIELDS[passage.kind], 0) + 1
    for passage, _ in chosen:
        omitted[_FIELDS[passage.kind]] -= 1
    if any(mark for _, mark in chosen):
        result["caution"] = _CAUTION
    if any(omitted.values()):
        result["omitted"] = {field: number for field, number in omitted.items() if number}
    return result


def _choose(
    scope: Scope, said: list[Passage], wanted: Targets, judge: Judge, room: int
) -> list[tuple[Passage, str]]:
    """Return the passages that fit, each with its mark. Those about the wanted files lead."""
    kinds = list(_FIELDS)
    relevant = [_concerns(passage.files, wanted) for passage in said]
    is_tight = sum(len(passage.text) for passage in said) > room
    longest = max(room // 3, _LEAST_CHARS) if is_tight else room
    # Later words supersede earlier ones, but one text is read from its top.
    places = sorted(
        range(len(said)),
        key=lambda at: (not relevant[at], kinds.index(said[at].kind), -said[at].moment),
    )
    chosen = {}
    marked: set[tuple[int, str]] = set()
    headings: set[tuple[int, tuple[str, ...]]] = set()
    for at in places:
        passage = said[at]
        mark = _mark(scope, judge.standing(passage))
        if (passage.moment, mark) in marked and ":" in mark:  # Its files are named just above.
            mark = mark.partition(":")[0] + "] "
        marked.add((passage.moment, mark))
        own = {(passage.moment, passage.headings[: n + 1]) for n in range(len(passage.headings))}
        room -= _size(mark) + 2 + sum(_size(trail[-1]) for _, trail in own - headings)
        headings |= own
        if room < min(len(passage.text), _LEAST_CHARS):
            break
        text = clip(passage.text, min(longest, room))
        chosen[at] = (structs.replace(passage, text=text), mark)
        room -= _size(text)
    return [chosen[at] for at in sorted(chosen, key=lambda at: (not relevant[at], at))]


def _mark(scope: Scope, standing: Standing) -> str:
    if standing.verdict == "current":
        return ""
    doubtful = ("stale", "deleted") if standing.verdict == "stale" else ("unverified",)
    names = scope.spelled(path for path, status in standing.files.items() if status in doubtful)
    return f"[{standing.verdict}: {listing(names, 2)}] " if names else "[may be outdated] "


def _rendered(chosen: list[tuple[Passage, str]]) -> list[str]:
    """Return one text for each thing that was said."""
    texts = (list(group) for _, group in groupby(chosen, key=lambda pair: pair[0].moment))
    return [passages.render([p for p, _ in text], [mark for _, mark in text]) for text in texts]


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
