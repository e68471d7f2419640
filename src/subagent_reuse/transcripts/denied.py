"""The files that the user has forbidden their coding agents to read."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import islice

from ..config import Config
from ..errors import ReuseError
from ..model import ReadRules
from ..project import wildcards
from ..project.project import Project
from ..text.paths import below
from . import enabled_clients
from .claude import deny_rules
from .claude.settings import Scopes

_MAX_MATCHES = 5000  # A wildcard that matches this many files is taken to match a denied one.


class DeniedFiles:
    """Claude Code's current `deny` rules for reading, and OpenCode's if it is set up.

    Rules from either client's settings apply whichever client is calling. `read_rules` adds the
    rules of the particular agents that will see the answer.
    """

    def __init__(
        self, config: Config, project: Project, checkout: str, read_rules: Iterable[ReadRules] = ()
    ) -> None:
        self._roots = list(dict.fromkeys([checkout, project.root, project.key]))
        scopes = Scopes(config, [config.project_path, *self._roots], os.environ)
        if scopes.unreadable:
            raise ReuseError(
                f"{scopes.unreadable[0]} cannot be read as settings, so it is not known which "
                "files you have denied. Findings are withheld until that is fixed."
            )
        self._claude_rules = deny_rules.of(scopes)
        self._folders = (checkout, project.workdir)
        if "opencode" in enabled_clients.read(config.data_dir):
            # Imported late: the hook must start fast.
            from .opencode import deny_rules as opencode_rules

            folders = [project.workdir, *self._roots]
            read_rules = [*read_rules, *opencode_rules.of(folders, os.environ)]
        self._opencode_rules = set(filter(None, read_rules))
        self.rules = set(map(ascii, self._claude_rules | self._opencode_rules))
        self._is_denied = cache(self._check)

    def any_of(self, paths: Iterable[str]) -> bool:
        """Tell whether any path is denied. Each is absolute, or relative to the project."""
        return bool(self.rules) and any(map(self._is_denied, paths))

    def _check(self, path: str) -> bool:
        if "*" not in path:
            return self._denies(path)
        root = self._roots[0]
        found = list(islice(wildcards.expand(os.path.join(root, path)), _MAX_MATCHES))
        matches = (below(match, root) or match for match in found)
        return len(found) == _MAX_MATCHES or any(map(self._denies, (path, *matches)))

    def _denies(self, path: str) -> bool:
        places = {os.path.join(root, path) for root in self._roots}
        own = os.path.join(self._roots[0], path)
        for rules in self._opencode_rules:
            from .opencode.deny_rules import denies

            if denies(rules, own, self._folders):
                return True
        return any(deny_rules.denies(self._claude_rules, place) for place in places)
