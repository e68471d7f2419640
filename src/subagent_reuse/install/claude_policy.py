"""Find the Claude Code settings, the user's or managed, that block our server, tools or hook."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..config import SERVER_NAME, Config
from ..tools.catalog import TOOLS
from ..transcripts.claude.documents import Documents, items, strings
from ..transcripts.claude.flags import Launch
from ..transcripts.claude.lines import mapping
from ..transcripts.claude.settings import Scope, Scopes
from .checks import Check


class Policy:
    def __init__(self, config: Config) -> None:
        scopes = Scopes(config, [config.project_path], os.environ, launch=Launch())
        folders = {config.claude_dir, *(os.path.join(f, ".claude") for f in scopes.folders)}
        remote = os.path.join(config.claude_dir, "remote-settings.json")
        found = [scope for scope in scopes.all if scope.path != config.claude_json]
        self.managed = [s for s in found if s.folder not in folders or s.path == remote]
        self.all = [s for s in found if s not in self.managed] + self.managed  # The last wins.
        self.unreadable = scopes.unreadable

    def enabled_plugin(self, prefix: str = f"{SERVER_NAME}@") -> str:
        """Return the id of an enabled plugin that starts with `prefix`, or "".

        The default finds the full plugin, with both server and hook, not the one in `start_plugin`.
        """
        switches: dict[str, object] = {}
        for scope in self.all:
            switches |= mapping(scope.settings.get("enabledPlugins"))
        return next((name for name, on in switches.items() if on and name.startswith(prefix)), "")

    def hook_problems(self, plugin_id: str) -> Iterator[Check]:
        if scope := _turned_on(self.all, "disableAllHooks"):
            yield self._problem(scope, "disableAllHooks", "turns all hooks off")
        is_exempt = any(
            mapping(scope.settings.get("enabledPlugins")).get(plugin_id) for scope in self.managed
        )
        if (scope := _turned_on(self.managed, "allowManagedHooksOnly")) and not is_exempt:
            yield self._problem(scope, "allowManagedHooksOnly", "turns our hook off")

    def server_problems(self, name: str, words: list[str]) -> Iterator[Check]:
        """Yield a problem for each setting that blocks the server.

        `name` is the server's name in the client, and `words` is its command line.
        """
        for scope, entry in _entries(self.all, "deniedMcpServers"):
            if entry in ({"serverName": name}, {"serverCommand": words}):
                yield self._problem(scope, "deniedMcpServers", "blocks the server")
        deciding = self._deciding("allowManagedMcpServersOnly")
        allowed = [mapping(entry) for _, entry in _entries(deciding, "allowedMcpServers")]
        # If the allowlist has any `serverCommand` entry, a match by `serverName` does not count.
        by_command = any("serverCommand" in entry for entry in allowed)
        if ({"serverCommand": words} if by_command else {"serverName": name}) not in allowed:
            for scope in deciding:
                if isinstance(scope.settings.get("allowedMcpServers"), list):
                    yield self._problem(scope, "allowedMcpServers", "leaves the server out")
        for scope, locked in _entries(self.managed, "strictPluginOnlyCustomization"):
            if locked in (True, "mcp") and not name.startswith("plugin:"):
                yield self._problem(scope, "strictPluginOnlyCustomization", "blocks the server")
        for folder in dict.fromkeys(scope.folder for scope in self.managed):
            path = os.path.join(folder, "managed-mcp.json")
            servers = Documents().read(path).get("mcpServers")
            if servers is not None and name not in mapping(servers):
                detail = f"{path} has the only servers that may run, and ours is not among them."
                yield Check("problem", detail, "Ask your administrator to add it.")

    def covered_tools(self, kind: str, prefix: str) -> dict[str, set[str]]:
        """Return the tools that each file's `allow`, `ask` or `deny` rules cover."""
        found = {}
        for scope in self._deciding("allowManagedPermissionRulesOnly"):
            rules = strings(mapping(scope.settings.get("permissions")).get(kind))
            if tools := {
                tool
                for tool in TOOLS
                if prefix in rules or any(fnmatchcase(f"{prefix}__{tool}", r) for r in rules)
            }:
                found[scope.path] = tools
        return found

    @property
    def has_only_managed_rules(self) -> bool:
        return bool(_turned_on(self.managed, "allowManagedPermissionRulesOnly"))

    def _deciding(self, managed_only: str) -> list[Scope]:
        return self.managed if _turned_on(self.managed, managed_only) else self.all

    def _problem(self, scope: Scope, key: str, effect: str) -> Check:
        remedy = "Ask your administrator to change it." if scope in self.managed else "Change it."
        return Check("problem", f"`{key}` in {scope.path} {effect}.", remedy)


def _turned_on(scopes: list[Scope], key: str) -> Scope | None:
    """Return the highest-precedence scope that sets `key`, if that scope sets it to true."""
    last = next((scope for scope in reversed(scopes) if key in scope.settings), None)
    return last if last and last.settings[key] is True else None


def _entries(scopes: list[Scope], key: str) -> list[tuple[Scope, object]]:
    return [(scope, entry) for scope in scopes for entry in items(scope.settings.get(key))]
