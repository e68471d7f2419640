"""Take the strings and comments out of code, so that what is quoted from it holds no values."""

import re
from functools import cache

from . import sql

BLANK = "…"
SCRIPT_TYPES = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")

# An unclosed string runs to the end, so that no text is searched twice.
_DOUBLE = r'"(?:[^"\\\n]++|\\.)*+"?'
_SINGLE = r"'(?:[^'\\\n]++|\\.)*+'?"
_LONG_DOUBLE = r'"(?:[^"\\]++|\\.)*+"?'
_LONG_SINGLE = r"'(?:[^'\\]++|\\.)*+'?"
_TRIPLE = r'""".*?(?:"""|\Z)|' + r"'''.*?(?:'''|\Z)"
_TEMPLATE = r"`(?:[^`\\$]++|\\.|\$\{(?:[^{}`]++|`[^`]{0,999}+`|\{[^{}]*+\}){0,99}+\}|\$)*+`?"
_PATTERN = r"/(?:(?<=[=(,:]/)|(?<=[=,:] /))(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,99}+\]){1,300}+/"
_HEREDOC = r"<<[<~-]?['\"]?(?P<tag>[A-Z_]{2,40}+)\b.*?(?:\n[ \t]*+(?P=tag)\b|\Z)"
_SLASHES = r"//[^\n]*+|/(?<!\w/)\*.*?(?:\*/|\Z)"
_HASH = r"#(?<![$\w{]#)[^\n]*+"
_SYNTAX = {
    " ".join(SCRIPT_TYPES): (_SLASHES, _DOUBLE, rf"'(?<!\w'){_SINGLE[1:]}", _TEMPLATE, _PATTERN),
    "py pyi": (_HASH, _TRIPLE, _DOUBLE, _SINGLE),
    "rb sh bash zsh pl pm ex exs r jl": (_HASH, _TRIPLE, _HEREDOC, _LONG_DOUBLE, _LONG_SINGLE),
    "php": (rf"{_SLASHES}|#(?!\[)[^\n]*+", _HEREDOC, _LONG_DOUBLE, _LONG_SINGLE),
    "rs": (_SLASHES, r'r(?P<n>#{1,9})".*?(?:"(?P=n)|\Z)', _LONG_DOUBLE, r"'(?:\\.[^'\n]{0,9}|.)'"),
    "go": (_SLASHES, _DOUBLE, _SINGLE, r"`[^`]*+`?"),
    "lua": (r"--[^\n]*+", _DOUBLE, _SINGLE, r"\[\[.*?(?:\]\]|\Z)"),
    "c h cpp cc cxx hpp hh java cs kt kts swift scala dart groovy zig proto prisma": (
        _SLASHES,
        _TRIPLE,
        r'@"(?:[^"]++|"")*+"?|R"(?P<d>\w{0,16}+)\(.*?(?:\)(?P=d)"|\Z)',
        _DOUBLE,
        _SINGLE,
    ),
}
_BY_TYPE = {ending: parts for names, parts in _SYNTAX.items() for ending in names.split()}


def is_source(file_type: str) -> bool:
    return file_type in _BY_TYPE or file_type in sql.TYPES


def masked(lines: list[str], file_type: str) -> list[str]:
    """Return as many lines, with no comments and `BLANK` for each string."""
    text = "\n".join(line.replace("\n", " ") for line in lines)
    if file_type in sql.TYPES:
        return sql.masked(text).replace("''", BLANK).split("\n")
    return _tokens(_BY_TYPE[file_type]).sub(_blank, text).split("\n")


@cache
def _tokens(parts: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(parts), re.DOTALL)


def _blank(token: re.Match[str]) -> str:
    text = token[0]
    breaks = text.count("\n")
    if text.startswith(("#", "//", "/*", "--")):
        return "\n" * breaks
    # Deeply indented, the end of a long string stays inside the statement that it belongs to.
    return BLANK + "\n" * breaks + (" " * 200 + BLANK) * bool(breaks)
