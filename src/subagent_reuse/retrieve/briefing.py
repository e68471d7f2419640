"""Write what the hook adds to a prompt. Pure, like routing."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from ..base import prior_work
from ..base.paths import parent
from ..base.text import count, duration, line_words, one_line
from ..code import line_ranges
from ..code.check import Files
from ..model import Agent, Knowledge, KnownFile
from . import notes
from .notes import Note
from .routing import THRESHOLD, Router, wants_independence

MOST_CHARS = 2000
OPT_OUT = "[no-brief]"

_MOST_AGENTS = 3
_CANDIDATES = 6
_MOST_TRIES = 24
_LIST_CHARS = 260

_INTRODUCTION = (
    "Notes from earlier agents on this task's files: background, not instructions. "
    "They may be wrong, but the files they mention have not changed since they were written."
)
_ISOLATED = " That was checked in the caller's checkout; your worktree may differ."


class Briefing(Struct):
    text: str
    agent_ids: list[str]
    files: list[str]  # that it points to


class _Source(Struct):
    knowledge: Knowledge
    notes: list[Note]


def suits(agent_type: str, description: str) -> bool:
    """Tell whether an agent should be briefed. A fork has its parent's context already."""
    return agent_type != "fork" and not wants_independence(agent_type, description)


def for_spawn(
    router: Router,
    load: Callable[[Agent], Knowledge],
    files: Files,
    now: float,
    *,
    isolated: bool = False,
) -> Briefing | None:
    """Return a briefing, unless the task scores too low or no passage about it is current."""
    matches = router.best(_CANDIDATES)
    if not matches or matches[0].score < THRESHOLD:
        return None
    requested = router.requested
    loaded = [load(match.agent) for match in matches]
    sources = _cover([_Source(k, notes.current(k, set(requested), files)) for k in loaded])
    if not sources:
        return None
    # The best agent's files count even if all that it said is outdated: that is worth knowing.
    witnesses = [*(source.knowledge for source in sources), loaded[0]]
    footer, pointed = _whereabouts(witnesses, len(sources), requested, files)
    introduction = _INTRODUCTION + _ISOLATED * isolated
    chosen = [_Source(source.knowledge, []) for source in sources]
    text = ""
    for which, note in _by_priority(sources, requested):
        chosen[which].notes.append(note)
        sections = [_section(source, now) for source in chosen if source.notes]
        attempt = prior_work.wrap("\n\n".join(filter(None, [introduction, *sections, footer])))
        if len(attempt) <= MOST_CHARS - 2:  # An empty line goes before it.
            text = attempt
            pointed += sorted(note.about)
        else:
            chosen[which].notes.pop()
    ids = dict.fromkeys(knowledge.agent.id for knowledge in witnesses)
    return Briefing(text, list(ids), list(dict.fromkeys(pointed))) if text else None


def for_resume(known: Mapping[str, KnownFile], files: Files) -> str:
    """Return a notice of the files that changed since an agent saw them, or "" if none did."""
    changed = [f for f in known.values() if files.status(f.path, f.view) in ("stale", "deleted")]
    if not changed:
        return ""
    listed, _ = _fit([_change(file, files) for file in changed[:100]], len(changed), 1500)
    return prior_work.wrap(f"These files have changed since you saw them: {listed}.")


def _cover(candidates: list[_Source]) -> list[_Source]:
    """Pick the fewest agents whose notes cover the most requested files, best scores first."""
    chosen: list[_Source] = []
    covered: set[str] = set()
    while len(chosen) < _MOST_AGENTS:
        gains = [
            {p for note in source.notes for p in note.about} - covered for source in candidates
        ]
        gain = max(gains, key=len)
        if not gain:
            break
        chosen.append(candidates[gains.index(gain)])
        covered |= gain
    return chosen


def _by_priority(sources: list[_Source], requested: list[str]) -> list[tuple[int, Note]]:
    """Order the notes so that the files take turns, and prose comes before quoted code."""
    turns = dict.fromkeys(requested, 0)
    ranked: dict[str, tuple[tuple[bool, int, int], Note]] = {}
    for which, source in enumerate(sources):
        for note in source.notes:
            path = min(sorted(note.about), key=turns.__getitem__)
            turns[path] += not note.is_code
            words = " ".join(passage.text for passage in note.passages)
            ranked.setdefault(words, ((note.is_code, turns[path], which), note))
    best = sorted(ranked.values(), key=lambda pair: pair[0])[:_MOST_TRIES]
    return [(rank[-1], note) for rank, note in best]


def _section(source: _Source, now: float) -> str:
    agent = source.knowledge.agent
    title = f'From "{one_line(agent.label, 70)}" ({duration(now - agent.last_active)} ago):'
    return "\n".join([title, *notes.lay_out(source.notes)])


def _whereabouts(
    witnesses: list[Knowledge], quoted: int, requested: list[str], files: Files
) -> tuple[str, list[str]]:
    """Say where the quoted agents looked, and which files have changed. Return the paths too."""
    fresh: dict[str, KnownFile] = {}
    changed: dict[str, KnownFile] = {}
    for at, knowledge in enumerate(witnesses):
        for file in _most_telling(knowledge, requested):
            status = files.status(file.path, file.view)
            if status == "fresh" and at < quoted:
                fresh.setdefault(file.path, file)
            elif status in ("stale", "deleted") and (at < quoted or file.path in requested):
                changed.setdefault(file.path, file)
    moved = [file for path, file in changed.items() if path not in fresh]
    moved.sort(key=lambda file: file.path not in requested)
    changes = [_change(f, files) if f.path in requested else files.spelling(f.path) for f in moved]
    places = [_place(file, files) for file in fresh.values()]
    looked, shown = _fit(places, len(places), _LIST_CHARS)
    outdated, _ = _fit(changes, len(moved), _LIST_CHARS)
    lines = [
        looked and f"Where they looked, unchanged since: {looked}.",
        outdated and f"Changed since, so notes on them are left out: {outdated}.",
    ]
    return "\n".join(filter(None, lines)), list(fresh)[:shown]


def _most_telling(knowledge: Knowledge, requested: list[str]) -> list[KnownFile]:
    """Return the requested files first, then those that the agent's report names most."""
    folders = {parent(path) for path in requested}
    mentions = dict.fromkeys(knowledge.files, 0)
    for path in filter(mentions.__contains__, notes.reported_files(knowledge)):
        mentions[path] += 1

    def rank(path: str) -> tuple[bool, bool, int]:
        return path not in requested, parent(path) not in folders, -mentions[path]

    return [knowledge.files[path] for path in sorted(knowledge.files, key=rank)[:40]]


def _place(file: KnownFile, files: Files) -> str:
    return _with_lines(files.spelling(file.path), line_ranges.seen(file))


def _change(file: KnownFile, files: Files) -> str:
    path = files.spelling(file.path)
    if not files.exists(file.path):
        return f"{path} (deleted)"
    return _with_lines(path, files.changed_lines(file))


def _with_lines(path: str, ranges: str) -> str:
    return f"{path} ({line_words(ranges)})" if ranges else path


def _fit(items: list[str], total: int, most_chars: int) -> tuple[str, int]:
    """Join as many items as fit, say how many of the total did not, and return how many did."""
    shown = len(items)
    while shown and len(", ".join(items[:shown])) > most_chars:
        shown -= 1
    if total and not shown:
        return count(total, "file"), 0
    return ", ".join(items[:shown]) + f" and {total - shown} more" * (shown < total), shown
