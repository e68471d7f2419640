"""The shape of code, told from lines and indentation alone.

This serves text that no grammar parses, and the checking of anchors, which must be quick.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ..base import lazy

DefinitionKind = Literal["function", "type", "constant", "field"]

MOST_DEPTH = 24

_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\([\w ]++\))?|public|private|protected|internal|static|final|"
    r"abstract|async|unsafe|extern|inline|override|open|sealed|data|declare|local|readonly|"
    r"partial|virtual|suspend|const(?= (?:fn|val|enum) )|enum(?= class ))\s++)*+"
)
_NAME = r"(?P<name>[^\W\d][\w$]*+)"
_OPENERS: list[tuple[DefinitionKind, str]] = [
    (
        "function",
        (
            rf"{_MODIFIERS}(?:defp?|function\*?|fn|func|fun|sub|proc|macro_rules!)\s++"
            rf"(?:\([^()]*+\)\s*+|self\.|<[^>]*+>\s*+)?{_NAME}"
        ),
    ),
    (
        "type",
        (
            rf"{_MODIFIERS}(?:class|struct|enum|interface|trait|type|module|defmodule|object|"
            rf"record|protocol|message|model|mod|impl(?:<[^>]*+>)?(?: [\w:<>]++ for)?)\s++{_NAME}"
            r"\s*+(?:$|[({<:=;]|extends|implements|do|struct|interface|where)"
        ),
    ),
    (
        "function",
        (
            rf"{_MODIFIERS}(?:const|let|var)\s++{_NAME}[^=]{{0,200}}+=\s*+(?:async\s*+)?"
            r"(?:function\b|useCallback\b|\w++\s*+=>|\([^()]*+(?:\)\s*+(?::[^=]{0,100}+)?=>|$))"
        ),
    ),
    (
        "function",
        (
            rf"(?:[\w$]++\.(?=[\w$]))*+{_NAME}\s*+[:=]\s*+(?:async\s*+)?"
            r"(?:function\b|\([^()]*+\)\s*+=>\s*+[{(]\s*+$)"
        ),
    ),
    (
        "constant",
        (
            rf"(?:{_MODIFIERS}(?:const|let|var|val|constexpr)|(?:pub\S*+ )?static)"
            rf"\s++(?:mut |ref )?(?:[\w<>\[\]?]++[ *&]++(?=\w++(?:\[\w*+\])?\s*+=))?"
            rf"(?<!final )(?<!readonly ){_NAME}\s*+(?:[=:;,\[]|$|\w++\s*+=)"
        ),
    ),
    ("function", rf"#\s*+define\s++{_NAME}\("),
    ("constant", (rf"(?:#\s*+define\s++|define\(\s*+['\"]){_NAME}")),
    (
        "function",
        (
            r"(?!(?:if|for|while|switch|catch|return|else|elif|with|new|await|match|do|using|"
            r"foreach|lock|try|go|defer|func|function|synchronized|when|elseif|throw)\b)"
            rf"(?:[\w<>\[\],.:?]++[\s*&]++){{0,6}}(?:\w++::)*+{_NAME}\s*+"
            r"\((?!.*\bfunc(?:tion)? ?\()"
            r"[^;'\"]{0,300}\)"
            r"[\w\s:<>\[\],.|?]{0,100}+\{\s*+$"
        ),
    ),
    (
        "constant",
        (rf"(?:[\w<>\[\]]++ ++){{0,5}}[\"']?{_NAME}[\"']?\s*+(?:=(?![=>])|:(?![:=]))"),
    ),
]
SQL_OPENER = lazy.pattern(
    r"(?i)\s*+create\s++(?:or\s++(?:replace|alter)\s++|definer\s*+=\S++\s++|"
    r"(?:unique|materialized|temp(?:orary)?|unlogged|virtual|constraint|recursive)\s++)*+"
    r"(?P<what>table|function|procedure|view|index|trigger|type|policy|sequence|domain)\s++"
    r"(?:concurrently\s++)?+(?:if\s++not\s++exists\s++)?+(?:[\w\"`\[\]]++\.)*+"
    r"(?:\"(?P<quoted>[^\"]++)\"|[`\[]?(?!on\s)(?P<name>\w++))"
)
_SQL_QUOTE = lazy.pattern(r"\$\w*+\$")
_DECORATOR = lazy.pattern(r"@[\w.]++\s*+(?:\(|$)|#\[|\[[A-Z].*\]\s*+$")
_CLOSER = lazy.pattern(r"[)\]}{]|</|/>|(?:end|else|elif|except|finally|where|rescue|done|fi)\b")
_KEYWORD = lazy.pattern(r"(?:if|else|for|foreach|while|switch|catch|return|await|throw)\b")
_LABELS = ("try", "except", "finally", "public", "private", "protected")
_LABEL = lazy.pattern(r"\s*+\w++:\s*+$")
_COMMENT = ("#", "//", "/*", "*", "--")
_LONGEST_LINE = 500
_LONGEST_SIGNATURE = 20
_CALL_LIKE = lazy.pattern(r"\s*+(?:[\w<>\[\],.:?]++[\s*&]++){0,6}[\w:]++\s*+\(")
_TYPED = lazy.pattern(r"\s*+[\w<>\[\]:]++[\s*&]++\w")
_HEREDOC = lazy.pattern(r"<<[<~-]['\"]?([A-Z_]{2,40})\b")
# Most lines are told at a glance: markup, its attributes, closing brackets, calls and branches.
_NO_OPENER = lazy.pattern(r"\s*+(?:[^\w#\"']|(?:if|return|for|await)\b)|\s++[a-z][\w-]*+=[^\s(fa]")
_FIXED = lazy.pattern(
    r"static (?:final|readonly|const)|final static|const val|#\s*+define|const \w++ \w"
)
_MEMBER = lazy.pattern(r"(?:public|private|protected|internal)\s")
_GROUP = lazy.pattern(r"(?:const|var) \($")
_GROUPED = lazy.pattern(rf"\t{_NAME}")
_LONG_QUOTES = ('"""', "'''", "`")


class Definition(Struct, frozen=True):
    """Lines are counted from 0 in the text that was given, and include the last."""

    name: str
    kind: DefinitionKind
    first: int  # with its decorators
    opening: int
    last: int
    depth: int = 0  # how many definitions it is inside
    is_local: bool = False  # one of them is a function


def by_indentation(lines: Sequence[str], least_entered: int = 0) -> Iterator[Definition]:
    """Yield definitions, but none from inside functions of fewer than `least_entered` lines."""
    around: list[Definition] = []
    group, skipped_to = None, -1
    for at, line in enumerate(lines):
        if at <= skipped_to or not line.strip():
            continue
        if not line[0].isspace():
            group = at if _GROUP.match(line) else None
        elif group is not None and (member := _GROUPED.match(line)):
            first = at if "=" in line and "iota" not in line else group
            yield Definition(member["name"], "constant", first, at, end_of(lines, at))
            continue
        if _NO_OPENER.match(line):
            continue
        if opened := opened_by(line) or _opened_over_lines(lines, at):
            around = [outer for outer in around if outer.last >= at]
            if len(around) < MOST_DEPTH:
                kind, name = opened
                first, last = start_of(lines, at), end_of(lines, at)
                is_local = any(outer.kind == "function" for outer in around)
                around.append(Definition(name, kind, first, at, last, len(around), is_local))
                yield around[-1]
                skipped_to = last if kind == "function" and last - at < least_entered else -1


def is_upper(name: str) -> bool:
    return len(name) > 1 and name.isupper()


def could_open(line: str, name: str) -> bool:
    """Tell a name that a line may define from a keyword that a lost parser took for one."""
    return not _KEYWORD.match(name) and not _KEYWORD.match(line[:_LONGEST_LINE].lstrip("} \t"))


def created_by(statement: re.Match[str]) -> tuple[DefinitionKind, str]:
    is_code = statement["what"].lower() in ("function", "procedure", "trigger")
    return "function" if is_code else "type", statement["quoted"] or statement["name"]


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT)


def opened_by(line: str) -> tuple[DefinitionKind, str] | None:
    """Return what a line defines, if it looks as if it does."""
    text = line.strip()[:_LONGEST_LINE]
    if sql := SQL_OPENER.match(text):
        return created_by(sql)
    for kind, source in _OPENERS:
        if found := lazy.pattern(source).match(text):
            name = found["name"]
            if kind != "constant" or line[0] not in " \t" or is_upper(name) or _FIXED.search(text):
                return None if _KEYWORD.match(name) or name in _LABELS else (kind, name)
            # Any other indented assignment is most likely to a local variable.
            return ("field", name) if _MEMBER.match(text) else None
    return None


def end_of(lines: Sequence[str], at: int) -> int:
    """Return the index of the last line of the statement or block that starts at an index."""
    if SQL_OPENER.match(lines[at]):
        return _end_of_sql(lines, at)
    if lines[at].lstrip().startswith("#"):
        ends = (end for end in range(at, len(lines)) if not lines[end].rstrip().endswith("\\"))
        return next(ends, len(lines) - 1)
    last, depth, quote = at, indent(lines[at]), _quote_after(lines[at], "")
    edge = lines[at]  # the latest line at the depth of the first
    for below in range(at + 1, len(lines)):
        line = lines[below]
        if not line.strip():
            continue
        own = indent(line)
        if quote or own > depth or (own == depth and _closes(lines[last], line, last > at)):
            edge = line if own == depth and not quote else edge
            last, quote = below, _quote_after(line, quote)
        elif not is_comment(line) and not (edge.rstrip().endswith("{") and _LABEL.match(line)):
            return last
    return len(lines) - 1 if quote or edge.rstrip().endswith(("{", "(", "[")) else last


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


def _opened_over_lines(lines: Sequence[str], at: int) -> tuple[DefinitionKind, str] | None:
    """Find a function whose `{` is not on the line of its name."""
    if lines[at].rstrip().endswith((";", "{")) or not _CALL_LIKE.match(lines[at], 0, _LONGEST_LINE):
        return None
    text, depth = lines[at][:_LONGEST_LINE], indent(lines[at])
    for below in range(at + 1, min(at + _LONGEST_SIGNATURE, len(lines))):
        line = lines[below][:_LONGEST_LINE].rstrip()
        if line.endswith(";") or (
            indent(line) <= depth and not line.lstrip().startswith(("{", ")"))
        ):
            break
        text += " " + line.lstrip()
        if line.endswith("{"):
            return opened_by(text)
    else:
        if at + _LONGEST_SIGNATURE >= len(lines) and _TYPED.match(text):
            return opened_by(text.partition("(")[0] + "() {")
    return None


def _quote_after(line: str, quote: str) -> str:
    """Return the quote of the string that is open after a line, if it can span lines."""
    if quote:
        return "" if line.count(quote) % 2 else quote
    for each in _LONG_QUOTES:
        if each in line and line.count(each) % 2 and not is_comment(line):
            return each
    if "<<" in line and (heredoc := _HEREDOC.search(line)):
        return heredoc[1]
    return ""


def _closes(last: str, line: str, has_body: bool) -> bool:
    text = line.lstrip()
    is_open = has_body or text.startswith(("{", "end")) or last.rstrip().endswith(("{", "(", "["))
    return is_open and bool(_CLOSER.match(text))


def _end_of_sql(lines: Sequence[str], at: int) -> int:
    quoted, depth = False, 0
    for below in range(at, len(lines)):
        text = lines[below].partition("--")[0].rstrip().lower()
        if below > at and not quoted and SQL_OPENER.match(text) and not indent(text):
            return below - 1
        quoted ^= len(_SQL_QUOTE.findall(text)) % 2 == 1
        if not quoted:
            depth += (text == "begin" or text.endswith(" begin")) - text.startswith("end")
            if depth <= 0 and text.endswith(";"):
                return below
    return len(lines) - 1
