"""Work out which of the project's files a text names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..text import paths, prose
from ..text.prose import Mention
from . import spelling
from .checkout import Checkout
from .listing import ends_in
from .project import Project


class Named(NamedTuple):
    files: dict[str, list[Mention]]  # each file, with the places where the text names it
    missing: list[str]  # words that look like a path, but match no file


class Resolver:
    """Resolves the paths in a text, given the files that its author read (`known`).

    A partial path means a known file if one matches. Otherwise it means every project file that
    matches.
    """

    def __init__(self, project: Project, checkout: Checkout, known: Iterable[str]) -> None:
        self._project = project
        self._checkout = checkout
        self._known = set(known)
        self._by_stem: dict[str, list[str]] = {}
        for path in sorted(self._known):
            self._by_stem.setdefault(_stem(path), []).append(path)

    def named_in(self, text: str, *, only_known: bool = False) -> Named:
        """Return the files that a text names.

        `only_known` matches only the known files, which avoids the slow listing of the project.
        """
        named = Named({}, [])
        for mention in prose.mentions(text):
            if not (path := self._relative(mention.path)):
                continue
            found = self._among_known(path)
            if not only_known:
                found += self._exactly(path) if found else self._in_project(path)
            for file in found:
                named.files.setdefault(file, []).append(mention)
            if not (found or only_known or self._checkout.is_folder(path)):
                named.missing.append(path)
        for mention in prose.plain_names(text):
            path = self._relative(mention.path) or ""
            if path in self._known or (not only_known and self._exactly(path)):
                named.files.setdefault(path, []).append(mention)
        return named

    def _relative(self, written: str) -> str | None:
        """Return a path, or the end of one, without `./`, `@/` or what comes before `...`."""
        if paths.is_absolute(written):
            inside = self._project.relative(written)
            if inside is not None or not self._among_known(written.lstrip("/")):
                return inside
        path = written.replace("\\", "/")
        path = path.lower() if self._project.windows else path
        path = re.sub(r"^(?:.*(?<!\[)(?:\.\.\.|…))?(?:[.@~$]{0,2}/|@)*+", "", path)
        path = re.sub(r"^\.claude/worktrees/[^/]++/", "", path)
        return spelling.composed(path.rstrip("/"), self._checkout.root)

    def _among_known(self, path: str) -> list[str]:
        if path in self._known:
            return [path]
        # `shop/src/a.py` can be `src/a.py`, with the project's own folder in front.
        shorter = path.partition("/")[2]
        if shorter in self._known and not self._checkout.exists(path):
            return [shorter]
        return [file for file in self._by_stem.get(_stem(path), ()) if ends_in(file, path)]

    def _exactly(self, path: str) -> list[str]:
        return [path] if path not in self._known and self._checkout.exists(path) else []

    def _in_project(self, path: str) -> list[str]:
        if ".." in path.split("/"):
            return []
        if found := self._exactly(path) or self._checkout.ending_in(path):
            return found
        return self._exactly(path.partition("/")[2]) if "/" in path else []


def _stem(path: str) -> str:
    return paths.name(path).lstrip(".").partition(".")[0]
