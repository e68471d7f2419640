"""What `setup`, `uninstall` and `doctor` say."""

from ..install.doctor import Finding
from .terminal import line, status


def setup(changes: list[str], scope: str, *, dry_run: bool) -> None:
    _changes(changes, "Already set up: nothing to change.", dry_run)
    if changes and not dry_run:
        line("Restart Claude Code to load it. `subagent-reuse uninstall` undoes this.")
    if changes and scope == "project":
        line("These files name this machine's Python; teammates each need `--scope local` instead.")


def uninstall(changes: list[str], data_dir: str, *, dry_run: bool) -> None:
    _changes(changes, "Not set up here: nothing to change.", dry_run)
    if changes and not dry_run:
        line(f"The index stays in {data_dir}; delete that folder to remove it too.")


def doctor(findings: list[Finding]) -> None:
    for finding in findings:
        word, style = status(finding.status)
        line((f"{word:<8}", style), (f"{finding.part:<13}", "bold"), finding.detail)
        if finding.remedy:
            line(" " * 21, ("Remedy: ", "dim"), finding.remedy)


def _changes(changes: list[str], otherwise: str, dry_run: bool) -> None:
    if not changes:
        line(otherwise)
    for change in changes:
        line(("would " if dry_run else "done: ", "yellow" if dry_run else "green"), change)
