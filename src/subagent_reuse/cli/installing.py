"""What `setup`, `uninstall` and `doctor` say."""

from ..install.doctor import Check
from ..install.others import OTHERS
from ..install.setup import Outcome
from .terminal import line, status


def setup(outcome: Outcome, scope: str, client: str, *, dry_run: bool) -> None:
    changes = outcome.changes
    _changes(changes, "Already set up: nothing to change.", dry_run)
    notes(outcome.notes)
    if changes and not dry_run:
        undo = "subagent-reuse uninstall" + f" --client {client}" * (client in OTHERS)
        title = OTHERS[client].title if client in OTHERS else "Claude Code"
        line(f"Restart {title} to load it. `{undo}` undoes this.")
    if changes and scope == "project":
        line("These files name this machine's Python; teammates each need `--scope local` instead.")


def uninstall(changes: list[str], data_dir: str, *, dry_run: bool) -> None:
    _changes(changes, "Not set up here: nothing to change.", dry_run)
    if changes and not dry_run:
        line(f"The index stays in {data_dir}; delete that folder to remove it too.")


def notes(texts: list[str]) -> None:
    for note in texts:
        line(("note: ", "yellow"), note)


def doctor(checks: list[Check]) -> None:
    for check in checks:
        word, style = status(check.status)
        line((f"{word:<8}", style), (f"{check.part:<13}", "bold"), check.detail)
        if check.remedy:
            line(" " * 21, ("Remedy: ", "dim"), check.remedy)


def _changes(changes: list[str], otherwise: str, dry_run: bool) -> None:
    if not changes:
        line(otherwise)
    for change in changes:
        line(("would " if dry_run else "done: ", "yellow" if dry_run else "green"), change)
