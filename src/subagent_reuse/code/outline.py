"""A table of contents for a source file: names, signatures and comments, but no values."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from ..base import lazy, limits
from ..base.text import clip, printable
from . import blocks, captions, grammars, masking, sql, steps, symbols, syntax
from .blocks import Definition

# More than this cannot be parsed in the time that a hook has.
_PARSED_CHARS = 80_000
_PARSE_SECONDS = 0.1
_MEMBER_CHARS = 400
_TEST_CHARS = 200
_MEMBER_LINES = 10
_LEAST_TESTS = 3
_TEST_NAME = lazy.pattern(r"test(?![a-z])|Test[A-Z_]")
_TEST_MARK = lazy.pattern(r"\s*+(?:#\[(?:\w++::)?test\b|@Test\b|\[(?:Test|Fact|Theory)\b)")
_SQL_SUBJECT = lazy.pattern(
    r"(?i)(?:alter|drop|grant|revoke|comment|insert|update|delete|create|do|select|with)\b"
)
_SQL_NAME = lazy.pattern(
    r"(?i)\b(?:table|function|into|update|from|on|policy|index|trigger|view|type|extension)\s++"
    r"(?:(?:if|not|exists|only|table|function|column)\s++)*+(?:\w++\.)?\"?([^\W\d]\w*+)"
)


class Entry(Struct, frozen=True):
    """Lines are counted from 1, and include the last."""

    first: int
    last: int
    depth: int
    name: str  # empty for a step, or a run of tests
    text: str


def entries(lines: list[str], file_type: str, *, parse: bool = True) -> list[Entry]:
    """Outline a whole file. Without `parse` that is quicker, and goes by indentation alone."""
    size = sum(map(len, lines)) + len(lines)
    if not lines or not masking.is_source(file_type) or size > limits.PARSED_BYTES:
        return []
    outline = _Outline(lines, file_type)
    if file_type in sql.TYPES:
        return _nested(list(outline.of_statements()))
    found = _parsed(lines, outline.code, file_type) if parse and size <= _PARSED_CHARS else None
    if found is None:
        found = list(blocks.by_indentation(outline.code, steps.LONG))
    return _nested(list(outline.of_definitions(found)))


def _parsed(lines: list[str], code: list[str], file_type: str) -> list[Definition] | None:
    grammar = grammars.grammar_for(file_type)
    root = grammars.parse(grammar, lines, _PARSE_SECONDS) if grammar else None
    if grammar is None or root is None:
        return None
    parsed = syntax.walk(root, grammar, lines, False)
    return symbols.mended(parsed, code) if root.has_error else [found for found, _ in parsed]


class _Outline:
    def __init__(self, lines: list[str], file_type: str) -> None:
        self._lines, self._type = lines, file_type
        self.code = masking.masked(lines, file_type)

    def of_definitions(self, found: list[Definition]) -> Iterator[Entry]:
        shown = _shown(found)
        taken = {at: each.last for each, _ in shown for at in (each.first, each.opening)}
        divider = steps.Steps(self._lines, self.code, self._type, taken)
        yield from map(_step, divider.of_file())
        opening = -1
        for is_test, group in groupby(shown, lambda pair: self._is_test(pair[0])):
            run = list(group)
            if is_test and len(run) >= _LEAST_TESTS:
                names = clip(", ".join(each.name for each, _ in run), _TEST_CHARS)
                yield _entry(run[0][0].first, run[-1][0].last, "", f"{len(run)} tests: {names}")
                continue
            for each, members in run:
                # A line's signature and comment belong to the first definition on it.
                text = self._caption(each, members) if each.opening != opening else each.name
                first = each.opening if _counts_on(each, self._type) else each.first
                yield _entry(first, each.last, each.name, text)
                if each.kind == "function" and _is_long(each) and each.opening != opening:
                    yield from map(_step, divider.of_function(each.opening, each.last))
                opening = each.opening

    def of_statements(self) -> Iterator[Entry]:
        divider = steps.Steps(self._lines, self.code, self._type, {})
        for statement in sql.statements("\n".join(self.code)):
            first, last, text = statement
            if not _SQL_SUBJECT.match(text):
                continue
            start = text[:600]
            created, named = blocks.SQL_OPENER.match(start), _SQL_NAME.search(start)
            kind, name = blocks.created_by(created) if created else ("", named[1] if named else "")
            columns = [column for column, _, _ in sql.columns(statement)]
            head = captions.head(_sql_head(start, kind == "function", bool(columns)), self._type)
            comment = captions.comment_above(self._lines, self.code, first)
            yield _entry(first, last, name, _joined(head, columns, comment))
            if "$$" in text and last - first >= steps.LONG:
                yield from map(_step, divider.of_function(first, last))

    def _caption(self, found: Definition, members: list[str]) -> str:
        is_python = self._type in ("py", "pyi") and found.kind != "constant"
        comment = captions.docstring(self._lines, self.code, found) if is_python else ""
        if not comment and not _counts_on(found, self._type):
            comment = captions.comment_above(self._lines, self.code, found.first)
        comment = comment or captions.comment_above(self._lines, self.code, found.opening)
        return _joined(captions.signature(self.code, found, self._type), members, comment)

    def _is_test(self, found: Definition) -> bool:
        if found.kind != "function":
            return False
        marks = self.code[found.first : found.opening]
        return bool(_TEST_NAME.match(found.name)) or any(map(_TEST_MARK.match, marks))


def _shown(found: list[Definition]) -> list[tuple[Definition, list[str]]]:
    """Return the definitions that get an entry, each with the names that are joined into it."""
    shown: list[tuple[Definition, list[str]]] = []
    around: list[tuple[Definition, list[str]]] = []
    for each in found:
        del around[each.depth :]
        outer, members = around[-1] if around else (None, [])
        around.append((each, []))
        is_data = each.kind in ("constant", "field")
        if outer and is_data and each.last - each.opening < _MEMBER_LINES:
            members += [each.name] * (outer.kind == "type")
        elif all(holder.kind != "function" or _is_long(holder) for holder, _ in around[:-1]):
            shown.append(around[-1])
    return shown


def _sql_head(text: str, is_routine: bool, has_columns: bool) -> str:
    """Cut a statement where values could start: rows, defaults, conditions."""
    if is_routine:
        return text
    stop = r"\(|\$\$|\b(?:values|set|default|check|is|select(?<!^select)(?! on)|password"
    return re.split(stop + r"|add" * has_columns + r")\b", text, maxsplit=1, flags=re.I)[0]


def _counts_on(found: Definition, file_type: str) -> bool:
    """Tell whether a definition starts with its group, as a Go constant after `iota` does."""
    return file_type == "go" and found.kind == "constant"


def _is_long(found: Definition) -> bool:
    return found.last - found.opening >= steps.LONG


def _joined(head: str, members: list[str], comment: str) -> str:
    names = f" {{{clip(', '.join(members), _MEMBER_CHARS)}}}" if members else ""
    return head + names + (f" — {comment}" if comment else "")


def _entry(first: int, last: int, name: str, text: str) -> Entry:
    return Entry(first + 1, last + 1, 0, printable(name), printable(" ".join(text.split())))


def _step(step: steps.Step) -> Entry:
    return _entry(step.first, step.last, "", step.label)


def _nested(flat: list[Entry]) -> list[Entry]:
    nested: list[Entry] = []
    around: list[Entry] = []
    for entry in sorted(flat, key=lambda entry: (entry.first, -entry.last)):
        while around and (
            around[-1].last < entry.last
            or (around[-1].first, around[-1].last) == (entry.first, entry.last)
        ):
            around.pop()
        if entry.text:
            nested.append(Entry(entry.first, entry.last, len(around), entry.name, entry.text))
            if not entry.text.startswith("state: "):  # Other steps can lie between its lines.
                around.append(entry)
    return nested
