"""The shape of code, told from lines and indentation alone.

This serves text that no grammar parses, and the checking of anchors, which must be quick.
"""

import re
from collections.abc import Sequence
from typing import Literal
from zlib import crc32

DefinitionKind = Literal["function", "type", "constant", "field"]

_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\([\w ]++\))?|public|private|protected|internal|static|final|"
    r"abstract|async|unsafe|extern|inline|override|open|sealed|data|declare|local|readonly|"
    r"const(?= fn ))\s++)*+"
)
_NAME = r"(?P<name>[^\W\d][\w$]*+)"
_OPENERS: list[tuple[DefinitionKind, re.Pattern[str]]] = [
    (
        "function",
        re.compile(
            rf"{_MODIFIERS}(?:defp?|function\*?|fn|func|fun|sub|proc|macro_rules!)\s++"
            rf"(?:\([^()]*+\)\s*+|self\.)?{_NAME}"
        ),
    ),
    (
        "type",
        re.compile(
            rf"{_MODIFIERS}(?:class|struct|enum|interface|trait|type|module|defmodule|object|"
            rf"record|protocol|message|model|mod|impl(?:<[^>]*+>)?(?: [\w:<>]++ for)?)\s++{_NAME}"
            r"\s*+(?:$|[({<:=;]|extends|implements|do|struct|interface|where)"
        ),
    ),
    (
        "function",
        re.compile(
            rf"{_MODIFIERS}(?:const|let|var)\s++{_NAME}[^=]{{0,200}}+=\s*+(?:async\s*+)?"
            r"(?:function\b|useCallback\b|\w++\s*+=>|\([^()]*+(?:\)[^=]{0,100}+=>|$))"
        ),
    ),
    (
        "constant",
        re.compile(rf"{_MODIFIERS}(?:const|let|var|val|static|#\s*+define)\s++(?:mut )?{_NAME}"),
    ),
    (
        "function",
        re.compile(
            r"(?!(?:if|for|while|switch|catch|return|else|elif|with|new|await|match|do|using)\b)"
            rf"(?:[\w<>\[\],.:?]++[\s*&]++){{0,6}}{_NAME}\s*+\([^;'\"]{{0,300}}\)"
            r"[\w\s:<>\[\],.|?]{0,100}+\{\s*+$"
        ),
    ),
    ("constant", re.compile(rf"(?:[\w<>\[\]]++ ++){{0,5}}[\"']?{_NAME}[\"']?\s*+(?:=(?![=>])|:)")),
]
_SQL_OPENER = re.compile(
    r"(?i)\s*+create\s++(?:or\s++replace\s++|unique\s++|materialized\s++|temp(?:orary)?\s++)*+"
    r"(?P<what>table|function|procedure|view|index|trigger|type|policy|sequence)\s++"
    r"(?:if\s++not\s++exists\s++)?(?:[\w\"`]++\.)?(?:\"(?P<quoted>[^\"]++)\"|`?(?P<name>\w++))"
)
_SQL_QUOTE = re.compile(r"\$\w*+\$")
_DECORATOR = re.compile(r"@[\w.]++\s*+(?:\(|$)|#\[|\[[A-Z].*\]\s*+$")
_CLOSER = re.compile(r"[)\]}{]|</|/>|(?:end|else|elif|except|finally|where|rescue|done|fi)\b")
_COMMENT = ("#", "//", "/*", "*", "--")
_LONGEST_LINE = 500


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT)


def opened_by(line: str) -> tuple[DefinitionKind, str] | None:
    """Return what a line defines, if it looks as if it does."""
    text = line.strip()[:_LONGEST_LINE]
    if sql := _SQL_OPENER.match(text):
        is_code = sql["what"].lower() in ("function", "procedure", "trigger")
        return "function" if is_code else "type", sql["quoted"] or sql["name"]
    for kind, pattern in _OPENERS:
        if found := pattern.match(text):
            # An indented assignment is most likely to a local variable.
            is_local = kind == "constant" and line[0] in " \t" and not found["name"].isupper()
            return None if is_local else (kind, found["name"])
    return None


def end_of(lines: Sequence[str], at: int) -> int:
    """Return the index of the last line of the statement or block that starts at an index."""
    if _SQL_OPENER.match(lines[at]):
        return _end_of_sql(lines, at)
    last, depth = at, indent(lines[at])
    for below in range(at + 1, len(lines)):
        line = lines[below]
        if not line.strip():
            continue
        own = indent(line)
        if own > depth or (own == depth and _closes(lines[last], line, last > at)):
            last = below
        elif not is_comment(line):
            break
    return last


def start_of(lines: Sequence[str], at: int) -> int:
    """Return the index of the first decorator or attribute of the definition at an index."""
    first, depth = at, indent(lines[at])
    for above in range(at - 1, max(at - 40, -1), -1):
        text = lines[above].strip()
        if indent(lines[above]) == depth and _DECORATOR.match(text):
            first = above
        elif not text or not (indent(lines[above]) > depth or text in (")", "})", ")]")):
            break
    return first


def is_self_closing(line: str) -> bool:
    """Tell whether a definition that ends in this line cannot go on below it."""
    return line.rstrip().endswith(("}", ";")) or line.strip() == "end"


def goes_on_below(lines: Sequence[str], first: int, last: int) -> bool:
    if is_self_closing(lines[last]):
        return False
    for below in range(last + 1, len(lines)):
        if lines[below].strip() and not is_comment(lines[below]):
            return indent(lines[below]) > indent(lines[first])
    return False


def scope_of(lines: Sequence[str], at: int) -> tuple[int, ...]:
    """Return checksums of the names of the definitions around a line, innermost first."""
    depth, names = indent(lines[at]), []
    for above in range(at - 1, -1, -1):
        if not depth:
            break
        text = lines[above].lstrip()
        own = len(lines[above]) - len(text)
        if own < depth and text and not is_comment(text) and not _CLOSER.match(text):
            depth = own
            if opened := opened_by(lines[above]):
                names.append(crc32(opened[1].encode()))
    return tuple(names)


def _closes(last: str, line: str, has_body: bool) -> bool:
    text = line.lstrip()
    is_open = has_body or text.startswith("{") or last.rstrip().endswith(("{", "(", "["))
    return is_open and bool(_CLOSER.match(text))


def _end_of_sql(lines: Sequence[str], at: int) -> int:
    quoted, depth = False, 0
    for below in range(at, len(lines)):
        text = lines[below].partition("--")[0].rstrip().lower()
        if below > at and not quoted and _SQL_OPENER.match(text) and not indent(text):
            return below - 1
        quoted ^= len(_SQL_QUOTE.findall(text)) % 2 == 1
        if not quoted:
            depth += (text == "begin" or text.endswith(" begin")) - text.startswith("end")
            if depth <= 0 and text.endswith(";"):
                return below
    return len(lines) - 1
