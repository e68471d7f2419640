"""Every scope of settings that Claude Code honours. They are only read."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...base import lazy
from ...base.config import Config
from ...code.project import Project
from .documents import Documents, Json, items, mapping, strings
from .launch import Launch, managed_places, of_client
from .plugins import Hooks, Plugins

_ALIASES = ("Agent", "Task")
_OUR_PROGRAM = lazy.pattern(r"subagent[-_]reuse")
_HOOK_WORD = lazy.pattern(r"(?<![\w/\\.-])hook(?![\w/\\.-])")
_RULE = lazy.pattern(r"[^\s,(]++(?:\(.*?\)(?=[\s,]|$))?")
_NAME_LIST = lazy.pattern(r"[\w\s|,-]*+")
# What Python and JavaScript read alike, and that cannot take long: no group repeats or is special.
_PLAIN_PATTERN = lazy.pattern(
    r"(?:[\w |,.^$*+?-]|\((?:\?[:!=])?+(?!\?)|\)(?![*+])|\[[\w^-]++\]|\\[wdb.])*+"
)
_MOST_REPEATS = 6


class Scope(NamedTuple):
    path: str
    settings: Json
    folder: str  # of its file, where a rule such as `Read(/a)` may start


class Scopes:
    """The settings in force for a client that works in any of `folders`.

    `launch` and `managed` stand in for this system's processes and managed settings.
    """

    def __init__(
        self,
        config: Config,
        folders: Sequence[str],
        env: Mapping[str, str],
        *,
        launch: Launch | None = None,
        managed: Sequence[str] | None = None,
    ) -> None:
        self._config, self._env = config, env
        self._documents = Documents()
        self._launch = of_client(env) if launch is None else launch
        self.home = env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
        self.folders = list(dict.fromkeys(_with_checkouts(folders)))
        places = managed_places(env) if managed is None else managed
        self.all = [
            Scope(path, self._documents.read(path), os.path.dirname(path))
            for path in dict.fromkeys(self._files(places))
        ]
        self.all += [*self._from_flags(), *self._from_projects()]
        self._hooks = [Hooks(each.path, mapping(each.settings.get("hooks"))) for each in self.all]
        self._hooks += self._from_plugins()
        self.unreadable = self._documents.unreadable

    def rival_hooks(self, tool: str) -> list[str]:
        """Return the files that hold, or may hold, another's PreToolUse hook for a tool."""
        names = _ALIASES if tool in _ALIASES else (tool,)
        rivals = [
            hooks.path
            for hooks in self._hooks
            for group in map(mapping, items(hooks.events.get("PreToolUse")))
            if _covers(group.get("matcher"), names)
            and not all(_is_ours(mapping(hook), hooks.plugin) for hook in items(group.get("hooks")))
        ]
        return list(dict.fromkeys([*rivals, *self.unreadable]))

    def _files(self, managed: Sequence[str]) -> Iterator[str]:
        own = self._config.claude_dir
        yield os.path.join(own, "settings.json")
        yield os.path.join(own, "remote-settings.json")  # what a server manages, as last fetched
        if self._env.get("CLAUDE_CODE_USE_COWORK_PLUGINS"):
            yield os.path.join(own, "cowork_settings.json")
        for folder in self.folders:
            yield os.path.join(folder, ".claude", "settings.json")
            yield os.path.join(folder, ".claude", "settings.local.json")
        for place in [*managed, *self._variable("CLAUDE_CODE_MANAGED_SETTINGS_PATH")]:
            if place.endswith((".plist", ".json")) or place.startswith("HKEY_"):
                yield place
                continue
            yield os.path.join(place, "managed-settings.json")
            drop_ins = os.path.join(place, "managed-settings.d")
            names = self._documents.names_in(drop_ins)
            yield from (os.path.join(drop_ins, name) for name in names if name.endswith(".json"))

    def _from_flags(self) -> Iterator[Scope]:
        launch = self._launch
        for flag in ("--settings", "--managed-settings"):
            for value in launch.values(flag):
                if value.lstrip().startswith("{"):
                    yield Scope(flag, self._documents.parse(flag, value), launch.folder)
                    continue
                path = os.path.join(launch.folder, value)
                # The client has read it, so it was a pipe or has been deleted since.
                is_gone = path.startswith(("/dev/", "/proc/")) or not os.path.exists(path)
                settings = self._documents.refuse(path) if is_gone else self._documents.read(path)
                yield Scope(path, settings, os.path.dirname(path))
        if denied := launch.values("--disallowedTools", "--disallowed-tools", many=True):
            rules = [rule for value in denied for rule in _RULE.findall(value)]
            yield Scope("--disallowedTools", {"permissions": {"deny": rules}}, launch.folder)

    def _from_projects(self) -> Iterator[Scope]:
        """Older clients kept each project's `ignorePatterns` in their own state."""
        path = self._config.claude_json
        projects = mapping(
            self._documents.read(path, only_with=b'"ignorePatterns"').get("projects")
        )
        for folder in self.folders:
            for key, state in projects.items():
                if os.path.normcase(key) == os.path.normcase(folder):
                    patterns = mapping(state).get("ignorePatterns")
                    yield Scope(path, {"ignorePatterns": patterns}, folder)

    def _from_plugins(self) -> Iterator[Hooks]:
        own = self._config.claude_dir
        switches = [mapping(scope.settings.get("enabledPlugins")) for scope in self.all]
        plugins = Plugins(self._documents, switches)
        moved = self._variable("CLAUDE_CODE_PLUGIN_CACHE_DIR", "CLAUDE_CODE_PLUGIN_SEED_DIR")
        for store in [os.path.join(own, "plugins"), os.path.join(own, "cowork_plugins"), *moved]:
            yield from plugins.installed(store)
        for holder in [own, *(os.path.join(folder, ".claude") for folder in self.folders)]:
            yield from plugins.among_skills(os.path.join(holder, "skills"))
        given = self._launch.values("--plugin-dir", "--plugin-dir-no-mcp")
        for path in [*given, *self._variable("CLAUDE_CODE_PLUGIN_DIRS")]:
            yield from plugins.given(os.path.join(self._launch.folder, path))
        if self._launch.values("--plugin-url"):
            self._documents.refuse("--plugin-url")

    def _variable(self, *names: str) -> list[str]:
        found = (path for name in names for path in self._env.get(name, "").split(os.pathsep))
        return [self.home + path[1:] if path[:2] == "~/" else path for path in found if path]


def _with_checkouts(folders: Sequence[str]) -> Iterator[str]:
    for folder in filter(None, folders):
        project = Project(folder)
        yield from (folder, project.workdir, project.root, project.key)


def _covers(matcher: object, names: Sequence[str]) -> bool:
    if not isinstance(matcher, str) or matcher.strip() in ("", "*"):
        return True
    if not {part.strip() for part in re.split("[|,]", matcher)}.isdisjoint(names):
        return True
    if _NAME_LIST.fullmatch(matcher):
        return False
    if sum(map(matcher.count, "*+?")) > _MOST_REPEATS or not _PLAIN_PATTERN.fullmatch(matcher):
        return True
    try:
        return any(re.search(matcher, name) for name in names)
    except (re.error, RecursionError):
        return True


def _is_ours(hook: Json, plugin: str) -> bool:
    command = " ".join([*strings(hook.get("command")), *strings(hook.get("args"))])
    is_launcher = plugin == "subagent-reuse" and "plugin/launch" in command
    return bool((is_launcher or _OUR_PROGRAM.search(command)) and _HOOK_WORD.search(command))
