"""Fit a file's outline into a budget, keeping most of what the task is about."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from ..base.text import one_line
from ..base.words import terms

if TYPE_CHECKING:
    from ..code.outline import Entry

_BRIEF_CHARS = 40
_SHORT_LINES = 3
_COMMON = 0.25  # of a file's entries: a word that more have points to none of them


class Outline(Struct):
    path: str
    lines: int
    entries: "list[Entry]"


def fitted(outline: Outline, wanted: Collection[str], most_chars: int, *, terse: bool) -> str:
    """Return the fullest form that fits, or "" if none does. A `terse` one is mostly names."""
    return next((form for form in _forms(outline, wanted, terse) if len(form) <= most_chars), "")


def _forms(outline: Outline, wanted: Collection[str], terse: bool) -> Iterator[str]:
    title, entries = f"{outline.path} ({outline.lines} lines)", outline.entries
    if len(entries) < 200 and not terse:
        yield "\n".join([title, *(_row(entry, entry.text) for entry in entries)])
    scores = _scores(entries, wanted)
    best = max(scores) or 1
    for least in [best] if terse else [1e-9, best / 2]:
        chosen = _with_parents(entries, [score >= least for score in scores])
        for depth in (1, 0):
            yield "\n".join([title, *_rows(entries, chosen, depth)])
    if any(chosen):
        rows = _rows(entries, chosen, -1)
        yield "\n".join([f"{title}, only the parts that fit the task", *rows])
    yield _coarse(title, entries)


def _scores(entries: "list[Entry]", wanted: Collection[str]) -> list[float]:
    found = [[term for term in terms(entry.text) if term in wanted] for entry in entries]
    counts: dict[str, int] = {}
    for term in (term for own in found for term in own):
        counts[term] = counts.get(term, 0) + 1
    most = max(_COMMON * len(entries), 3)
    return [sum(counts[term] ** -0.5 for term in own if counts[term] <= most) for own in found]


def _with_parents(entries: "list[Entry]", chosen: list[bool]) -> list[bool]:
    needed = 0  # Going up, an entry less deep than this holds a chosen one.
    for at in reversed(range(len(entries))):
        if chosen[at] or entries[at].depth < needed:
            chosen[at], needed = True, entries[at].depth
    return chosen


def _rows(entries: "list[Entry]", chosen: list[bool], depth: int) -> list[str]:
    """Give the chosen entries in full. Run the others together by name, down to a depth."""
    rows: list[str] = []
    run_depth = -1
    for entry, is_chosen in zip(entries, chosen, strict=True):
        if is_chosen:
            rows.append(_row(entry, entry.text))
            run_depth = -1
        elif entry.depth <= depth and (entry.name or entry.last - entry.first > _SHORT_LINES):
            row = _row(entry, entry.name or one_line(entry.text, _BRIEF_CHARS))
            if run_depth == entry.depth:
                rows[-1] += f"; {row.lstrip()}"
            else:
                rows.append(row)
            run_depth = entry.depth
    return rows


def _coarse(title: str, entries: "list[Entry]") -> str:
    """Name only some of very many definitions: enough to tell where to look."""
    step = len(entries) // 30 + 1
    rows = "; ".join(f"{entry.first} {entry.name}" for entry in entries[::step] if entry.name)
    some = f", with only some of its {len(entries)} definitions" * (step > 1)
    return f"{title}{some}\n{rows}"


def _row(entry: "Entry", text: str) -> str:
    lines = f"{entry.first}-{entry.last}" if entry.last > entry.first else str(entry.first)
    return f"{' ' * entry.depth}{lines} {text}"
