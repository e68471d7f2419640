"""Find quoted code in what the agent saw."""

from collections.abc import Iterable

from ..base import lazy
from .sheet import Extent, Sheet, Stretch

_NUMBER = lazy.pattern(r"^\s*+\d{1,6}[:|→\t ]")
_REMARK = lazy.pattern(r"\s++(?://|--|#) .*")
_TELLING_CHARS = 12
_MOST_LINES = 60
_MOST_CLOSING = 5  # lines
_MOST_GAP = 25  # lines that "..." can stand for


def find(code: str, sheets: Iterable[Sheet]) -> list[Extent]:
    """Return where a fenced block is from, or nothing if less than half of it was seen."""
    lines = [line.strip() for line in code.split("\n")[1:] if not line.lstrip().startswith("```")]
    lines = [line for line in lines if len(line) >= _TELLING_CHARS] or list(filter(None, lines))
    lines = lines[: _MOST_LINES // 2] + lines[_MOST_LINES // 2 :][-_MOST_LINES // 2 :]
    best: tuple[int, list[Extent]] = (0, [])
    for sheet in sheets:
        for stretch in sheet.stretches:
            places = [found for line in lines if (found := _places(stretch, line))]
            if len(places) > best[0]:
                best = (len(places), _extents(sheet, stretch, places))
    return best[1] if 2 * best[0] >= len(lines) else []


def _places(stretch: Stretch, line: str) -> list[int]:
    for spelling in (line, _NUMBER.sub("", line), _REMARK.sub("", line[:300])):
        if spelling.strip() in stretch.text and (found := stretch.page.places(spelling)):
            return found
    return []


def _extents(sheet: Sheet, stretch: Stretch, places: list[list[int]]) -> list[Extent]:
    """Of a line that occurs several times, take the one nearest to the rarest line."""
    middle = min(places, key=len)[0]
    lines = sorted({min(found[:50], key=lambda at: abs(at - middle)) for found in places})
    ranges = [[lines[0], lines[0]]]
    for at in lines[1:]:
        if at - ranges[-1][1] > _MOST_GAP:
            ranges.append([at, at])
        ranges[-1][1] = at
    extents = []
    for first, last in ranges:
        # Short lines are not looked for, and the one that closes a definition is short.
        ends = (sheet.opened_at(stretch, at).last for at in lines if first <= at <= last)
        last = max([last, *(end for end in ends if end < last + _MOST_CLOSING)])
        opened = sheet.opened_at(stretch, first)
        is_within = opened.last >= last and (
            opened.definition or opened.last - last < _MOST_CLOSING
        )
        extents.append(opened if is_within else Extent(sheet, stretch, first, last))
    return extents
