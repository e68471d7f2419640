"""Read the output of grep and its kin."""

from collections.abc import Iterator
from typing import NamedTuple

from ..base import lazy, limits, prose

_MOST_ROWS = 2000
_PATH = r"(?P<path>(?:[A-Za-z]:)?[^:\s][^:\t]{0,500}+)"
_MATCH = lazy.pattern(rf"{_PATH}:(?:(?P<number>\d{{1,9}}):)?")
_CONTEXT = lazy.pattern(r"(?P<path>(?:[A-Za-z]:)?[^:\s]{1,500}?\.\w{1,8})-(?P<number>\d{1,9})-")
_NUMBERED = lazy.pattern(r" *+(?P<number>\d{1,9})[:-]")
_BARE_PATH = lazy.pattern(r"[^:\s]{1,500}+")
_COLUMN = lazy.pattern(r"\d{1,9}:")
_SET_CONSTANT = lazy.pattern(
    r"(?<![\w$])([A-Z][A-Z\d_]{2,}+)(?:(?:: ?[\w&]++)? =(?!=)|(?<=[A-Z\d]) ++\d++$)"
)
_CUT = ("[Omitted long", "[... omitted", "[Showing results")


class Hit(NamedTuple):
    path: str
    number: int  # 0 if it has none
    line: str


def constants(output: str) -> Iterator[str]:
    """Yield the constants that are given a value, in lines from who knows which files."""
    for row in _rows(output):
        if " =" in row or "#define" in row:
            yield from _SET_CONSTANT.findall(row, 0, 300)


def hits(output: str, target: str, *, has_columns: bool = False) -> Iterator[Hit]:
    """`target` is the file of the lines that name none, if it is known to be a file."""
    target = target if prose.has_file_type(target) else ""
    heading = last = ""
    for row in _rows(output):
        row = row.rstrip("\r")
        path = target or heading
        found = _NUMBERED.match(row) if path else None
        if found is None:
            if last and row.startswith(f"{last}-") and not _CONTEXT.match(row):
                yield Hit(last, 0, row[len(last) + 1 :])
                continue
            if row != "--":  # With --heading, a file's name stands above its lines.
                heading = row if _BARE_PATH.fullmatch(row) and prose.has_file_type(row) else ""
            found = _CONTEXT.match(row) or _MATCH.match(row)
            is_named = found and (found["number"] or prose.is_surely_file(found["path"]))
            if not (found and is_named and (not target or found["path"].endswith(target[-8:]))):
                if target and row.strip() and row != "--":
                    yield Hit(target, 0, row)
                continue
            path = last = found["path"]
        line = row[found.end() :]
        if has_columns and row[found.end() - 1] == ":" and (column := _COLUMN.match(line)):
            line = line[column.end() :]
        if not line.startswith(_CUT) and (found["number"] or not line.isdigit()):
            yield Hit(path, int(found["number"] or 0), line)


def _rows(output: str) -> list[str]:
    return output[: limits.COMMAND_CHARS].split("\n", _MOST_ROWS)[:_MOST_ROWS]
