"""Every scope of settings that Claude Code honours. They are only read."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...config import Config
from ...model import Json
from ...project.project import Project
from .documents import Documents
from .flags import Launch, managed_places, of_client
from .lines import mapping

_RULE = re.compile(r"[^\s,(]++(?:\(.*?\)(?=[\s,]|$))?")


class Scope(NamedTuple):
    path: str
    settings: Json
    folder: str  # the base folder for a rule such as `Read(/a)`, usually that of the file


class Scopes:
    """The settings in force for a client that works in any of `folders`.

    If given, `launch` replaces the client's command line as found on this system, and `managed`
    replaces the system's locations of managed settings.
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
        self.unreadable = self._documents.unreadable

    def _files(self, managed: Sequence[str]) -> Iterator[str]:
        own = self._config.claude_dir
        yield os.path.join(own, "settings.json")
        yield os.path.join(own, "remote-settings.json")  # cached server-managed settings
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
                # The client read this path at startup. If it was a pipe or has been deleted since,
                # its rules cannot be known, so it counts as unreadable.
                is_gone = path.startswith(("/dev/", "/proc/")) or not os.path.exists(path)
                settings = self._documents.refuse(path) if is_gone else self._documents.read(path)
                yield Scope(path, settings, os.path.dirname(path))
        if denied := launch.values("--disallowedTools", "--disallowed-tools", many=True):
            rules = [rule for value in denied for rule in _RULE.findall(value)]
            yield Scope("--disallowedTools", {"permissions": {"deny": rules}}, launch.folder)

    def _from_projects(self) -> Iterator[Scope]:
        """Older clients kept each project's `ignorePatterns` in their state file, .claude.json."""
        path = self._config.claude_json
        projects = mapping(
            self._documents.read(path, only_with=b'"ignorePatterns"').get("projects")
        )
        for folder in self.folders:
            for key, state in projects.items():
                if os.path.normcase(key) == os.path.normcase(folder):
                    patterns = mapping(state).get("ignorePatterns")
                    yield Scope(path, {"ignorePatterns": patterns}, folder)

    def _variable(self, *names: str) -> list[str]:
        found = (path for name in names for path in self._env.get(name, "").split(os.pathsep))
        return [self.home + path[1:] if path[:2] == "~/" else path for path in found if path]


def _with_checkouts(folders: Sequence[str]) -> Iterator[str]:
    for folder in filter(None, folders):
        project = Project(folder)
        yield from (folder, project.workdir, project.root, project.key)
