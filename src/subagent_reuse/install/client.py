"""Claude Code's own command, and where it keeps each scope's configuration.

Running clients rewrite .claude.json, so it is only read here, and changed through the command.
"""

import json
import os
import subprocess

from ..config import SERVER_NAME, Config
from ..errors import ReuseError
from ..model import Json
from ..project.project import Project
from ..text.display import one_line
from . import search_path
from .settings import PLUGINS, JsonFile, Settings

SCOPES = ("user", "project", "local")

_USUAL_PLACES = ("~/.local/bin", "~/.claude/local")


def settings_path(config: Config, scope: str) -> str:
    if scope == "user":
        return os.path.join(config.claude_dir, "settings.json")
    name = "settings.json" if scope == "project" else "settings.local.json"
    return os.path.join(config.project_path, ".claude", name)


def all_settings(config: Config) -> list[Settings]:
    """Return each scope's file, the one that takes precedence last."""
    paths = dict.fromkeys(settings_path(config, scope) for scope in SCOPES)
    return [Settings(path) for path in paths]


def enabled_plugins(config: Config) -> Json:
    found = [settings.get(PLUGINS) for settings in all_settings(config)]
    return {name: on for one in found if isinstance(one, dict) for name, on in one.items()}


def has_plugin(config: Config) -> bool:
    plugins = enabled_plugins(config)
    return any(on and name.startswith(f"{SERVER_NAME}@") for name, on in plugins.items())


def servers_path(config: Config, scope: str) -> str:
    return (
        os.path.join(config.project_path, ".mcp.json") if scope == "project" else config.claude_json
    )


def registration(config: Config, scope: str) -> Json | None:
    file = JsonFile(servers_path(config, scope))
    if scope != "local":
        found = [file.get("mcpServers", SERVER_NAME)]
    else:  # Clients differ in which of these folders they file it under.
        project = Project(config.project_path)
        folders = {project.workdir, project.root, project.key}
        names = [n for n in file.get("projects") or {} if Project(n).workdir in folders]
        found = [file.get("projects", name, "mcpServers", SERVER_NAME) for name in names]
    return next((entry for entry in found if isinstance(entry, dict)), None)


class Client:
    def __init__(self, config: Config) -> None:
        elsewhere = os.pathsep.join(map(os.path.expanduser, _USUAL_PLACES))
        found = search_path.find("claude", os.environ.get("PATH", "") + os.pathsep + elsewhere)
        if found is None:
            raise ReuseError(
                "The `claude` command was not found. Install Claude Code, or put it on your PATH, "
                "and try again."
            )
        self.path = found
        self._folder = config.project_path if os.path.isdir(config.project_path) else None

    def version(self) -> str:
        return self._run("--version").split(" ")[0]

    def register(self, scope: str, entry: Json) -> None:
        # `mcp add` has no way to say alwaysLoad.
        self._run("mcp", "add-json", "--scope", scope, SERVER_NAME, json.dumps(entry))

    def unregister(self, scope: str) -> None:
        self._run("mcp", "remove", "--scope", scope, SERVER_NAME)

    def _run(self, *arguments: str) -> str:
        name = " ".join(["claude", *arguments[:2]])
        try:
            done = subprocess.run(
                [self.path, *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=120,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ReuseError(f"`{name}` could not be run: {error}") from error
        if done.returncode:
            raise ReuseError(f"`{name}` failed: {one_line(done.stderr or done.stdout, 400)}")
        return done.stdout.strip()
