"""The files that the user has denied their coding agents."""

import os
from collections.abc import Iterable
from functools import cache

from ..config import Config
from ..errors import ReuseError
from ..project.project import Project
from .claude import deny_rules
from .claude.settings import Scopes


class DeniedFiles:
    """Claude Code's `deny` rules for `Read`, as they stand now. They count for every client."""

    def __init__(self, config: Config, project: Project, checkout: str) -> None:
        self._roots = list(dict.fromkeys([checkout, project.root, project.key]))
        scopes = Scopes(config, [config.project_path, *self._roots], os.environ)
        if scopes.unreadable:
            raise ReuseError(
                f"{scopes.unreadable[0]} cannot be read as settings, so it is not known which "
                "files you have denied. Findings are withheld until that is fixed."
            )
        self.rules = deny_rules.of(scopes)
        self._is_denied = cache(self._check)

    def any_of(self, paths: Iterable[str]) -> bool:
        """Each path is absolute, or relative to the project."""
        return bool(self.rules) and any(map(self._is_denied, paths))

    def _check(self, path: str) -> bool:
        places = {os.path.join(root, path) for root in self._roots}
        return any(deny_rules.denies(self.rules, place) for place in places)
