"""Which lines an agent saw, and which of today's it should read again."""

from collections.abc import Iterator

from ..model import KnownFile, Span
from . import hashing

Range = tuple[int, int]  # first and last line

_MOST_RANGES = 12
# Past this many pairs of lines to compare, everything between the first and last change counts.
_MOST_PAIRS = 4_000_000
_EMPTY_LINE = hashing.pack(hashing.checksums([""]))


def seen(file: KnownFile) -> str:
    """Return the lines of a partial view, as in "1-40,80-90". A whole one gives ""."""
    if file.view.whole:
        return ""
    ranges = []
    for span, checksums in zip(file.view.spans, file.checksums, strict=False):
        # The empty line that the client shows after a final newline is no line of the file.
        count = span.count or len(checksums) // 4 - checksums.endswith(_EMPTY_LINE)
        ranges.append((span.start, span.start + max(count, 1) - 1))
    return written(ranges)


def changed(file: KnownFile, lines: list[str]) -> str:
    """Return the lines to re-read, by today's numbers. For a removal, that is the line after it."""
    last = max(len(lines) - (not lines[-1]), 1)
    ranges = [
        (min(first, last), min(end, last))
        for span, checksums in zip(file.view.spans, file.checksums, strict=False)
        for first, end in _changed_in(span, hashing.unpack(checksums), lines)
    ]
    return written(ranges)


def _changed_in(span: Span, old: list[int], lines: list[str]) -> Iterator[Range]:
    new = hashing.checksums(hashing.cut(lines, span))
    first = span.start + span.trimmed * hashing.leading_blanks(hashing.window(lines, span))
    if span.start == 1 and span.count is None:
        yield from ((first + at, first + max(end - 1, at)) for at, end in _differences(old, new))
    else:  # Lines may have moved in from parts that were never seen.
        places = range(max(len(old), len(new)))
        yield from ((first + at,) * 2 for at in places if old[at : at + 1] != new[at : at + 1])


def _differences(old: list[int], new: list[int]) -> Iterator[Range]:
    """Yield the half-open stretches of `new` that are not in `old`."""
    from difflib import SequenceMatcher  # Slow to import, and the hook seldom needs it.

    head = tail = 0
    shortest = min(len(old), len(new))
    while head < shortest and old[head] == new[head]:
        head += 1
    while tail < shortest - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MOST_PAIRS:
        yield head, head + len(new)
        return
    for tag, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield head + start, head + end


def written(ranges: list[Range]) -> str:
    merged: list[Range] = []
    for first, last in sorted(ranges):
        if merged and (first <= merged[-1][1] + 1 or len(merged) == _MOST_RANGES):
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in merged)
