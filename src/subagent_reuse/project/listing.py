"""List a checkout's tracked and unignored files. Outside git, walk the folder instead."""

import os
from collections.abc import Iterator
from functools import cached_property

from .. import limits
from ..errors import ReuseError
from ..text import paths
from . import git, spelling

_NOT_WALKED = {".git", ".claude", ".venv", "venv", "node_modules", "__pycache__"}


class Listing:
    """A checkout's files, including those of submodules and nested clones.

    The constructor raises ReuseError if the list cannot be completed.
    """

    def __init__(self, root: str, deadline: float) -> None:
        self.paths: list[str] = []
        self.tracked: set[str] = set()
        self.uncommitted: set[str] = set()  # new or modified
        self.is_sparse = False  # Some tracked files are not checked out.
        self._root = root
        self._deadline = deadline
        if os.path.exists(os.path.join(root, ".git")):
            self._add_repository("", is_tracked=True)
        else:
            self.paths = list(self._walk())

    def ending_in(self, ending: str) -> list[str]:
        """Return the files whose path ends in these segments. The extension may be left out."""
        ending = spelling.composed(ending, self._root)
        name = ending.rpartition("/")[2]
        return [path for path in self._by_name.get(name, ()) if ends_in(path, ending)]

    def in_any_case(self, path: str) -> list[str]:
        return self._by_lower_case.get(path.lower(), [])

    @cached_property
    def folders(self) -> set[str]:
        nearest = set(map(paths.parent, self.paths))
        return {"", *(folder for path in nearest for folder in paths.ancestors(path))}

    @cached_property
    def extensions(self) -> set[str]:
        return {name.rpartition(".")[2].lower() for name in self._by_name if "." in name}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            name = path.rpartition("/")[2]
            found.setdefault(name, []).append(path)
            if stem := name.rpartition(".")[0]:
                found.setdefault(stem, []).append(path)
        return found

    @cached_property
    def _by_lower_case(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(path.lower(), []).append(path)
        return found

    def _add_repository(self, prefix: str, *, is_tracked: bool) -> None:
        # Each row is "? PATH" if untracked, and otherwise "TAG MODE HASH STAGE<tab>PATH".
        options = ("-z", "-t", "--stage", "--others", "--modified", "--exclude-standard")
        folder = os.path.join(self._root, prefix)
        for row in git.run(folder, "ls-files", *options, deadline=self._deadline).split("\0")[:-1]:
            tag = row[0]
            path = prefix + (row[2:] if tag == "?" else row.partition("\t")[2])
            path = path if path.isascii() else spelling.composed(path, self._root)
            if tag == "C":  # A modified file is listed twice.
                self.uncommitted.add(path)
            elif path.endswith("/") or row.startswith(" 160000", 1):
                self._add_nested(path.rstrip("/"), is_tracked=is_tracked and tag != "?")
            elif tag == "S" and not os.path.lexists(os.path.join(self._root, path)):
                self.is_sparse = True
            else:
                self.paths.append(path)
                (self.tracked if is_tracked and tag != "?" else self.uncommitted).add(path)

    def _add_nested(self, folder: str, *, is_tracked: bool) -> None:
        """Add a submodule or a clone, but not another worktree of the project itself."""
        link = os.path.join(self._root, folder, ".git")
        if os.path.isfile(link):
            with open(link, "rb") as file:
                if not is_tracked and b"/worktrees/" in file.read(limits.PATH_CHARS):
                    return
        if os.path.exists(link):
            self._add_repository(f"{folder}/", is_tracked=is_tracked)

    def _walk(self) -> Iterator[str]:
        count = 0
        for folder, below, names in os.walk(self._root):
            below[:] = [name for name in below if name not in _NOT_WALKED]
            count += len(names)
            if count > limits.WALKED_FILES:
                raise ReuseError(f"outside git, only {limits.WALKED_FILES:,} files are searched")
            prefix = os.path.relpath(folder, self._root).replace(os.sep, "/") + "/"
            for name in names:
                yield spelling.composed((prefix + name).removeprefix("./"), self._root)


def ends_in(path: str, ending: str) -> bool:
    """Tell whether a path ends in these segments. `lib/tax` also matches `src/lib/tax.py`."""
    path, ending = f"/{path}", f"/{ending}"
    return path.endswith(ending) or path.rpartition(".")[0].endswith(ending)
