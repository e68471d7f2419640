"""Styled output. Text is never parsed as `rich` markup, so brackets in it print as written."""

import re
from collections.abc import Collection

import click
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..text.display import printable

Part = str | tuple[str, str]  # text, or text and its style

_COLOURS = {
    "green": ("fresh", "current", "ok", "REUSE"),
    "yellow": ("stale", "unverified", "warning"),
    "red": ("deleted", "problem"),
    "cyan": ("CREATE_NEW",),
}


def text(*parts: Part) -> Text:
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(words), style) for words, style in pairs))


def status(word: str) -> tuple[str, str]:
    return word, next((colour for colour, words in _COLOURS.items() if word in words), "")


def show(thing: RenderableType, indent: int = 0) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        console.print(Padding(thing, (0, 0, 0, indent), expand=False) if indent else thing)
    click.echo(re.sub(r"(?m) +(?=(?:\x1b\[0m)*$)", "", capture.get()), nl=False, color=True)


def say(*parts: Part, indent: int = 0) -> None:
    show(text(*parts), indent)


def line(*parts: Part) -> None:
    """Print without wrapping, so that a path in it can be copied."""
    Console().print(text(*parts), soft_wrap=True)


def heading(title: str) -> None:
    say("\n", (title, "bold"))


def table(
    headers: list[str], rows: list[list[Part]], *, indent: int = 0, numbers: Collection[str] = ()
) -> None:
    """Print a table. `numbers` names the columns to align right; empty headers are not shown."""
    grid = Table(box=None, pad_edge=False, show_header=any(headers), header_style="dim")
    for at, header in enumerate(headers):
        is_short = all(len(text(row[at])) <= 20 for row in rows)
        grid.add_column(
            header,
            justify="right" if header in numbers else "left",
            overflow="fold",
            no_wrap=is_short,
        )
    for row in rows:
        grid.add_row(*map(text, row))
    show(grid, indent)
