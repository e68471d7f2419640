"""Split SQL into statements. No one grammar reads its dialects, or the bodies of functions."""

from collections.abc import Iterator
from typing import NamedTuple

from ..base import lazy
from . import blocks
from .blocks import Definition

TYPES = ("sql", "psql", "pgsql", "ddl")

_TOKEN = lazy.pattern(
    r"--[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)|'(?<=\b[eE]')(?:[^'\\]++|\\.|'')*+'|'[^']*+'|\$\w{0,60}+\$"
)
_OPENS_BODY = lazy.pattern(r"(?i)\b(?:as|do|plpgsql)\s*+$")
_SIGN = lazy.pattern(
    r"(?im);|\$\$(?:[^$]++|\$(?!\$))*+(?:\$\$)?|\b(?:begin|case|end(?:\s++(?:if|loop|while|repeat|case))?)\b"
    r"|^(?:create\b|delimiter\b.*|(?:go|/)[ \t]*+$)"
)
_NESTING = {"begin": 1, "case": 1, "end": -1, "end case": -1}
_WORD = lazy.pattern(r"\S")
_PUNCTUATION = lazy.pattern(r"[(),]")
_NAME = r"(?:\"([^\"\n]++)\"|[`\[]?([^\W\d]\w*+))"
_COLUMN = lazy.pattern(
    r"(?i)\s*+(?!(?:constraint|primary|foreign|unique|check|exclude|like|index\s++\w++\s*+\(|"
    rf"key\s++[\w`]*+\s*+\()(?![\w]))(?:{_NAME})"
)
_ADDED = lazy.pattern(
    r"(?i)\badd\s++(?!(?:constraint|primary|foreign|unique|check|index|key)\b)(?:column\s++)?+"
    rf"(?:if\s++not\s++exists\s++)?+{_NAME}"
)
_HAS_COLUMNS = lazy.pattern(r"(?i)[\"`\]]?\s*+(?:as\s*+)?\((?!\s*+select\b)")
_ALTERS = lazy.pattern(r"(?i)alter\s++table\b")


class Statement(NamedTuple):
    first: int
    last: int
    text: str  # without comments, and with empty strings


def definitions(lines: list[str]) -> Iterator[Definition]:
    for statement in statements(masked("\n".join(lines))):
        first, last, text = statement
        if created := blocks.SQL_OPENER.match(text):
            kind, name = blocks.created_by(created)
            yield Definition(name, kind, first, first, last)
        for name, top, bottom in columns(statement):
            yield Definition(name, "field", top, top, bottom, int(bool(created)))


def statements(text: str) -> Iterator[Statement]:
    """Split text that `masked` has returned."""
    line = counted = start = 0
    for end in _ends(text):
        if word := _WORD.search(text, start, end):
            line += text.count("\n", counted, word.start())
            counted, own = word.start(), text[word.start() : end]
            # One that the end of the text cuts off has the blank lines there too.
            own = own if end == len(text) else own.rstrip()
            yield Statement(line, line + own.count("\n"), own)
        start = end


def columns(statement: Statement) -> Iterator[tuple[str, int, int]]:
    """Yield the columns that a statement creates or adds, with their first and last lines."""
    line, counted, text = statement.first, 0, statement.text
    created = blocks.SQL_OPENER.match(text)
    if created and created["what"].lower() in ("table", "type"):
        opening = _HAS_COLUMNS.match(text, created.end())
        parts = _listed(text, opening.end()) if opening else ()
        found = [(_COLUMN.match(text, start, end), end) for start, end in parts]
    else:
        parts = _listed(text, 0) if _ALTERS.match(text) else ()
        found = [(_ADDED.search(text, start, end), end) for start, end in parts]
    for column, end in found:
        if column:
            start = column.start(column.lastindex or 0)
            line, counted = line + text.count("\n", counted, start), start
            yield column[1] or column[2], line, line + text[start:end].rstrip().count("\n")


def _listed(text: str, start: int) -> Iterator[tuple[int, int]]:
    depth = 0
    for sign in _PUNCTUATION.finditer(text, start):
        if not depth and sign[0] != "(":
            yield start, sign.start()
            if sign[0] == ")":
                return
            start = sign.end()
        depth += (sign[0] == "(") - (sign[0] == ")")
    yield start, len(text)


def masked(text: str) -> str:
    """Drop comments and the insides of strings, but no line. Only a body stays between `$$`."""
    parts: list[str] = []
    at, body_end = 0, -1
    while token := _TOKEN.search(text, at, body_end if at <= body_end else len(text)) or (
        _TOKEN.match(text, body_end) if at <= body_end else None
    ):
        start, end = token.span()
        parts.append(text[at:start])
        if token[0][0] != "$":
            parts.append("''" * (token[0][0] == "'") + ("\n" * token[0].count("\n") or " "))
        elif start == body_end:
            parts.append("$$")
        elif at > body_end and _OPENS_BODY.search("".join(parts[-4:]).rstrip()[-10:]):
            parts.append("$$")
            body_end = text.find(token[0], end) % (len(text) + 1)
        elif not text[end : end + 20].lstrip().lower().startswith((";", "language")) and (
            text[end : end + 1] != "\n" or text[start - 1 : start] in " (,="
        ):
            limit = body_end if at <= body_end else len(text)
            close = text.find(token[0], end, limit)
            end = limit if close < 0 else close + len(token[0])
            parts.append("''" + "\n" * text.count("\n", start, end))
        elif parts[-1].rstrip()[-3:].lower() == "end":  # the delimiter of a MySQL script
            parts.append(";")
        at = end
    return "".join(parts) + text[at:]


def _ends(text: str) -> Iterator[int]:
    start, depth = 0, 0
    is_routine: bool | None = None
    for sign in _SIGN.finditer(text):
        if sign[0].startswith("$$"):
            continue
        word = sign[0].lower()
        if word.startswith(("begin", "case", "end")):
            if is_routine is None:
                created = blocks.SQL_OPENER.match(text, start)
                is_routine = bool(created and blocks.created_by(created)[0] == "function")
            if is_routine:
                depth += _NESTING.get(" ".join(word.split()), 0)
        elif word != ";" or depth <= 0:
            start, depth, is_routine = sign.end() if word == ";" else sign.start(), 0, None
            yield start
            if word not in (";", "create"):
                start = sign.end()
                yield start
    yield len(text)
