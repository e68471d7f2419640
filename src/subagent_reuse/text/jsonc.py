"""JSON with comments and trailing commas, as OpenCode's settings are written."""

import re

_STRING = r'("(?:[^"\\]++|\\.)*+")'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*+|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.S)
# OpenCode fills these in before it parses, so they can stand without quotes.
_VARIABLE = re.compile(rf'{_STRING}|\{{((?:env|file):[^"{{}}\r\n]*+)\}}')


def plain(text: str) -> str:
    """Return standard JSON that has every value at the same offset."""
    text = without_comments(text)
    text = _VARIABLE.sub(lambda found: found[1] or f'"{"_" * len(found[2])}"', text)
    return _blank(_TRAILING_COMMA, text)


def without_comments(text: str) -> str:
    return _blank(_COMMENT, text)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Replace what a pattern matches outside strings with spaces."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)
