"""The commands `setup`, `uninstall` and `doctor`."""

from .. import config
from ..install import installer, leftovers
from ..install.claude import SCOPES
from ..install.plan import Options, Plan
from . import output
from .terminal import line, status


def setup(client: str, scope: str, *, hooks: bool, prompts: bool, dry_run: bool) -> None:
    plan = installer.setup(config.load(), client, Options(scope, hooks, prompts), dry_run=dry_run)
    _show(plan, "Already set up: nothing to change.", dry_run)
    if plan.changes and not dry_run:
        undo = "subagent-reuse uninstall" + ("" if client == "claude" else f" --client {client}")
        line(f"Restart {installer.CLIENTS[client].title} to load it. `{undo}` undoes this.")
    if plan.changes and scope == "project":
        line("These files name this machine's Python; teammates each need `--scope local` instead.")


def uninstall(client: str, scope: str | None, *, dry_run: bool) -> None:
    settings = config.load()
    plan = installer.uninstall(settings, client, [scope] if scope else SCOPES, dry_run=dry_run)
    _show(plan, "Not set up here: nothing to change.", dry_run)
    for what, command in leftovers.find(settings, client, plan):
        line(("left: ", "yellow"), f"{what}. To remove that: ", (command, "bold"))


def doctor(client: str, *, as_json: bool) -> bool:
    """Print the checks. Return True if none of them found a problem."""
    checks = installer.doctor(client)
    is_well = all(check.status != "problem" for check in checks)
    if as_json:
        output.as_json({"ok": is_well, "checks": checks})
        return is_well
    for check in checks:
        word, style = status(check.status)
        line((f"{word:<8}", style), (f"{check.part:<13}", "bold"), check.detail)
        if check.remedy:
            line(" " * 21, ("Remedy: ", "dim"), check.remedy)
    return is_well


def _show(plan: Plan, otherwise: str, dry_run: bool) -> None:
    if not plan.changes:
        line(otherwise)
    for change in plan.changes:
        line(("would ", "yellow") if dry_run else ("done: ", "green"), change)
    for note in plan.notes:
        line(("note: ", "yellow"), note)
