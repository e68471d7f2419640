"""The words of an outline's entry: a signature without values, and a comment's first sentence."""

import re

from ..base import lazy, redact
from ..base.text import clip, one_line
from . import sql
from .blocks import Definition
from .masking import BLANK

SIGNATURE_CHARS = 110
_COMMENT_CHARS = 80
_MOST_LINES = 40
_MOST_CHARS = 600

_TOKEN = lazy.pattern(r"[\w$][\w$ .?*]*+|=>|->|::|\s++|.")
_SQL_TOKEN = lazy.pattern(r"\w++ ?|\s++|.")
_SIGNS = frozenset("()[]{}<>=,:")
_NUMBER = lazy.pattern(r"(?<![\w$])\d[\w.]*+")
_FUNCTION_VALUE = lazy.pattern(
    r"=\s*+(?:(?:(?!async\b|function\b|func\b)[\w.]++(?:<[^()]*>)?\(\s*+)*+)(?:async\s*+)?"
    r"(?=function\b|func\b|lambda\b|[(<]|\w++\s*+=>)"
)
_PADDING = lazy.pattern(r"(?<=[(\[]) |,? (?=[)\]])|[,;](?= \})| (?=,)")
_KEYWORDS = lazy.pattern(r"\s*+((?:#?[a-z]++(?:\(\w++\))? ){0,4})")
_SQL_BODY = ("as", "language", "begin", "using", "with", "for", "where", "execute")
_INITIALISER_TYPES = ("c", "h", "cpp", "cc", "cxx", "hpp", "hh", "cs")
_MARKS = lazy.pattern(r"^\s*+(?:\{?/\*++!?|//[/!]?|#++|--++|\*++(?!/))|\*++/\}?\s*+$|</?summary>")
_DOCSTRING = lazy.pattern(r"\s*+[rRuU]?(\"\"\"|''')")
_NO_PROSE = lazy.pattern(
    r"@|eslint|prettier|noqa|type:|pylint|biome-|!|.*(?:[;{]$|[\w\]] ?=(?!=) ?[\"'`\d\[{])"
)
_SENTENCE_END = lazy.pattern(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?= |$)")
_RULE = " \t-=*#/~_─━═"


def signature(code: list[str], found: Definition, file_type: str) -> str:
    """Return how a definition starts, given masked lines."""
    line = code[found.opening][:_MOST_CHARS]
    if found.name not in line and file_type not in sql.TYPES:
        return found.name
    if found.kind in ("constant", "field"):
        words = _KEYWORDS.match(line.partition(found.name)[0])
        return (words[1] if words else "") + found.name
    rows = code[found.opening : min(found.last + 1, found.opening + _MOST_LINES)]
    text = "\n".join(row[:_MOST_CHARS].strip() for row in rows)[:_MOST_CHARS]
    return head(text, file_type, is_function=found.kind == "function") or found.name


def head(text: str, file_type: str, *, is_function: bool = False) -> str:
    """Return masked code up to its body or value, on one line and without default arguments."""
    reader = _Head(text, file_type, is_function)
    words = _NUMBER.sub(BLANK, " ".join(reader.read().split()))
    return clip(_PADDING.sub("", words), SIGNATURE_CHARS)


class _Head:
    def __init__(self, text: str, file_type: str, is_function: bool) -> None:
        self._text, self._type = text, file_type
        self._is_sql = file_type in sql.TYPES
        self._wants_function = is_function
        self._has_parameters = self._is_assigned = False
        self._kept = ""

    def read(self) -> str:
        at, depth, default_at = 0, 0, 0
        next_token = (_SQL_TOKEN if self._is_sql else _TOKEN).match
        while len(self._kept) < SIGNATURE_CHARS + 20 and (found := next_token(self._text, at)):
            token, at = found[0], found.end()
            if depth and not self._is_sql and token not in _SIGNS:
                self._kept += "" if default_at else token
                continue
            if not depth and token == "=" and (value := self._function_at(found.start())):
                self._kept, at, self._is_assigned = self._kept + value[0], value.end(), True
                continue
            if not depth and self._ends(token):
                return self._kept + "=>" * (token == "=>" and self._is_assigned)
            is_angle = not default_at and not self._is_sql and self._text[at : at + 1] != "="
            depth += token in "([{" or (token == "<" and is_angle)
            depth -= token in ")]}" or (token == ">" and is_angle)
            if depth < 0:
                break
            if default_at and (depth < default_at or (depth == default_at and token == ",")):
                default_at = 0
            elif not default_at and depth and self._starts_default(token):
                default_at = depth
            self._has_parameters |= token == ")" and not depth
            self._kept += "" if default_at else token
        return self._kept

    def _function_at(self, at: int) -> re.Match[str] | None:
        if not self._wants_function or self._has_parameters:
            return None
        self._wants_function = False
        return _FUNCTION_VALUE.match(self._text, at)

    def _starts_default(self, token: str) -> bool:
        if self._is_sql:
            return token.lower().rstrip() in ("=", "default")
        return token == "=" or (token == ":" and self._type == "rb")

    def _ends(self, token: str) -> bool:
        if token in (";", "=", "=>"):
            return True
        if self._is_sql:
            return token.lower().rstrip() in _SQL_BODY and len(self._kept.split()) > 1
        if token == "{":  # After a colon it opens a type, not the body.
            return not self._kept.rstrip().endswith((":", "|", "&"))
        if token == ":":
            return self._type in ("py", "pyi") or (
                self._has_parameters and self._type in _INITIALISER_TYPES
            )
        is_macro = self._has_parameters and self._kept.startswith("#")
        return is_macro or "\n" in token


def comment_above(lines: list[str], code: list[str], at: int) -> str:
    if not at or lines[at - 1] == code[at - 1]:
        return ""
    top = at
    while top > max(at - _MOST_LINES, 0) and _is_comment(lines[top - 1], code[top - 1]):
        top -= 1
    if top == at or not _MARKS.match(lines[top][:_MOST_CHARS]):  # It is the inside of a string.
        return ""
    return _first_sentence([_MARKS.sub("", line[:_MOST_CHARS]) for line in lines[top:at]])


def docstring(lines: list[str], code: list[str], found: Definition) -> str:
    for at in range(found.opening, min(found.last, found.opening + _MOST_LINES)):
        if code[at].rstrip().endswith(":"):
            if not (quote := _DOCSTRING.match(lines[at + 1])):
                break
            text = "\n".join(line[:_MOST_CHARS] for line in lines[at + 1 : at + 6])
            return _first_sentence(text[quote.end() :].partition(quote[1])[0].split("\n"))
    return ""


def _is_comment(line: str, code: str) -> bool:
    return line != code and code.strip() in ("", "{}")


def _first_sentence(rows: list[str]) -> str:
    kept: list[str] = []
    for row in rows:
        row = row.strip(_RULE)
        if row and not _NO_PROSE.match(row):
            kept.append(row)
        elif kept:
            break
    text = " ".join(kept[:4])
    end = _SENTENCE_END.search(text)
    return one_line(redact.scrub(text[: end.start()] if end else text), _COMMENT_CHARS)
