"""Rewrite the generated parts of the docs. A test fails when they are out of date."""

import re
from pathlib import Path

import click

from subagent_reuse.cli.main import cli
from subagent_reuse.tools.catalog import INSTRUCTIONS, TOOLS

DOCS = Path(__file__).parents[1] / "docs"

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)


def commands() -> str:
    root = click.Context(cli, None, "subagent-reuse", terminal_width=96, **cli.context_settings)
    sections = []
    for name, command in cli.commands.items():
        context = click.Context(command, root, name)
        sections.append(f"### {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


def tool(name: str) -> str:
    rows = [
        f"| `{one.name}` | {one.kind}{', required' * one.required} | {one.about} |"
        for one in TOOLS[name].arguments
    ]
    return "\n".join(
        [TOOLS[name].about, "", "| Argument | Type | |", "| --- | --- | --- |", *rows, ""]
    )


def updated(text: str) -> str:
    parts = {"commands": commands(), "instructions": f"```text\n{INSTRUCTIONS}\n```\n"}
    parts |= {name: tool(name) for name in TOOLS}
    return _GENERATED.sub(lambda found: found[1] + parts[found[2]] + found[3], text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(updated(page.read_text("utf-8")), "utf-8", newline="\n")
