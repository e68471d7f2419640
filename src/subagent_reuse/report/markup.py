"""Small pieces of HTML. Each takes text and escapes it, unless an argument is called `html`."""

import re
from html import escape

_SEGMENT = re.compile(r"[^/]*/|[^/]+")
_WORD_END = re.compile(r"(?<=[._])(?=[^._])|(?<=[a-z])(?=[A-Z])")


def tag(name: str, text: str, style: str = "") -> str:
    return wrap(name, escape(text), style)


def wrap(name: str, html: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{html}</{name}>"


def basis(word: str) -> str:
    """Say whether a figure is an `estimate` or `measured`."""
    return tag("small", word, f"basis {word}")


def path(text: str) -> str:
    """Let a path wrap after a slash, and only if a name is too long for a line, between words."""
    names = ("<wbr>".join(map(escape, _WORD_END.split(name))) for name in _SEGMENT.findall(text))
    return wrap("span", "".join(wrap("span", name, "name") for name in names), "path")
