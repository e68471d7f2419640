"""`setup`, `uninstall` and `doctor`, for any client in the table."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import structs

from ..config import Config, load
from ..errors import ReuseError
from ..transcripts import enabled_clients
from . import checks, claude, claude_checks, codex, opencode, program
from .checks import Check, Parts
from .plan import Options, Plan
from .trial import which


class Client(NamedTuple):
    title: str
    add: Callable[[Plan, Config, Options], None]
    remove: Callable[[Plan, Config, Sequence[str]], None]  # takes the scopes to remove from
    checks: Callable[[Config], Parts]
    # Both return "" for Claude Code, which is detected only by its command, and whose history is
    # always read.
    folder: Callable[[], str] = str  # returns the folder of the client's settings
    storage: Callable[[], str] = str  # returns where the client keeps its history


CLIENTS = {
    "claude": Client("Claude Code", claude.add, claude.remove, claude_checks.parts),
    "opencode": Client(
        "OpenCode", opencode.add, opencode.remove, opencode.parts, opencode.folder, opencode.storage
    ),
    "codex": Client("Codex", codex.add, codex.remove, codex.parts, codex.folder, codex.storage),
}


def setup(config: Config, name: str, options: Options, *, dry_run: bool) -> Plan:
    client, data_dir = CLIENTS[name], config.data_dir
    program.require_fts5()
    _require(name)
    plan = Plan(data_dir)
    if program.is_throwaway():
        plan.changes.append(
            f"copy the program out of the cache, to {program.copy_folder(data_dir)}"
        )
        plan.commands.append(partial(program.copy_out_of_cache, data_dir))
    client.add(plan, config, options)
    storage, enabled = client.storage(), enabled_clients.read(data_dir)
    if enabled.get(name, "") != storage:
        plan.changes.append(f"read {client.title}'s history, in {storage}")
    plan.notes += (
        f"{other.title} is here too. To share findings with it: "
        f"`subagent-reuse setup --client {other_name}`."
        for other_name, other in CLIENTS.items()
        if other.storage() and other_name not in (name, *enabled) and _location(other_name)
    )
    if plan.changes and not dry_run:
        plan.save_receipts()
        plan.run_commands()
        # `claude mcp` may have rewritten the settings, so plan the edits again on the new text.
        client.add(edits := Plan(data_dir), config, options)
        edits.write_files()
        edits.remove_empty()
        if storage:
            enabled_clients.put(data_dir, name, storage)
    return plan


def uninstall(config: Config, name: str, scopes: Sequence[str], *, dry_run: bool) -> Plan:
    client, plan = CLIENTS[name], Plan(config.data_dir)
    client.remove(plan, config, scopes)
    if name in enabled_clients.read(config.data_dir):
        plan.changes.append(f"stop reading {client.title}'s history")
        plan.commands.append(partial(enabled_clients.put, config.data_dir, name, None))
    if plan.changes and not dry_run:
        plan.write_files()  # first, because that works even if the client is gone
        plan.run_commands()
        plan.remove_empty()
    return plan


def doctor(name: str) -> list[Check]:
    """Run a client's checks. An invalid variable is reported, and does not stop the others."""
    client, bad = CLIENTS[name], checks.bad_variables(os.environ)
    config = load(
        {variable: value for variable, value in os.environ.items() if variable not in bad}
    )
    parts: Parts = {"client": lambda: iter([Check("ok", f"{client.title} at {_require(name)}")])}
    parts |= client.checks(config)
    parts.setdefault("storage", lambda: checks.history(config, name, client.storage()))
    parts.setdefault("variables", lambda: checks.variables({}))
    parts["project"] = lambda: checks.project(config)
    parts["index"] = lambda: checks.index(config)
    parts["sqlite"] = checks.sqlite
    found = []
    for part, check_part in parts.items():
        try:
            for check in check_part():
                found.append(structs.replace(check, part=part))
        except ReuseError as error:
            found.append(Check("problem", str(error), part=part))
    return found


def _location(name: str) -> str | None:
    """Return the path of a client's command, or else of its settings folder, or None.

    A desktop app or an editor extension may create the folder without installing the command.
    """
    if name == "claude":
        return claude.find()
    folder = CLIENTS[name].folder()
    return which(name, os.environ.get("PATH", "")) or (folder if os.path.isdir(folder) else None)


def _require(name: str) -> str:
    if found := _location(name):
        return found
    raise ReuseError(
        f"The `{name}` command was not found. "
        f"Install {CLIENTS[name].title}, or put it on your PATH, and try again."
    )
