"""Render agents' Markdown as HTML with no scripts, external resources or links."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ..text.display import printable

# Only these rules are on. HTML, links, images, entities and backslashes thus stay as written.
_RULES = [
    "backticks",
    "blockquote",
    "emphasis",
    "fence",
    "heading",
    "hr",
    "list",
    "newline",
    "table",
]
_TABLE_ROW = re.compile(r"(?m)^ *+\|.*")
_CODE = re.compile(r"`[^`]*+`")


def render(text: str) -> Markup:
    return Markup(_parser.render(_TABLE_ROW.sub(_escape_pipes_in_code, printable(text))))


def _escape_pipes_in_code(row: re.Match[str]) -> str:
    """Escape pipes in code such as `a || b`, which would otherwise split the table's cell."""
    return _CODE.sub(lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), row[0])


def _only_bold(renderer: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """Render only `**bold**`. Other emphasis would mangle `__init__.py` and `src/*/a/*`."""
    token = tokens[at]
    return str(renderer.renderToken(tokens, at, *rest)) if token.markup == "**" else token.markup


_parser = MarkdownIt("zero", {"breaks": True}).enable(_RULES)
for _name in ("em_open", "em_close", "strong_open", "strong_close"):
    _parser.add_render_rule(_name, _only_bold)
