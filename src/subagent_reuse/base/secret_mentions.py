"""Weigh a name, a value and the place where they meet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .lazy import pattern
from .secret_names import LIKELY, MAYBE, PASSWORD
from .secret_values import (
    MIXED,
    RANDOM,
    WORDS,
    Span,
    grade,
    is_code,
    is_variable,
)

# Every look around a name is bounded, which keeps a text full of names linear.
NEAR = 160

LITERAL = (
    r"""(?:[bruf@LN]|r#)?(?P<quote>"{3}|'{3}|\\?["']|`|[\u201c\u2018])"""
    r"""(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\u201d\u2019]))*+)"""
    r"""(?:(?P=quote)|[\u201d\u2019]|(?P<open>))"""
)
VALUE = rf"""(?:{LITERAL}|(?P<bare>[^\s"'`]{{1,200}}+))"""
CLOSERS = r"""(?:\\?["'`]|[*\])]){0,4}+"""


class Mention(NamedTuple):
    text: str
    word: str
    kind: int
    end: int
    before: str
    after: str

    @property
    def near(self) -> int:
        """Where the line ends, or the part of it that is about this name."""
        return self.end + len(self.after)

    def match(self, source: str) -> re.Match[str] | None:
        return pattern(source).match(self.text, self.end, self.end + 10_000)


def judged(name: Mention, found: re.Match[str] | None, least: int) -> Iterator[Span]:
    """Yield a match's value if it is secret enough for both its name and its place."""
    if not found:
        return
    is_quoted = found.groupdict().get("quoted") is not None
    start, end = found.span("quoted") if is_quoted else bare_span(name, found)
    if is_quoted and found["open"] is not None:
        return  # The quote closed a string; it did not open one.
    value = name.text[start:end]
    may_be_code = not is_quoted or found["quote"] == "`"
    if _is_secret(name, value, least) and not (may_be_code and is_code(value)):
        is_cut_short = not is_quoted and end - start > NEAR
        rest = pattern(r"[^\s\"'`&;,<]*+").match(name.text, end) if is_cut_short else None
        yield start, rest.end() if rest else end


def _is_secret(name: Mention, value: str, least: int) -> bool:
    if name.kind == MAYBE:
        least = RANDOM
    elif name.kind <= LIKELY and not (len(value) >= 12 and not is_variable(value)):
        least = max(least, MIXED)
    if value.isdigit():
        digits = 4 if name.kind == PASSWORD and least == WORDS else 9
        return least < RANDOM and len(value) >= digits
    letters = value[:NEAR].lower().replace("_", "").replace("-", "")
    is_label = len(letters) > 7 and name.word.lower().replace("_", "").endswith(letters)
    return not is_label and grade(value) >= least


def bare_span(name: Mention, found: re.Match[str]) -> Span:
    start, end = found.span("bare")
    value = name.text[start:end]
    # The next setting of a URL or a connection string is not part of the value.
    if cut := pattern(r"[&;,][\w.-]{1,40}+(?:[=:]| \w+=)|</|\\n").search(value):
        value = value[: cut.start()]
    if not value.startswith(("$", "<", "{", "[")) and "(" not in value and "[" not in value:
        value = value.removesuffix("**").rstrip(",;)}]")
        value = value if value.endswith("...") else value.rstrip(".:)")
    return start + len(value) - len(value.lstrip()), start + len(value.rstrip())
