"""Rewrite the generated parts of the docs. A test fails when they are out of date."""

import re
from pathlib import Path

import click

from subagent_reuse.cli.main import cli
from subagent_reuse.tools.arguments import schema
from subagent_reuse.tools.catalog import TOOLS

DOCS = Path(__file__).parents[1] / "docs"

_BAR = r"\|"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)


def commands() -> str:
    """Give each command's usage, its summary and its options."""
    root = click.Context(cli, None, "subagent-reuse", **cli.context_settings)
    rows = ["| Command | Does | Options |", "| --- | --- | --- |"]
    for name, command in cli.commands.items():
        context = click.Context(command, root, name)
        usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
        flags = (one for one in command.params if isinstance(one, click.Option) and not one.hidden)
        options = ", ".join(f"`{max(one.opts, key=len)}`" for one in flags)
        cells = (f"`{usage}`", command.get_short_help_str(200), options)
        rows.append(f"| {' | '.join(cell.replace('|', _BAR) for cell in cells)} |")
    return "\n".join([*rows, ""])


def tool(name: str) -> str:
    given = schema(TOOLS[name].arguments)
    rows = [
        f"| `{argument}` | {about['type']}{', required' * (argument in given.get('required', ()))} "
        f"| {about.get('description', '')} |"
        for argument, about in given["properties"].items()
    ]
    header = ["| Argument | Type | |", "| --- | --- | --- |"]
    return "\n".join([TOOLS[name].description, "", *header, *rows, ""])


def updated(text: str) -> str:
    parts = {"commands": commands()} | {name: tool(name) for name in TOOLS}
    return _GENERATED.sub(lambda found: found[1] + parts[found[2]] + found[3], text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(updated(page.read_text("utf-8")), "utf-8", newline="\n")
