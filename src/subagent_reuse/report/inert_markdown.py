"""Draw agents' Markdown as HTML that can run nothing, load nothing and link nowhere."""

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
    """Agents write `a || b` in a table's cell. Unescaped, that cuts off the rest of the row."""
    return _CODE.sub(lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), row[0])


def _only_bold(renderer: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """Other emphasis would swallow characters of `__init__.py` and of `src/*/a/*`."""
    token = tokens[at]
    return str(renderer.renderToken(tokens, at, *rest)) if token.markup == "**" else token.markup


_parser = MarkdownIt("zero", {"breaks": True}).enable(_RULES)
for _name in ("em_open", "em_close", "strong_open", "strong_close"):
    _parser.add_render_rule(_name, _only_bold)
