"""Check every part of an installation, and name the remedy for each fault."""

import glob
import os
import shlex
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Literal

from msgspec import Struct

from ..config import SERVER_NAME, Config
from ..errors import ReuseError
from ..text.display import count, listing
from ..tools.catalog import TOOLS
from ..tools.service import Service
from ..transcripts.claude import storage
from . import client, program, sqlite_notes
from .settings import Settings
from .trial import Command, TrialError, variables

_SETUP = "Run `subagent-reuse setup`."
_PLUGIN_SERVER = f"mcp__plugin_{SERVER_NAME}_{SERVER_NAME}"


class Check(Struct):
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    part: str = ""


Parts = dict[str, Callable[[Config], Iterator[Check]]]


def examine(config: Config) -> list[Check]:
    parts: Parts = {
        "client": _client,
        "registration": _registration,
        "permissions": _permissions,
        "hook": _hook,
        "storage": _storage,
    }
    return examine_parts(config, parts)


def examine_parts(config: Config, parts: Parts) -> list[Check]:
    """Check one client's parts, and then those that all share."""
    checks = []
    for part, examine_part in (parts | {"index": _index, "sqlite": _sqlite}).items():
        try:
            found = list(examine_part(config))
        except ReuseError as error:
            found = [Check("problem", str(error))]
        checks += [Check(f.status, f.detail, f.remedy, part) for f in found]
    return checks


def _client(config: Config) -> Iterator[Check]:
    claude = client.Client(config)
    yield Check("ok", f"Claude Code {claude.version()} at {claude.path}")


def _registration(config: Config) -> Iterator[Check]:
    entries = {s: entry for s in client.SCOPES if (entry := client.registration(config, s))}
    for scope, entry in entries.items():
        command = Command.of_server(entry, _environment(config), config.project_path)
        remedy = f"Run `subagent-reuse setup --scope {scope}`."
        yield _server(config, scope, command, remedy)
        yield from _isolation(config, command, f"The {scope} scope's server", remedy)
    if client.has_plugin(config):
        yield Check("ok", "The plugin is enabled.")
    elif not entries:
        yield Check("problem", "The server is not registered.", _SETUP)


def _server(config: Config, scope: str, command: Command, remedy: str) -> Check:
    shown = shlex.join(command.words)
    is_trusted = scope != "project" and not command.is_in_project
    if not is_trusted and command.words == (own := program.command(config.data_dir)):
        command, is_trusted = Command(own, _environment(config), command.folder), True
    return try_server(command, f"{scope} scope", shown, remedy, is_trusted=is_trusted)


def try_server(command: Command, where: str, shown: str, remedy: str, *, is_trusted: bool) -> Check:
    try:
        if not is_trusted:
            command.find()
            return Check("ok", f"{where}: {shown} (the project's, so it was not started)")
        tools = command.tools()
    except TrialError as error:
        return Check("problem", f"The command {shown} does not run: {error}", remedy)
    if missing := [tool for tool in TOOLS if tool not in tools]:
        return Check("problem", f"The command {shown} lacks {listing(missing, 7)}.", remedy)
    return Check("ok", f"{where}: {shown} serves {count(len(tools), 'tool')}")


def _isolation(config: Config, command: Command, what: str, remedy: str) -> Iterator[Check]:
    if command.is_isolated:
        return
    detail = f"{what} starts without `python -I`, so PYTHONPATH can make it run a project's code."
    places = [command.env, *(variables(s.get("env")) for s in _readable_settings(config))]
    if any(env.get("PYTHONPATH") for env in places):
        yield Check("problem", f"{detail} That variable is set.", remedy)
    else:
        yield Check("warning", detail, remedy)


def _permissions(config: Config) -> Iterator[Check]:
    server = _PLUGIN_SERVER if _is_plugin_only(config) else f"mcp__{SERVER_NAME}"

    def covered(settings: Settings, kind: str) -> set[str]:
        rules = settings.get("permissions", kind)
        named = set(map(str, rules)) if isinstance(rules, list) else set()
        return {tool for tool in TOOLS if named & {server, f"{server}__*", f"{server}__{tool}"}}

    files = client.all_settings(config)
    blocked = [
        (s, kind, tools) for s in files for kind in ("deny", "ask") if (tools := covered(s, kind))
    ]
    for settings, kind, tools in blocked:
        detail = f"A `{kind}` rule in {settings.path} covers {listing(sorted(tools), 7)}."
        yield Check("warning", detail, "Remove the rule, unless you meant it.")
    if missing := set(TOOLS).difference(*(covered(settings, "allow") for settings in files)):
        remedy = f"Add `{server}` to permissions.allow." if server == _PLUGIN_SERVER else _SETUP
        yield Check("problem", f"Not allowed: {listing(sorted(missing), 7)}.", remedy)
    elif not blocked:
        yield Check("ok", "All seven tools are allowed.")


def _hook(config: Config) -> Iterator[Check]:
    files = client.all_settings(config)
    hooks = [(settings, found) for settings in files for *_, found in settings.hooks()]
    for settings in files:
        if settings.get("disableAllHooks") is True:
            yield Check(
                "warning", f"{settings.path} turns all hooks off.", "Remove `disableAllHooks`."
            )
    for settings, found in hooks:
        yield from _one_hook(config, settings, str(found["command"]).rpartition(" hook")[0])
    if not hooks and client.has_plugin(config):
        yield Check("ok", "The plugin brings it.")
    elif not hooks:
        yield Check("warning", "It is not installed, so no spawn is briefed.", _SETUP)


def _one_hook(config: Config, settings: Settings, text: str) -> Iterator[Check]:
    scope = next(s for s in client.SCOPES if client.settings_path(config, s) == settings.path)
    remedy = _SETUP if scope == "user" else f"Run `subagent-reuse setup --scope {scope}`."
    words = _words(text)
    command = Command([*words, "--version"], _environment(config), config.project_path)
    try:
        command.find()
        if scope == "user" and not command.is_in_project and words[-2:] == ["-m", program.MODULE]:
            command.finish()
    except TrialError as error:
        yield Check("problem", f"The hook's command {text} does not run: {error}", remedy)
    else:
        yield Check("ok", f"Installed in {settings.path}")
        yield from _isolation(config, command, "The hook", remedy)


def _storage(config: Config) -> Iterator[Check]:
    if not os.path.isdir(config.projects_dir):
        remedy = "Use Claude Code once, or set CLAUDE_PROJECTS_DIR if its history is elsewhere."
        yield Check("warning", f"{config.projects_dir} does not exist.", remedy)
    elif not os.access(config.projects_dir, os.R_OK | os.X_OK):
        yield Check("problem", f"{config.projects_dir} cannot be read.", "Fix its permissions.")
    else:
        folders = count(len(storage.all_folders(config.projects_dir)), "project folder")
        yield Check("ok", f"{folders} in {config.projects_dir}")


def _index(config: Config) -> Iterator[Check]:
    with closing(Service(config, waits=True)) as service:
        summary, path = service.scan(verify=True), service.database.path
    yield Check("ok", f"{count(summary.agents, 'agent')} of this project in {path}")
    if summary.damaged_lines:
        where = listing([f"{path} ({lines})" for path, lines in summary.damaged.items()], 3)
        detail = f"{count(summary.damaged_lines, 'damaged or oversized line')} skipped, in {where}."
        yield Check("warning", detail, "Nothing: all other lines are indexed.")
    if summary.skipped:
        detail = (
            f"{count(len(summary.skipped), 'transcript')} not read: {listing(summary.skipped, 3)}"
        )
        yield Check(
            "warning",
            detail,
            "Fix their permissions. An unknown version may be known to a newer subagent-reuse. "
            "A fault in the parser is a bug: please report it.",
        )
    for name in glob.glob("index.damaged-*.db", root_dir=config.data_dir):
        detail = f"A damaged index was set aside as {os.path.join(config.data_dir, name)}."
        yield Check("warning", detail, "Delete it if you miss nothing.")


def _sqlite(_: Config) -> Iterator[Check]:
    sqlite_notes.require_fts5()
    yield Check("ok", f"SQLite {sqlite3.sqlite_version}, with FTS5")


def _readable_settings(config: Config, *scopes: str) -> Iterator[Settings]:
    for scope in scopes or client.SCOPES:
        with suppress(ReuseError):  # Another check reports it.
            yield Settings(client.settings_path(config, scope))


def _environment(config: Config) -> dict[str, str]:
    """Return what the client passes on, less a project's `env`, which could choose what runs."""
    env = dict(os.environ)
    for settings in _readable_settings(config, "user"):
        env |= variables(settings.get("env"))
    return env | {"CLAUDE_PROJECT_DIR": config.project_path}


def _is_plugin_only(config: Config) -> bool:
    return client.has_plugin(config) and not any(
        client.registration(config, s) for s in client.SCOPES
    )


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
