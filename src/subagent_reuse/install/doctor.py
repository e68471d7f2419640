"""Check every part of an installation, and name the remedy for each fault."""

import glob
import os
import shlex
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal

from msgspec import Struct

from ..base.config import Config
from ..base.errors import ReuseError
from ..base.text import count, listing
from ..clients.claude import storage
from ..clients.claude.versions import ignores_briefings, parse_version
from ..service import scans
from ..service.tools import SERVER_NAME, TOOLS
from ..store.database import Database, verify
from . import client, program
from .settings import Settings

_SETUP = "Run `subagent-reuse setup`."
_PLUGIN_SERVER = f"mcp__plugin_{SERVER_NAME}_{SERVER_NAME}"


class Finding(Struct):
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    part: str = ""


def examine(config: Config) -> list[Finding]:
    parts: dict[str, Callable[[Config], Iterator[Finding]]] = {
        "client": _client,
        "registration": _registration,
        "permissions": _permissions,
        "hook": _hook,
        "storage": _storage,
        "index": _index,
    }
    findings = []
    for part, check in parts.items():
        try:
            found = list(check(config))
        except ReuseError as error:
            found = [Finding("problem", str(error))]
        findings += [Finding(f.status, f.detail, f.remedy, part) for f in found]
    return findings


def _client(config: Config) -> Iterator[Finding]:
    claude = client.Client(config)
    version = claude.version()
    if ignores_briefings(parse_version(version)):
        yield Finding(
            "warning", f"Claude Code {version} ignores briefings.", "Run `claude update`."
        )
    else:
        yield Finding("ok", f"Claude Code {version} at {claude.path}")


def _registration(config: Config) -> Iterator[Finding]:
    entries = {s: entry for s in client.SCOPES if (entry := client.registration(config, s))}
    for scope, entry in entries.items():
        given = entry.get("args")
        command = [
            str(word)
            for word in (entry.get("command"), *(given if isinstance(given, list) else ()))
        ]
        if _runs(command, trusted=scope != "project"):
            yield Finding("ok", f"{scope} scope: {shlex.join(command)}")
        else:
            remedy = f"Run `subagent-reuse setup --scope {scope}`."
            yield Finding("problem", f"The command {shlex.join(command)} does not run.", remedy)
    if _has_plugin(config):
        yield Finding("ok", "The plugin is enabled.")
    elif not entries:
        yield Finding("problem", "The server is not registered.", _SETUP)


def _permissions(config: Config) -> Iterator[Finding]:
    server = _PLUGIN_SERVER if _is_plugin_only(config) else f"mcp__{SERVER_NAME}"

    def covered(settings: Settings, kind: str) -> set[str]:
        rules = settings.get("permissions", kind)
        named = set(map(str, rules)) if isinstance(rules, list) else set()
        return {tool for tool in TOOLS if named & {server, f"{server}__*", f"{server}__{tool}"}}

    files = _settings(config)
    blocked = [
        (s, kind, tools) for s in files for kind in ("deny", "ask") if (tools := covered(s, kind))
    ]
    for settings, kind, tools in blocked:
        detail = f"A `{kind}` rule in {settings.path} covers {listing(sorted(tools), 7)}."
        yield Finding("warning", detail, "Remove the rule, unless you meant it.")
    if missing := set(TOOLS).difference(*(covered(settings, "allow") for settings in files)):
        remedy = f"Add `{server}` to permissions.allow." if server == _PLUGIN_SERVER else _SETUP
        yield Finding("problem", f"Not allowed: {listing(sorted(missing), 7)}.", remedy)
    elif not blocked:
        yield Finding("ok", "All seven tools are allowed.")


def _hook(config: Config) -> Iterator[Finding]:
    files = _settings(config)
    hooks = [(settings, hook) for settings in files for *_, hook in settings.hooks()]
    for settings in files:
        if settings.get("disableAllHooks") is True:
            yield Finding(
                "warning", f"{settings.path} turns all hooks off.", "Remove `disableAllHooks`."
            )
    for settings, hook in hooks:
        command = str(hook["command"]).rpartition(" hook")[0]
        if _runs(_words(command), trusted=settings.path == client.settings_path(config, "user")):
            yield Finding("ok", f"Installed in {settings.path}")
        else:
            yield Finding("problem", f"The hook's command {command} does not run.", _SETUP)
    if not hooks and _has_plugin(config):
        yield Finding("ok", "The plugin brings it.")
    elif not hooks:
        yield Finding("warning", "It is not installed, so no spawn is briefed.", _SETUP)


def _storage(config: Config) -> Iterator[Finding]:
    if not os.path.isdir(config.projects_dir):
        remedy = "Use Claude Code once, or set CLAUDE_PROJECTS_DIR if its history is elsewhere."
        yield Finding("warning", f"{config.projects_dir} does not exist.", remedy)
    elif not os.access(config.projects_dir, os.R_OK | os.X_OK):
        yield Finding("problem", f"{config.projects_dir} cannot be read.", "Fix its permissions.")
    else:
        folders = count(len(storage.all_folders(config.projects_dir)), "project folder")
        yield Finding("ok", f"{folders} in {config.projects_dir}")


def _index(config: Config) -> Iterator[Finding]:
    def check(connection: sqlite3.Connection) -> scans.Summary:
        verify(connection)
        return scans.scan_and_sum_up(config, connection, all_projects=False, meter=None)

    with closing(Database(config.data_dir)) as database:
        summary = database.attempt(check)
    yield Finding("ok", f"{count(summary.agents, 'agent')} of this project in {database.path}")
    if summary.damaged_lines:
        where = listing([f"{path} ({lines})" for path, lines in summary.damaged.items()], 3)
        detail = f"{count(summary.damaged_lines, 'damaged or oversized line')} skipped, in {where}."
        yield Finding("warning", detail, "Nothing: all other lines are indexed.")
    if summary.skipped:
        detail = (
            f"{count(len(summary.skipped), 'transcript')} not read: {listing(summary.skipped, 3)}"
        )
        yield Finding(
            "warning",
            detail,
            "Fix their permissions. A fault in the parser is a bug: please report it.",
        )
    for name in glob.glob("index.damaged-*.db", root_dir=config.data_dir):
        detail = f"A damaged index was set aside as {os.path.join(config.data_dir, name)}."
        yield Finding("warning", detail, "Delete it if you miss nothing.")


def _settings(config: Config) -> list[Settings]:
    paths = dict.fromkeys(client.settings_path(config, scope) for scope in client.SCOPES)
    return [Settings(path) for path in paths]


def _has_plugin(config: Config) -> bool:
    enabled = [settings.get("enabledPlugins") for settings in _settings(config)]
    return any(
        on and name.startswith(f"{SERVER_NAME}@")
        for plugins in enabled
        if isinstance(plugins, dict)
        for name, on in plugins.items()
    )


def _is_plugin_only(config: Config) -> bool:
    return _has_plugin(config) and not any(client.registration(config, s) for s in client.SCOPES)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _runs(command: list[str], *, trusted: bool) -> bool:
    """Tell whether a command is there. One that a project's files name is never run."""
    found = shutil.which(command[0]) if command else None
    if found is None or command[1:] != program.ARGUMENTS or not trusted:
        return found is not None
    try:
        done = subprocess.run([*command, "--version"], capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
