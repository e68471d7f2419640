"""Write what the hook adds to a prompt. Pure, like routing."""

import re
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from . import passages, prior_work
from .freshness import line_ranges
from .freshness.check import Files, Judge
from .model import Agent, Knowledge, KnownFile, Passage
from .routing import THRESHOLD, Router, wants_independence
from .text import clip, duration, line_words, one_line

MOST_CHARS = 2000
OPT_OUT = "[no-brief]"

_MOST_AGENTS = 3
_CANDIDATES = 6
_NOTE_CHARS = 450
_LIST_CHARS = 320
_REPORTED = ("summary", "report", "note")
_PATH_OR_MARKUP = re.compile(r"\S*[/.]\w\S*|\(?\d+ lines\)?|[\W_]+")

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
    notes: dict[int, set[str]]  # the place of each usable passage, and its requested files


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
    sources = _cover([_source(load(m.agent), set(requested), files) for m in matches])
    if not sources:
        return None
    # The best agent's view counts even if all that it said is outdated: that is worth knowing.
    best = next((s.knowledge for s in sources if s.knowledge.agent is matches[0].agent), None)
    witnesses = [*(source.knowledge for source in sources), best or load(matches[0].agent)]
    footer, pointed = _whereabouts(witnesses, len(sources), requested, files)
    chosen: list[set[int]] = [set() for _ in sources]
    introduction = _INTRODUCTION + _ISOLATED * isolated
    text = ""
    for which, place in _by_priority(sources, requested):
        chosen[which].add(place)
        sections = [_section(s, places, now) for s, places in zip(sources, chosen, strict=True)]
        attempt = prior_work.wrap("\n\n".join(filter(None, [introduction, *sections, footer])))
        if len(attempt) <= MOST_CHARS - 2:  # An empty line goes before it.
            text = attempt
        else:
            chosen[which].remove(place)
    for source, places in zip(sources, chosen, strict=True):
        named = (path for place in places for path in source.knowledge.passages[place].files)
        pointed += filter(source.knowledge.files.__contains__, named)
    ids = dict.fromkeys(knowledge.agent.id for knowledge in witnesses)
    return Briefing(text, list(ids), list(dict.fromkeys(pointed))) if text else None


def for_resume(known: Mapping[str, KnownFile], files: Files) -> str:
    """Return a notice of the files that changed since an agent saw them, or "" if none did."""
    changed = [f for f in known.values() if files.status(f.path, f.view) in ("stale", "deleted")]
    if not changed:
        return ""
    listed, _ = _fit([_change(file, files) for file in changed[:100]], len(changed), 1500)
    return prior_work.wrap(f"These files have changed since you saw them: {listed}.")


def _source(knowledge: Knowledge, requested: set[str], files: Files) -> _Source:
    judge = Judge(knowledge.files, files)
    notes = {
        place: about
        for place, passage in enumerate(knowledge.passages)
        if passage.kind in _REPORTED
        and (about := requested.intersection(passage.files))
        and _says_something(passage)
        and judge.standing(passage).verdict == "current"
    }
    return _Source(knowledge, notes)


def _says_something(passage: Passage) -> bool:
    """Tell a finding from a bare path in a list of files."""
    words = _PATH_OR_MARKUP.sub("", passage.text)
    return len(words) >= (8 if words.isascii() else 3) and not passages.is_narration(passage.text)


def _cover(candidates: list[_Source]) -> list[_Source]:
    """Pick the fewest agents whose notes cover the most requested files, best scores first."""
    chosen: list[_Source] = []
    covered: set[str] = set()
    while len(chosen) < _MOST_AGENTS:
        gains = [set().union(*source.notes.values()) - covered for source in candidates]
        gain = max(gains, key=len)
        if not gain:
            break
        chosen.append(candidates[gains.index(gain)])
        covered |= gain
    return chosen


def _by_priority(sources: list[_Source], requested: list[str]) -> Iterator[tuple[int, int]]:
    """Yield (source, place) so that the files take turns, and prose comes before quoted code."""
    queues: dict[str, list[tuple[bool, int, int]]] = {path: [] for path in requested}
    said = set()
    for which, source in enumerate(sources):
        for place, about in source.notes.items():
            text = source.knowledge.passages[place].text
            if text not in said:
                said.add(text)
                path = min(sorted(about), key=lambda path: len(queues[path]))
                queues[path].append((text.startswith(("```", "~~~")), which, place))
    turns = sorted(
        (is_code, turn, which, place)
        for queue in queues.values()
        for turn, (is_code, which, place) in enumerate(sorted(queue))
    )
    yield from ((which, place) for *_, which, place in turns[:60])


def _section(source: _Source, places: set[int], now: float) -> str:
    if not places:
        return ""
    agent = source.knowledge.agent
    lines = [f'From "{one_line(agent.label, 70)}" ({duration(now - agent.last_active)} ago):']
    topic = ""
    for place in sorted(places):
        passage = source.knowledge.passages[place]
        before, topic = topic, _topic(passage, source.notes[place])
        if topic and topic != before:
            lines.append(f"- {topic}:")
        indent = "  " if topic else ""
        text = clip(passages.without_bullet(passage.text), _NOTE_CHARS)
        text += "\n```" * (text.count("```") % 2)
        lines.append(f"{indent}- " + re.sub(r"\n+", f"\n{indent}  ", text))
    return "\n".join(lines)


def _topic(passage: Passage, about: set[str]) -> str:
    """Name the files that a passage is about, if only its headings did."""
    unnamed = [p for p in sorted(about) if p.rpartition("/")[2].lower() not in passage.text.lower()]
    return clip(", ".join(unnamed), 200) if len(unnamed) == len(about) else ""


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
    places = [_place(file, files) for file in fresh.values()]
    looked, shown = _fit(places, len(places), _LIST_CHARS)
    outdated, _ = _fit([_change(file, files) for file in moved[:8]], len(moved), _LIST_CHARS)
    lines = [
        looked and f"Where they looked, unchanged since: {looked}.",
        outdated and f"Changed since, so notes on them are left out: {outdated}.",
    ]
    return "\n".join(filter(None, lines)), list(fresh)[:shown]


def _most_telling(knowledge: Knowledge, requested: list[str]) -> list[KnownFile]:
    """Return the requested files first, then those that the agent's report names most."""
    named = [path for p in knowledge.passages if p.kind in _REPORTED for path in p.files]
    folders = {path.rpartition("/")[0] for path in requested}
    mentions = dict.fromkeys(knowledge.files, 0)
    for path in filter(mentions.__contains__, named):
        mentions[path] += 1

    def rank(path: str) -> tuple[bool, bool, int]:
        return path not in requested, path.rpartition("/")[0] not in folders, -mentions[path]

    return [knowledge.files[path] for path in sorted(knowledge.files, key=rank)[:40]]


def _place(file: KnownFile, files: Files) -> str:
    return _with_lines(files.spelling(file.path), line_ranges.seen(file))


def _change(file: KnownFile, files: Files) -> str:
    path = files.spelling(file.path)
    return (
        _with_lines(path, files.changed_lines(file))
        if files.exists(file.path)
        else f"{path} (deleted)"
    )


def _with_lines(path: str, ranges: str) -> str:
    return f"{path} ({line_words(ranges)})" if ranges else path


def _fit(items: list[str], total: int, most_chars: int) -> tuple[str, int]:
    """Join as many items as fit, say how many of the total did not, and return how many did."""
    shown = len(items)
    while shown and len(", ".join(items[:shown])) > most_chars:
        shown -= 1
    more = f" and {total - shown} more" if shown < total else ""
    return (", ".join(items[:shown]) + more if shown or not total else f"{total} files"), shown
