"""Our entries in Claude Code's files.

Running clients rewrite .claude.json, so the server is registered through the `claude` command.
"""

import json
import os
from collections.abc import Sequence
from functools import partial

from ..config import SERVER_NAME, Config
from ..errors import ReuseError
from ..model import Json
from ..project.project import Project
from ..text.display import count
from ..tools.catalog import TOOLS
from ..transcripts.claude.versions import FIRST_WITH_BRIEFINGS
from ..transcripts.decoding import parse_version
from . import hooks, program, start_plugin
from .json_file import JsonFile
from .plan import Options, Plan, missing
from .trial import Command, CommandError, which

SCOPES = ("user", "project", "local")
RULES = [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOLS]
TOO_OLD = (
    f"Briefings need Claude Code {'.'.join(map(str, FIRST_WITH_BRIEFINGS))} or later. "
    "The history and the tools work on this version too."
)

_ALLOW = ("permissions", "allow")
_USUAL_PLACES = ("~/.local/bin", "~/.claude/local")


def add(plan: Plan, config: Config, options: Options) -> None:
    scope, words = options.scope, program.command(config.data_dir)
    path, servers = settings_path(config, scope), _servers_path(config, scope)
    old, is_first_setup = registration(config, scope), path not in plan.receipts
    settings = plan.open(JsonFile(path))
    lacking = [rule for rule in RULES if rule not in allowed_tools(settings)]
    if old is None and (lacking or is_first_setup):  # Any existing rules are the user's own.
        plan.receipts[path].rules = allowed_tools(settings)
    if scope == "project":
        plan.receipts[path].missing += missing(servers)

    # Keep the user's own keys, such as `env`. Drop `alwaysLoad`, which version 0.1's setup writes,
    # because it loads every tool into every request.
    entry = (old or {}) | {"type": "stdio", "command": words[0], "args": words[1:]}
    entry.pop("alwaysLoad", None)
    if entry != old:
        plan.changes.append(f"{'update' if old else 'register'} the server in {servers}")
        plan.commands.append(partial(_register, config, scope, old, entry))
    for rule in lacking:
        settings.append(_ALLOW, rule)
    if lacking:
        plan.change(settings, f"allow {count(len(lacking), 'tool')} in {path}")
    command = hooks.command(words) if options.hooks else ""
    _put_hooks(plan, settings, command if options.prompts else "")
    start_plugin.put(plan, config, {path: command})
    if command and is_too_old(version(config)):
        plan.notes.append(f"{TOO_OLD} Run `claude update`.")


def remove(plan: Plan, config: Config, scopes: Sequence[str]) -> None:
    paths = {scope: settings_path(config, scope) for scope in scopes}
    if paths.get("project") == settings_path(config, "user"):  # The project is the home folder.
        del paths["project"]
    for path in paths.values():
        settings = plan.open(JsonFile(path))
        if ours := added_rules(plan, settings):
            plan.change(settings, f"remove {count(len(ours), 'allow rule')} from {path}")
        for rule in ours:
            while rule in allowed_tools(settings):
                settings.remove((*_ALLOW, settings.get(*_ALLOW).index(rule)))
        _put_hooks(plan, settings, "")
    start_plugin.put(plan, config, dict.fromkeys(paths.values(), ""))
    for scope in scopes:
        if registration(config, scope):
            plan.changes.append(f"remove the server from {_servers_path(config, scope)}")
            plan.commands.append(partial(_unregister, config, scope))


def settings_path(config: Config, scope: str) -> str:
    if scope == "user":
        return os.path.join(config.claude_dir, "settings.json")
    name = "settings.json" if scope == "project" else "settings.local.json"
    return os.path.join(config.project_path, ".claude", name)


def allowed_tools(settings: JsonFile) -> list[str]:
    rules = settings.get(*_ALLOW)
    return [rule for rule in RULES if isinstance(rules, list) and rule in rules]


def added_rules(plan: Plan, settings: JsonFile) -> list[str]:
    users_own = plan.receipts[settings.path].rules
    return [rule for rule in allowed_tools(settings) if rule not in users_own]


def registration(config: Config, scope: str) -> Json | None:
    if scope == "local":
        holders = project_states(config)
    else:
        holders = [JsonFile(_servers_path(config, scope)).values]
    servers = (holder.get("mcpServers") for holder in holders)
    entries = (found.get(SERVER_NAME) for found in servers if isinstance(found, dict))
    return next((entry for entry in entries if isinstance(entry, dict)), None)


def project_states(config: Config) -> list[Json]:
    """Return the project's entries under `projects` in .claude.json.

    There can be several, because Claude Code may key an entry by the working directory, the
    checkout's root or the main repository.
    """
    project = Project(config.project_path)
    states = JsonFile(config.claude_json).get("projects")
    return [
        state
        for folder, state in (states.items() if isinstance(states, dict) else ())
        if isinstance(state, dict)
        and Project(folder).workdir in (project.workdir, project.root, project.key)
    ]


def find() -> str | None:
    folders = [os.environ.get("PATH", ""), *map(os.path.expanduser, _USUAL_PLACES)]
    return which("claude", os.pathsep.join(folders))


def run(config: Config, *arguments: str) -> str:
    words = [find() or "claude", *arguments]
    try:
        return Command(words, dict(os.environ), config.project_path).run()
    except CommandError as error:
        raise ReuseError(f"`claude {' '.join(arguments[:2])}` failed: {error}") from error


def version(config: Config) -> str:
    return run(config, "--version").split(" ")[0]


def is_too_old(version: str) -> bool:
    return () < parse_version(version) < FIRST_WITH_BRIEFINGS


def _servers_path(config: Config, scope: str) -> str:
    in_project = os.path.join(config.project_path, ".mcp.json")
    return in_project if scope == "project" else config.claude_json


def _put_hooks(plan: Plan, settings: JsonFile, prompt_command: str) -> None:
    """Set or remove the UserPromptSubmit hook, and remove version 0.1's entries.

    No other hook of ours belongs in a settings file; `start_plugin.py` explains why.
    """
    if hooks.put(settings, "UserPromptSubmit", prompt_command):
        verb = "brief" if prompt_command else "stop briefing"
        plan.change(settings, f"{verb} prompts, in {settings.path}")
    if hooks.put(settings, "PreToolUse", ""):
        plan.change(settings, f"remove version 0.1's PreToolUse hook from {settings.path}")
    if settings.remove(("enabledPlugins", start_plugin.MARKETPLACE_ID)):
        plan.change(settings, f"remove {start_plugin.MARKETPLACE_ID} from {settings.path}")


def _register(config: Config, scope: str, old: Json | None, entry: Json) -> None:
    """Register the server, restoring the old entry on failure.

    `claude mcp add-json` refuses a name that already exists, so the old entry is removed first.
    """
    register = partial(run, config, "mcp", "add-json", "--scope", scope, SERVER_NAME)
    if old is not None:
        _unregister(config, scope)
    try:
        register(json.dumps(entry))
    except ReuseError:
        if old is not None:
            register(json.dumps(old))
        raise


def _unregister(config: Config, scope: str) -> None:
    run(config, "mcp", "remove", "--scope", scope, SERVER_NAME)
