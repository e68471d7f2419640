"""Recover file text from the forms that tool results take."""

import re

from msgspec import Struct

from ...base import lazy
from ...code import hashing

_NUMBERED = lazy.pattern(
    r"(?:\s*<system-reminder>.*?</system-reminder>)*+\n* *+(\d{1,9})([→\t]|$)", re.S
)
_LINE_START = {sep: lazy.pattern(rf"\n *+[0-9]++{sep}") for sep in ("→", "\t")}
_EMPTY_FILE = lazy.pattern(
    r"<system-reminder>\s*Warning: the file exists but (?:the contents are empty"
    r"|is shorter than the provided offset \([01]\)\. The file has [01] lines)"
)
_CUT_NOTE = lazy.pattern(r"(?i)truncated|partial view")
_CUT_OUTPUT = lazy.pattern(
    r"\A\s*<persisted-output>|\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\."
)
_SHELL_NOTE = "Shell cwd was reset to "
_NO_OUTPUT = "(Bash completed with no output)"

# Some clients stop here without saying so.
_DEFAULT_LIMIT = 2000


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
    # A numbered line is never empty, so an empty one ends the listing.
    body, _, notes = text[first.start(1) :].partition("\n\n")
    rows = body.count("\n") + 1
    if separator == "→" and body.count("→") == rows:  # Narrow text is split much faster.
        lines = _split(body.replace("→", "\t"), "\t")
    else:
        lines = _split(body, separator)
    last = body[body.rfind("\n") + 1 :].lstrip(" ")
    if len(lines) != rows or not last.startswith(f"{number + len(lines) - 1}{separator}"):
        lines, rest = _consecutive(body, number, separator)
        notes += rest
    start = max(number, 1)  # offset 0 numbers the first line 0
    if "\r" in body or "\ufeff" in body:
        lines = hashing.normalised(lines, start)
    full = len(lines) >= limit if limit else len(lines) == _DEFAULT_LIMIT
    cut = _CUT_NOTE.search(text, 0, first.start(1)) or _CUT_NOTE.search(notes)
    return Shown(start, lines, to_end=not (full or cut))


def _split(body: str, separator: str) -> list[str]:
    lines = _LINE_START[separator].split(body)
    lines[0] = lines[0].partition(separator)[2]
    return lines


def _consecutive(body: str, first: int, separator: str) -> tuple[list[str], str]:
    rows = body.split("\n")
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
