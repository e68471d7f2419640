"""The checks of `doctor` that are the same for every client."""

import glob
import os
import shlex
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Literal

from msgspec import Struct

from ..config import Config, load
from ..errors import InputError
from ..project import git as git_command
from ..project.identity import Identities
from ..project.project import Project
from ..text.display import count, listing
from ..tools.catalog import TOOLS
from ..tools.service import Service
from ..transcripts import enabled_clients, registry
from . import program
from .trial import Command, CommandError


class Check(Struct):
    """One line of `doctor`'s output.

    A "problem" stops subagent-reuse, or a part that was set up, from working. A "warning" does not.
    """

    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    part: str = ""


Parts = dict[str, Callable[[], Iterator[Check]]]  # by the name of the part that is checked


def run_setup(options: str = "") -> str:
    return f"Run `{f'subagent-reuse setup {options}'.strip()}`."


def server(command: Command, where: str, remedy: str, *, may_start: bool = True) -> Check:
    shown = shlex.join(command.words)
    try:
        if command.is_relative or not may_start:
            command.find()
            return Check("ok", f"{where}: {shown} (the project's, so it was not started)")
        tools = command.tools()
    except CommandError as error:
        return Check("problem", f"The command {shown} does not run: {error}", remedy)
    if missing := [tool for tool in TOOLS if tool not in tools]:
        return Check("problem", f"The command {shown} lacks {listing(missing, 7)}.", remedy)
    return Check("ok", f"{where}: {shown} serves {count(len(tools), 'tool')}")


def hook(command: Command, path: str, what: str, remedy: str, *, may_start: bool = True) -> Check:
    """Check that a hook's program runs, or only that it exists if it is not safe to start.

    `path` is the file that has the hook, and `what` says whom the hook briefs, such as "subagents".
    """
    try:
        command.run("--version") if may_start and not command.is_relative else command.find()
    except CommandError as error:
        detail = f"The command {shlex.join(command.words)} in {path} does not run: {error}"
        return Check("problem", detail, remedy)
    return Check("ok", f"Installed in {path}, for {what}")


def bad_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return what is wrong with each variable that has a bad value."""
    found = {}
    for name, value in env.items():
        try:
            if url := load({name: value}, cwd=os.sep).team_url:
                from ..team.postgres import Address

                Address(url)
        except InputError as error:
            found[name] = str(error)
        except ImportError:
            found[name] = f"{name} is set, but the `team` extra is not installed."
    return found


def variables(files: Mapping[str, Mapping[str, str]]) -> Iterator[Check]:
    """Check the variables in the environment and in `files`, which maps a path to its `env`."""
    places = {"the environment": os.environ, **files}
    faults = [(where, why) for where, env in places.items() for why in bad_variables(env).values()]
    for where, why in faults:
        yield Check("problem", why, f"Correct it in {where}.")
    if not faults:
        yield Check("ok", "All values are valid.")


def project(config: Config) -> Iterator[Check]:
    here, identities = Project(config.project_path), Identities(config.data_dir)
    if identities.is_disabled(here, identities.of(here)):
        detail = (
            f"subagent-reuse is disabled for {here.key}: nothing is scanned, briefed or shared."
        )
        yield Check("warning", detail, "Run `subagent-reuse enable`, unless you meant it.")
        return
    try:
        if here.git_dir:
            git_command.run(here.root, "rev-parse", "--git-dir")
    except git_command.GitError as error:
        detail = f"Findings cannot be verified in {here.root}, because {error}"
        yield Check("problem", detail, "Make `git status` work there.")
    else:
        yield Check("ok", here.root + ("" if here.git_dir else ", which is not a git repository"))


def history(config: Config, client: str, storage: str) -> Iterator[Check]:
    """Check OpenCode's or Codex's history, which is scanned only after `setup` for that client."""
    remedy = run_setup(f"--client {client}")
    if not (recorded := enabled_clients.read(config.data_dir).get(client)):
        yield Check("problem", f"The history in {storage} is not read.", remedy)
        return
    if recorded != storage:
        yield Check("warning", f"{recorded} is read, but here the client uses {storage}.", remedy)
    reader = registry.clients(config)[client]
    if faults := reader.faults():
        remedy = "If it is locked, try again. If its version is unknown, update subagent-reuse."
        yield from (Check("warning", f"Skipped {fault}", remedy) for fault in faults)
    elif os.path.exists(recorded):
        found = count(sum(map(len, reader.all_transcripts())), "conversation")
        yield Check("ok", f"{found} in {recorded}")
    else:
        yield Check("warning", f"{recorded} does not exist.", "Use the client once.")


def index(config: Config) -> Iterator[Check]:
    with closing(Service(config, waits=True)) as service:
        summary, path = service.scan(verify=True), service.database.path
    yield Check("ok", f"{count(summary.agents, 'agent')} of this project in {path}")
    if summary.damaged_lines:
        where = listing([f"{path} ({lines})" for path, lines in summary.damaged.items()], 3)
        detail = f"{count(summary.damaged_lines, 'damaged or oversized line')} skipped, in {where}."
        yield Check("warning", detail, "Nothing: all other lines are indexed.")
    if skipped := summary.skipped:
        yield Check(
            "warning",
            f"{count(len(skipped), 'transcript')} not read: {listing(skipped, 3)}",
            "Fix their permissions. An unknown version may be known to a newer subagent-reuse. "
            "A fault in the parser is a bug: please report it.",
        )
    for name in glob.glob("index.damaged-*.db", root_dir=config.data_dir):
        detail = f"A damaged index was set aside as {os.path.join(config.data_dir, name)}."
        yield Check("warning", detail, "Delete it if you miss nothing.")


def sqlite() -> Iterator[Check]:
    program.require_fts5()
    yield Check("ok", f"SQLite {sqlite3.sqlite_version}, with FTS5")
