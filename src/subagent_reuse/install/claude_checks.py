"""What `doctor` checks for Claude Code."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property

from ..config import SERVER_NAME, Config
from ..errors import ReuseError
from ..model import Json
from ..project.project import Project
from ..text.display import count, listing
from ..tools.catalog import TOOLS
from ..transcripts.claude import storage
from ..transcripts.claude.documents import items, strings
from ..transcripts.claude.hook import ClaudeHook
from ..transcripts.claude.lines import mapping
from . import checks, claude, hooks, program, start_plugin
from .checks import Check, Parts, run_setup
from .claude_policy import Policy
from .json_file import JsonFile
from .trial import Command, variables

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def parts(config: Config) -> Parts:
    doctor = _Doctor(config)
    return {
        "client": doctor.client,
        "registration": doctor.registration,
        "permissions": doctor.permissions,
        "hook": doctor.hook,
        "briefings": doctor.briefings,
        "storage": doctor.storage,
        "variables": doctor.variables,
    }


class _Doctor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._policy = Policy(config)
        self._plugin = self._policy.enabled_plugin()
        self._settings_env = {s.path: variables(s.settings.get("env")) for s in self._policy.all}
        # Leave out the project's `env` settings, which could make `doctor` run the project's code.
        self._env = os.environ | self._settings_env[claude.settings_path(config, "user")]
        self._env["CLAUDE_PROJECT_DIR"] = config.project_path

    def client(self) -> Iterator[Check]:
        if not (path := claude.find()):
            raise ReuseError("The `claude` command was not found. Put it on your PATH.")
        yield Check("ok", f"Claude Code {self._version} at {path}")

    def registration(self) -> Iterator[Check]:
        for scope, entry in self._entries.items():
            command, remedy = self._server_command(entry), _remedy(scope)
            own = Command(program.command(self._config.data_dir), self._env, command.folder)
            may_start = scope != "project" or command.words == own.words
            started = own if scope == "project" and may_start else command
            yield checks.server(started, f"{scope} scope", remedy, may_start=may_start)
            yield from self._isolation(command, f"The {scope} scope's server", remedy)
            yield from self._server_problems(SERVER_NAME, command.words, scope)
            if entry.get("alwaysLoad"):
                yield Check("warning", "`alwaysLoad` adds every tool to every request.", remedy)
        if self._plugin:
            yield Check("ok", "The plugin is enabled.")
        if self._plugin and not self._entries:
            yield from self._server_problems(f"plugin:{SERVER_NAME}:{SERVER_NAME}", [], "plugin")
        elif not self._entries:
            yield Check("problem", "The server is not registered.", run_setup())

    def permissions(self) -> Iterator[Check]:
        for scope in claude.SCOPES:
            JsonFile(claude.settings_path(self._config, scope))  # Raises if the file is invalid.
        for path in self._policy.unreadable:
            yield Check("problem", f"{path} cannot be read as settings.", "Fix that file.")
        prefix, remedy = f"mcp__{SERVER_NAME}", run_setup()
        if self._plugin and not self._entries:
            prefix = f"mcp__plugin_{SERVER_NAME}_{SERVER_NAME}"
            remedy = f"Add `{prefix}` to permissions.allow."
        if self._policy.has_only_managed_rules:
            remedy = f"Ask your administrator to allow `{prefix}`: only managed rules count."
        faults = [
            Check(
                "problem" if kind == "deny" and len(tools) == len(TOOLS) else "warning",
                f"A `{kind}` rule in {path} covers {listing(sorted(tools), 7)}.",
                "Remove the rule, unless you meant it.",
            )
            for kind in ("deny", "ask")
            for path, tools in self._policy.covered_tools(kind, prefix).items()
        ]
        if lacking := set(TOOLS).difference(*self._policy.covered_tools("allow", prefix).values()):
            faults.append(Check("problem", f"Not allowed: {listing(sorted(lacking), 7)}.", remedy))
        yield from faults or [Check("ok", "All seven tools are allowed.")]

    def hook(self) -> Iterator[Check]:
        if self._plugin:
            yield Check("ok", "The plugin brings it.")
        if self._has_start_plugin:
            manifest = JsonFile(start_plugin.manifest_path(self._config))
            yield from self._try_hooks(manifest, "SubagentStart", "subagents", "user")
            if not hooks.find(manifest, "SubagentStop"):
                detail = "A resumed agent may not be told which files have changed."
                yield Check("warning", f"The hook is version 0.1's. {detail}", self._setup_again)
        elif not self._plugin:
            detail = "It is not installed for this project, so no subagent is briefed."
            yield Check("warning", detail, self._setup_again)
        for scope in claude.SCOPES:
            settings = JsonFile(claude.settings_path(self._config, scope))
            yield from self._try_hooks(settings, "UserPromptSubmit", "prompts", scope)
            if hooks.find(settings, "PreToolUse"):
                detail = f"The PreToolUse hook in {settings.path} no longer briefs anyone."
                is_replaced = self._plugin or self._has_start_plugin
                yield Check("warning" if is_replaced else "problem", detail, _remedy(scope))

    def briefings(self) -> Iterator[Check]:
        if not (self._plugin or self._has_start_plugin):
            return
        faults = list(self._policy.hook_problems(self._plugin or start_plugin.ID))
        if claude.is_too_old(self._version):
            faults.append(Check("warning", claude.TOO_OLD, "Run `claude update`."))
        elif self._policy.enabled_plugin(start_plugin.MARKETPLACE_ID):
            faults.append(Check("warning", "They rely on version 0.1's marketplace.", run_setup()))
        elif not self._loaded_plugins() & {self._plugin, start_plugin.ID}:
            detail = f"Claude Code does not load the plugin {self._plugin or start_plugin.ID}."
            remedy = (
                "Enable it with `claude plugin enable`. If `claude plugin list` does not show it, "
                "safe mode or managed settings such as `strictKnownMarketplaces` block it."
            )
            faults.append(Check("problem", detail, remedy))
        yield from faults or [Check("ok", "Claude Code loads the hook, and nothing turns it off.")]

    def storage(self) -> Iterator[Check]:
        folder = self._config.projects_dir
        if not os.path.isdir(folder):
            remedy = "Use Claude Code once, or set CLAUDE_PROJECTS_DIR if its history is elsewhere."
            yield Check("warning", f"{folder} does not exist.", remedy)
        elif not os.access(folder, os.R_OK | os.X_OK):
            yield Check("problem", f"{folder} cannot be read.", "Fix its permissions.")
        else:
            projects = count(len(storage.all_folders(folder)), "project folder")
            yield Check("ok", f"{projects} in {folder}")

    def variables(self) -> Iterator[Check]:
        return checks.variables(self._settings_env)

    @cached_property
    def _version(self) -> str:
        return claude.version(self._config)

    @cached_property
    def _entries(self) -> dict[str, Json]:
        return {s: entry for s in claude.SCOPES if (entry := claude.registration(self._config, s))}

    @property
    def _setup_again(self) -> str:
        return _remedy(next(iter(self._entries), "user"))

    @cached_property
    def _has_start_plugin(self) -> bool:
        hook = ClaudeHook({}, {"CLAUDE_PLUGIN_ROOT": start_plugin.folder(self._config)})
        manifest = JsonFile(start_plugin.manifest_path(self._config))
        is_there = bool(hooks.find(manifest, "SubagentStart"))
        return is_there and hook.applies(self._config, Project(self._config.project_path))

    def _loaded_plugins(self) -> set[str]:
        """Ask Claude Code which plugins it loads, as many settings and variables can block one."""
        try:
            listed = items(json.loads(claude.run(self._config, "plugin", "list", "--json")))
        except ValueError as error:
            raise ReuseError("`claude plugin list --json` printed no JSON.") from error
        return {str(plugin.get("id")) for plugin in map(mapping, listed) if plugin.get("enabled")}

    def _server_command(self, entry: Json) -> Command:
        def expand(text: object) -> str:
            return _VARIABLE.sub(
                lambda found: self._env.get(found[1], found[0] if found[2] is None else found[2]),
                str(text),
            )

        words = [entry.get("command"), *items(entry.get("args"))]
        own = {name: expand(value) for name, value in variables(entry.get("env")).items()}
        return Command(list(map(expand, words)), self._env | own, self._config.project_path)

    def _server_problems(self, name: str, words: list[str], scope: str) -> Iterator[Check]:
        yield from self._policy.server_problems(name, words)
        states = claude.project_states(self._config)
        keys = ["disabledMcpServers"]
        if scope == "project":
            states += (found.settings for found in self._policy.all)
            keys.append("disabledMcpjsonServers")
        for key in keys:
            if any(name in strings(state.get(key)) for state in states):
                detail = f"The server is turned off for this project, under `{key}`."
                yield Check("problem", detail, "Turn it on with `/mcp`, or remove that entry.")

    def _try_hooks(self, file: JsonFile, event: str, what: str, scope: str) -> Iterator[Check]:
        remedy = self._setup_again if what == "subagents" else _remedy(scope)
        for text in hooks.find(file, event).values():
            command = Command(hooks.program_in(text), self._env, self._config.project_path)
            may_start = scope == "user" and command.words[-2:] == ["-m", program.MODULE]
            yield checks.hook(command, file.path, what, remedy, may_start=may_start)
            yield from self._isolation(command, "The hook", remedy)

    def _isolation(self, command: Command, what: str, remedy: str) -> Iterator[Check]:
        detail = f"{what} starts without `python -I`, so PYTHONPATH can make it run project code."
        if command.is_isolated:
            return
        if any(env.get("PYTHONPATH") for env in (command.env, *self._settings_env.values())):
            yield Check("problem", f"{detail} That variable is set.", remedy)
        else:
            yield Check("warning", detail, remedy)


def _remedy(scope: str) -> str:
    return run_setup("" if scope == "user" else f"--scope {scope}")
