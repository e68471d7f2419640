"""Divide a long stretch of masked code into steps, by its indentation."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ..base import lazy
from ..base.text import clip
from . import captions, sql
from .masking import SCRIPT_TYPES

LONG = 80
_RUN = 40
_LEAST = 6
_LEAST_AT_TOP = 15
_MOST_LEVELS = 16
_LABEL_CHARS = 80
_STATE_CHARS = 600
_LINE_CHARS = 300
_BLANK = 1 << 30  # the depth of a line without code

_GOES_ON = lazy.pattern(
    r"[)\]}>.?:|&+,]|</|/>|\{$|(?i:end|else|elif|elsif|except|finally|rescue|loop|then)\b"
)
_NAME = r"[^\W\d][\w$]*+"
_PATH = lazy.pattern(rf"(?<![\w$]){_NAME}(?:(?:\??\.|::){_NAME})*+")
_STATE = lazy.pattern(rf"const \[?({_NAME})[^=]*+= (?:React\.)?use(?:State|Reducer|Ref)\b")
_DECLARED = lazy.pattern(
    rf"(?:(?:const|let|var|val)(?: mut)? ([^=]*+)|((?:{_NAME},? ){{1,4}}):?=(?!=))"
)
_CALLED = lazy.pattern(rf"(?<![\w$.])({_NAME}(?:(?:\.|::){_NAME})*+)!?\(")
_BRANCH = lazy.pattern(r"(if|for|foreach|while|switch|match|with|try|loop|case)\b(.*)", re.I)
_SQL_ACTION = lazy.pattern(
    r"(?i)\b(?:insert\s++into|(?<!for )(?<!do )update|delete\s++from|from|perform)\s++[a-z_][\w.]*+"
)
_IN_MARKUP = lazy.pattern(
    rf"<([A-Z][\w.]*+|form|table|nav|aside|header|footer|dialog)\b|\bon[A-Z]\w*+=\{{"
    rf"(?:\(\w*+\) => )?({_NAME})|\{{!?({_NAME})[\w.?]*+(?:\(\(| &&| \?|(?<=\.map)\()"
)
_SETTER = lazy.pattern(r"set[A-Z]")
_NOISE = frozenset(
    "await async new not and or in is of let mut const null true false None Some Ok Err self this "  # noqa: SIM905
    "then loop typeof undefined if for while switch return function Number String Boolean exists "
    "select from coalesce".split()
)


class Step(NamedTuple):
    first: int
    last: int
    label: str


class Steps:
    """`taken` holds the first and last lines of the definitions that have entries already."""

    def __init__(
        self, lines: list[str], code: list[str], file_type: str, taken: dict[int, int]
    ) -> None:
        self._lines, self._code, self._taken = lines, code, taken
        self._depths = [
            len(line) - len(text) if (text := line.lstrip()) and text != "{}" else _BLANK
            for line in code
        ]
        self._is_sql = file_type in sql.TYPES
        self._has_markup = file_type in SCRIPT_TYPES

    def of_function(self, opening: int, last: int) -> Iterator[Step]:
        parts = self._parts(opening, last)
        if parts:  # What comes before the longest part is the signature.
            body = parts.index(max(parts, key=len))
            for part in parts[body:]:
                yield from self._within(part, False, 0)

    def of_file(self) -> Iterator[Step]:
        """Yield the long statements that define nothing, such as routes and suites of tests."""
        for first, last in self._statements(range(len(self._code))):
            text = self._text(first)
            is_code = _CALLED.match(text) or _BRANCH.match(text)
            if is_code and last - first >= _LEAST_AT_TOP and first not in self._taken:
                yield from self._long(first, last, False, 0)

    def _within(self, part: range, is_markup: bool, level: int) -> Iterator[Step]:
        statements = list(self._statements(part))
        is_markup |= self._has_markup and any(self._text(at)[0] == "<" for at, _ in statements)
        states = [each for each in statements if _STATE.match(self._text(each[0]))]
        yield from self._states(states)
        apart = set(states)
        run: list[tuple[int, int]] = []
        for first, last in statements:
            is_apart = (first, last) in apart or self._taken.get(first, -1) >= last
            is_long = last - first >= _RUN
            if run and (is_apart or is_long or self._ends_before(run, first, last)):
                yield from self._run(run, is_markup)
                run = []
            if is_long and not is_apart:
                is_all = len(statements) == 1 or last - first >= len(part) - _LEAST
                yield from self._long(first, last, is_markup, level, is_all)
            elif not is_apart:
                run.append((first, last))
        yield from self._run(run, is_markup)

    def _ends_before(self, run: list[tuple[int, int]], first: int, last: int) -> bool:
        if last - run[0][0] >= _RUN:
            return True
        is_slight = last - run[0][0] < 2 * _LEAST and self._comment(run[0][0])
        return not is_slight and bool(self._comment(first))

    def _long(
        self, first: int, last: int, is_markup: bool, level: int, is_all: bool = False
    ) -> Iterator[Step]:
        is_divided = last - first >= LONG and level < _MOST_LEVELS
        parts = self._parts(first, last) if is_divided else []
        inner = [step for part in parts for step in self._within(part, is_markup, level + 1)]
        # A lone wrapper would only repeat the lines of what is around it.
        is_wrapper = is_all and is_markup and self._text(first)[0] == "<"
        if not (inner and is_wrapper and not self._comment(first)):
            yield Step(first, last, self._label([(first, last)], is_markup, bool(inner)))
        yield from inner

    def _run(self, run: list[tuple[int, int]], is_markup: bool) -> Iterator[Step]:
        if not run or run[-1][1] - run[0][0] < (1 if self._comment(run[0][0]) else _LEAST):
            return
        if label := self._label(run, is_markup, False):
            yield Step(run[0][0], run[-1][1], label)

    def _states(self, states: list[tuple[int, int]]) -> Iterator[Step]:
        groups: list[list[tuple[int, int]]] = []
        for state in states:
            if not groups or state[0] - groups[-1][-1][1] > _RUN:
                groups.append([])
            groups[-1].append(state)
        for group in groups:
            names = (found[1] for at, _ in group if (found := _STATE.match(self._text(at))))
            yield Step(group[0][0], group[-1][1], clip(f"state: {', '.join(names)}", _STATE_CHARS))

    def _label(self, run: list[tuple[int, int]], is_markup: bool, is_divided: bool) -> str:
        first, last = run[0][0], run[-1][1]
        comment = self._comment(first)
        if comment:
            return comment
        rows = range(first, first + 1 if is_divided else min(last + 1, first + LONG))
        body = " ".join(map(self._text, rows))
        if is_markup:
            names = [self._markup_head(first)] if len(run) == 1 else []
            found = ["".join(groups) for groups in _IN_MARKUP.findall(body)]
            names += [name for name in found if not names or name not in names[0]]
        elif self._is_sql:
            names = [" ".join(action.split()) for action in _SQL_ACTION.findall(body)]
            names.sort(key=lambda action: action.lower().startswith("from"))
            heads = [self._head(at) for at, _ in run]
            names = heads + names if len(run) == 1 else names + heads
        else:
            names = [self._head(at) for at, _ in run]
            names += [name for name in _CALLED.findall(body) if name not in _NOISE]
        return _listed(names)

    def _head(self, at: int) -> str:
        text = self._text(at)
        if branch := _BRANCH.match(text):
            return " ".join([branch[1], *_names(branch[2])[:2]])
        if declared := _DECLARED.match(text):
            target = declared[1] or declared[2] or ""
            names = _names(target if target[:1] in "{[(" else target.partition(":")[0])
            return ", ".join(names if declared[1] else names[-1:])
        if text.startswith("return"):
            return "return"
        called = _CALLED.search(text)
        return called[1] if called and called[1] not in _NOISE else ""

    def _markup_head(self, at: int) -> str:
        text = self._text(at)
        if text[0] == "<":
            tag = _PATH.match(text, 1)
            return f"<{tag[0] if tag else ''}>"
        if text[0] == "{":
            return "{" + " ".join(_names(text.partition("<")[0])[:3]) + "}"
        return "return" if text.startswith("return (") else ""

    def _statements(self, part: range) -> Iterator[tuple[int, int]]:
        depths = self._depths
        first = next((at for at in part if depths[at] < _BLANK), None)
        if first is None:
            return
        depth = depths[first]
        for at in [at for at in range(first + 1, part.stop) if depths[at] <= depth]:
            if not _GOES_ON.match(self._text(at)) and self._is_complete(last := self._above(at)):
                yield first, last
                first = at
        yield first, self._above(part.stop)

    def _above(self, at: int) -> int:
        return next(above for above in range(at - 1, -1, -1) if self._depths[above] < _BLANK)

    def _is_complete(self, at: int) -> bool:
        return not self._is_sql or self._code[at].rstrip().endswith(";")

    def _parts(self, first: int, last: int) -> list[range]:
        """Return the stretches that are indented below a line: an `if` with an `else` has two."""
        depths = self._depths
        edges = [at for at in range(first, last + 1) if depths[at] <= depths[first]]
        return [range(a + 1, b) for a, b in pairwise([*edges, last + 1]) if b > a + 1]

    def _text(self, at: int) -> str:
        return self._code[at][:_LINE_CHARS].strip() or " "

    def _comment(self, at: int) -> str:
        return captions.comment_above(self._lines, self._code, at)


def _names(text: str) -> list[str]:
    return [name for name in dict.fromkeys(_PATH.findall(text)) if name not in _NOISE]


def _listed(names: Iterable[str]) -> str:
    telling = (name for name in dict.fromkeys(names) if len(name) > 1)
    # Nearly every part of a component sets some state, so that tells least.
    ranked = sorted(telling, key=lambda name: bool(_SETTER.match(name)))
    return clip(", ".join(ranked), _LABEL_CHARS)
