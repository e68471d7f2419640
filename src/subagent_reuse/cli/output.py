"""Plain output. `rich` is imported only when a progress bar is shown."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import json

from ..text.display import count, printable

if TYPE_CHECKING:
    from ..store.scan import Meter, Progress, Summary


def as_json(value: object) -> None:
    """Print UTF-8, whatever the console's encoding."""
    sys.stdout.buffer.write(json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


@contextmanager
def progress_bar(title: str) -> Iterator["Meter"]:
    if not sys.stderr.isatty():
        yield lambda _total: lambda _done: None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task(title, total=None)

        def meter(total: int) -> "Progress":
            bar.reset(task, total=total)
            return lambda done: bar.update(task, advance=done, refresh=True)

        yield meter


def scanned(summary: "Summary", project: str | None) -> None:
    where = project or count(summary.projects, "project")
    lines = [
        f"{count(summary.agents, 'agent')} in {where}, "
        f"from {count(summary.transcripts, 'transcript')} ({summary.seconds:.1f} s)."
    ]
    if summary.damaged_lines:
        lines.append(f"Skipped {count(summary.damaged_lines, 'damaged or oversized line')}.")
    lines += (f"Not scanned, because it is disabled: {folder}" for folder in summary.disabled)
    lines += (f"Not read: {reason}" for reason in summary.skipped)
    print(printable("\n".join(lines)))


def forgotten(agent_ids: list[str], still_in: list[str]) -> None:
    who = agent_ids[0] if len(agent_ids) == 1 else count(len(agent_ids), "agent")
    lines = [f"Forgot {who}.", *(f"A copy may remain in {path}" for path in still_in)]
    print(printable("\n".join(lines)))
