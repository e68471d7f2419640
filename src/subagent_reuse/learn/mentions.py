"""Find in a passage what could point to code: paths, line numbers, names and quotes."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from ..base import lazy, markdown, prose
from ..base.prose import Spot
from .sheet import TO_THE_END

_MOST = 200  # of each in a passage

_DASH = (
    r"\s?(?:--?>?|[\u2010-\u2015\u2212\u2192]|\.{2,3}|\u2026)\s?~?L?|~"
    r"| (?:to|through|thru|until|sampai) (?:lines? |L)?"
)
_ONWARDS = r"\+| onwards?| to (?:the )?end"
_RANGE = rf"~?L?\d{{1,7}}(?!\d)(?:(?:{_DASH})\d{{1,7}}|{_ONWARDS})?"
_UNIT = r"(?![%\w]|\.\d| (?:lines|baris|times|items|chars))"
_RANGES = rf"(?P<ranges>{_RANGE}(?:(?:, ?|/|,? (?:and|&|dan) ):?{_RANGE}{_UNIT}){{0,20}})"
_POSITION = lazy.pattern(rf"(?:`?:|`? @ ?|#(?=L)|\((?=\d++[,)])){_RANGES}(?::\d++)?")
_CITE = lazy.pattern(
    r"(?=[lLbBzZ:(第])"  # for speed
    rf"(?:\b(?i:lines?|baris|ln|líneas?|zeilen?|lignes?)\b[:*]{{0,3}} ?|\b(?=L\d{{1,6}}\b)"
    rf"|(?<=[`(\s]):|(?<=[`*] )\((?=~?\d++[-\u2013]\d++\))|第 ?){_RANGES}"
)
_CELL = lazy.pattern(rf"\| ?{_RANGES} ?(?=\|)")
_ONE_RANGE = lazy.pattern(rf"(\d++)(?:(?:{_DASH})(\d++)|({_ONWARDS}))?")
_BOTH_ENDS = lazy.pattern(r"L?(\d{1,7}+) and L?(\d{1,7}+)")
_OF = lazy.pattern(r"\)? (?:of|in|di|dari) [`*]*+$")

_BACKTICKED = lazy.pattern(r"`([^`\n]{1,300}+)`")
_IDENTIFIER = lazy.pattern(r"(?<![\w$])[^\W\d][\w$]*+")
_STRING = lazy.pattern(r"\"[^\"]*+\"|'[^']*+'")
_DOTTED = lazy.pattern(r"\.[A-Za-z]")
_CAPITALS = lazy.pattern(r"[A-Z](?:(?<=[a-z].)|[A-Z\d]{2})")
_CITE_SIGN = lazy.pattern(r"\d(?:(?<=[:L(~第esnESN*@].)|(?<=[esnaESN:*第@] .))")
_PLAIN_NAME = lazy.pattern(r"(?<![A-Za-z0-9_$])[A-Za-z_][A-Za-z0-9_]*+")
_CALLABLE = lazy.pattern(r"\b[Tt]he ([a-z]{3,40}+) (?:function|method|helper)\b")
_CALLED = lazy.pattern(r" (?:calls|invokes) ([a-z]{3,40}+)\b(?![.(/]\w)")
_ACTING = lazy.pattern(r", (?:and|but|while|then) ([a-z]{3,40}+) [a-z]{2,20}+(?<=s)\b")
_COMPOUND = lazy.pattern(r"[a-z][A-Z]|[A-Za-z\d]_[A-Za-z\d]")
_SHAPE = lazy.pattern(r"[a-z][A-Z]|[A-Za-z\d]_[A-Za-z\d]|^[A-Z][A-Z\d]{2,}+$")


class Cite(NamedTuple):
    """`last` is None for "from here on". `numbers` is where they stand in the text."""

    first: int
    last: int | None
    numbers: tuple[tuple[int, int], ...]
    path: Spot | None
    is_attached: bool  # to that path, which otherwise merely precedes it


class Name(NamedTuple):
    start: int
    word: str
    is_code: bool  # in backticks, or called
    is_qualifier: bool = False  # as `a` in `a.b()`


class Mentions(Struct):
    paths: list[Spot] = []
    cites: list[Cite] = []
    names: list[Name] = []
    quotes: list[str] = []
    has_too_many: bool = False


def may_have_any(text: str) -> bool:
    """Tell quickly whether text could point to code. Much of what is said does not."""
    if any(sign in text for sign in "`/\\_(") or "file" in text:
        return True
    return bool(_DOTTED.search(text) or _CAPITALS.search(text))


def is_compound(name: str) -> bool:
    return bool(_COMPOUND.search(name))


def bare_words(text: str) -> list[Name]:
    """Return plain words that stand where a function's name would: "calls purge"."""
    found = list(_CALLED.finditer(text)) if " calls " in text or " invokes " in text else []
    if ", and " in text or ", but " in text or ", while " in text or ", then " in text:
        found += _ACTING.finditer(text)
    return [Name(match.start(1), match[1], False) for match in found[:_MOST]]


def find(text: str, *, has_line_column: bool = False) -> Mentions:
    if markdown.is_code(text):
        return _in_code(text)
    found = Mentions()
    found.paths = sorted([*prose.quoted(text), *prose.spots(text)])
    taken = [spot for spot in found.paths if "/" in spot.word or prose.has_file_type(spot.word)]
    if _CITE_SIGN.search(text) or (has_line_column and "|" in text):
        found.cites = list(_cites(text, taken, has_line_column))
    if " function" in text or " method" in text or " helper" in text:
        found.names += (Name(m.start(1), m[1], False) for m in _CALLABLE.finditer(text))
    _add_names(text, taken, found)
    for items in (found.paths, found.cites, found.names, found.quotes):
        found.has_too_many |= len(items) > _MOST
        del items[_MOST:]
    return found


def _in_code(text: str) -> Mentions:
    """Of quoted code, only a first comment may say where it is from."""
    first = text.partition("\n")[2].partition("\n")[0]
    if not first.lstrip().startswith(("#", "//", "--", "/*")):
        return Mentions()
    at = text.index("\n") + 1
    found = find(" " * at + first)
    return Mentions([s for s in found.paths if prose.is_surely_file(s.word)], found.cites)


def _cites(text: str, files: list[Spot], has_line_column: bool) -> Iterator[Cite]:
    done = set()
    for spot in files:
        if position := _POSITION.match(text, spot.end):
            done.add(position.start("ranges"))
            yield from _ranges(position, spot, is_attached=True)
    starts = [spot.start for spot in files]
    for match in (*_CITE.finditer(text), *(_CELL.finditer(text) if has_line_column else ())):
        if match.start("ranges") in done:
            continue
        at = bisect(starts, match.start())
        gap = (
            text[match.end() : starts[at]]
            if at < len(files) and starts[at] < match.end() + 12
            else ""
        )
        if _OF.match(gap):
            yield from _ranges(match, files[at], is_attached=True)
        elif not at or files[at - 1].end <= match.start():
            yield from _ranges(match, files[at - 1] if at else None, is_attached=False)


def _ranges(match: re.Match[str], path: Spot | None, *, is_attached: bool) -> Iterator[Cite]:
    start = match.start()
    if match.string[max(start - 8, 0) : start].lower() == "between " and (
        both := _BOTH_ENDS.match(match.string, match.start("ranges"))
    ):
        ends = sorted(map(int, both.groups()))
        yield Cite(ends[0], ends[1], (both.span(1), both.span(2)), path, is_attached)
        return
    for one in _ONE_RANGE.finditer(match.string, *match.span("ranges")):
        first = int(one[1])
        numbers = (one.span(1), one.span(2)) if one[2] and int(one[2]) >= first else (one.span(1),)
        last = None if one[3] else max(int(one[2] or first), first)
        last = TO_THE_END if one[3] and one[3].endswith("end") else last
        yield Cite(first, last, numbers, path, is_attached)


def _add_names(text: str, files: list[Spot], found: Mentions) -> None:
    if not ("`" in text or "_" in text or "(" in text or _CAPITALS.search(text)):
        return
    rest = list(text)
    for spot in files:
        if prose.is_surely_file(spot.word) or spot.word.count("/") > 1:
            rest[spot.start : spot.end] = " " * (spot.end - spot.start)
    text = "".join(rest)
    for match in _BACKTICKED.finditer(text):
        code = match[1].strip()
        bare = _STRING.sub(lambda string: " " * len(string[0]), match[1])
        words = list(_IDENTIFIER.finditer(bare))
        if len(code) > 3 and (len(words) != 1 or words[0][0] != code.removesuffix("()")):
            found.quotes.append(code)
        for word in words:
            is_qualifier = bare.startswith((".", "::", "#", "->"), word.end())
            found.names.append(Name(match.start() + word.start(), word[0], True, is_qualifier))
        rest[match.start() : match.end()] = " " * len(match[0])
    text = "".join(rest)
    for match in _PLAIN_NAME.finditer(text):
        is_called = text.startswith("(", match.end()) and not text.startswith("(s)", match.end())
        if is_called or _SHAPE.search(match[0]):
            is_emphasis = match[0][0] == match[0][-1] == "_" and match[0][1:2] not in "_"
            found.names.append(
                Name(match.start(), match[0][1:-1] if is_emphasis else match[0], is_called)
            )
    found.names.sort()
