"""Recover file text from the forms that tool results take."""

import re
from functools import cache
from itertools import accumulate

from msgspec import Struct

from ...project import hashing

_NUMBERED = re.compile(
    r"(?:\s*<system-reminder>.*?</system-reminder>)*+\n* *+(\d{1,9})([→\t]|$)", re.S
)
_EMPTY_FILE = re.compile(
    r"<system-reminder>\s*Warning: the file exists but (?:the contents are empty"
    r"|is shorter than the provided offset \([01]\)\. The file has [01] lines)"
)
_CUT_NOTE = re.compile(r"(?i)truncated|partial view")
_CUT_OUTPUT = re.compile(
    r"\A\s*<persisted-output>|\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\."
)
_SHELL_NOTE = "Shell cwd was reset to "
_NO_OUTPUT = "(Bash completed with no output)"

# Without a `limit`, some client versions stop a Read after this many lines, and do not say so.
_DEFAULT_LIMIT = 2000
_PADDING = 6  # of a line number, in older clients
_MOST_PREFIXES = 8000


class Shown(Struct):
    start: int
    lines: list[str]
    to_end: bool


def parse_read(text: str, limit: int) -> Shown | None:
    """Return the lines in a Read result, or None if it shows none."""
    if _EMPTY_FILE.match(text):
        return Shown(1, [""], to_end=True)
    first = _NUMBERED.match(text)
    if first is None or not first[2]:
        return None
    number, separator = int(first[1]), first[2]
    rows = text.split("\n")[text.count("\n", 0, first.start(1)) :]
    rows[0] = rows[0][rows[0].index(first[1] + separator) :]
    end = rows.index("") if "" in rows else len(rows)  # A numbered line is never empty.
    rows, notes = rows[:end], "\n".join(rows[end:])
    lines = _all_numbered(rows, number, separator)
    if lines is None:
        lines, rest = _consecutive(rows, number, separator)
        notes += rest
    start = max(number, 1)  # offset 0 numbers the first line 0
    if "\r" in text or "\ufeff" in text:
        lines = hashing.normalised(lines, start)
    full = len(lines) >= limit if limit else len(lines) == _DEFAULT_LIMIT
    cut = _CUT_NOTE.search(text, 0, first.start(1)) or _CUT_NOTE.search(notes)
    return Shown(start, lines, to_end=not (full or cut))


def _all_numbered(rows: list[str], first: int, separator: str) -> list[str] | None:
    """The fast path: strip the line numbers, or return None unless they are all consecutive.

    The caller has already removed the padding from the first row.
    """
    end = first + len(rows)
    if end > _MOST_PREFIXES:
        return None
    known, sizes = _prefixes(separator, rows[-1].startswith(" "), 1 << end.bit_length())
    prefixes = [known[first].lstrip(" "), *known[first + 1 : end]]
    lines = list(map(str.removeprefix, rows, prefixes))
    removed = sum(map(len, rows)) - sum(map(len, lines))
    return lines if removed == len(prefixes[0]) + sizes[end] - sizes[first + 1] else None


@cache
def _prefixes(separator: str, padded: bool, count: int) -> tuple[list[str], list[int]]:
    """Return the prefix for each line number, and the total length of the prefixes before each."""
    prefixes = [f"{number:{_PADDING * padded}}{separator}" for number in range(count)]
    return prefixes, [0, *accumulate(map(len, prefixes))]


def _consecutive(rows: list[str], first: int, separator: str) -> tuple[list[str], str]:
    lines = []
    for expected, row in enumerate(rows, first):
        number, _, line = row.partition(separator)
        if number.lstrip(" ") != str(expected):
            break
        lines.append(line)
    return lines, "\n".join(rows[len(lines) :])


def shell_output(text: str) -> str | None:
    """Return what a command printed, or None if the client cut it."""
    is_cut = ("truncated" in text or "<persisted-output>" in text[:100]) and _CUT_OUTPUT.search(
        text
    )
    if is_cut:
        return None
    text = without_notes(text)
    head, _, last = text.rpartition("\n")
    return "" if text == _NO_OUTPUT else head if last.startswith(_SHELL_NOTE) else text


def without_notes(text: str) -> str:
    if text.rstrip().endswith("</system-reminder>"):
        return text.partition("\n\n<system-reminder>")[0]
    return text
