"""Work out which lines of a file an agent saw, and which of them have changed since."""

from collections.abc import Iterator

from ..model import KnownFile, Span
from . import hashing

Range = tuple[int, int]  # first and last line

_MOST_RANGES = 12
# Above this many line pairs, skip the diff and report all from the first change to the last.
_MOST_PAIRS = 4_000_000
_EMPTY_LINE = hashing.pack(hashing.checksums([""]))


def seen(file: KnownFile) -> str:
    """Return the line ranges that an agent saw, as in "1-40,80-90", or "" for the whole file."""
    if file.view.whole:
        return ""
    ranges = []
    for span, checksums in zip(file.view.spans, file.checksums, strict=False):
        # Do not count the empty line that the client shows after a final newline.
        count = span.count or len(checksums) // 4 - checksums.endswith(_EMPTY_LINE)
        ranges.append((span.start, span.start + max(count, 1) - 1))
    return as_text(ranges)


def changed(file: KnownFile, lines: list[str]) -> str:
    """Return the changed ranges, by current line numbers. A deletion marks the line after it."""
    last = max(len(lines) - (not lines[-1]), 1)
    ranges = [
        (min(first, last), min(end, last))
        for span, checksums in zip(file.view.spans, file.checksums, strict=False)
        for first, end in _changed_in(span, hashing.unpack(checksums), lines)
    ]
    return as_text(ranges)


def _changed_in(span: Span, old: list[int], lines: list[str]) -> Iterator[Range]:
    new = hashing.checksums(hashing.cut(lines, span))
    first = span.start + span.trimmed * hashing.leading_blanks(hashing.window(lines, span))
    if span.start == 1 and span.count is None:
        yield from ((first + at, first + max(end - 1, at)) for at, end in _differences(old, new))
    else:  # Compare by position, since lines may have moved in from parts that were not read.
        places = range(max(len(old), len(new)))
        yield from ((first + at,) * 2 for at in places if old[at : at + 1] != new[at : at + 1])


def _differences(old: list[int], new: list[int]) -> Iterator[Range]:
    """Yield the half-open index ranges in which `new` differs from `old`."""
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


def as_text(ranges: list[Range]) -> str:
    merged: list[Range] = []
    for first, last in sorted(ranges):
        if merged and (first <= merged[-1][1] + 1 or len(merged) == _MOST_RANGES):
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in merged)
