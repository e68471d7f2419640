"""List and search a checkout's files: through git, or else by walking a small folder."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from ..base import limits, paths, spelling
from .disk import Disk
from .migrations import has_own_folder
from .symbols import PROSE_TYPES

if TYPE_CHECKING:
    from subprocess import Popen

Occurrences = list[tuple[str, str]]  # a file, and the text of a line

_GIT_SECONDS = 2.0
_NOT_WALKED = {"node_modules", "__pycache__", "venv", "target", "dist", "build"}
# A name in these is no use of it.
_NOT_CODE = (*PROSE_TYPES, "lock", "jsonl", "log", "map")


class Tree:
    """Each answer is None if it could not be had in time."""

    def __init__(self, disk: Disk, deadline: float) -> None:
        self._disk = disk
        self._deadline = deadline
        self._is_git = os.path.exists(os.path.join(disk.root, ".git"))
        self._occurrences: dict[str, Occurrences | None] = {}
        self._tracked = ""

    @contextmanager
    def listing_meanwhile(self) -> Iterator[None]:
        """Have git work out `tracked` during other work: in a large repository it takes a while."""
        started = self._start("ls-files", "-z") if self._is_git and not self._tracked else None
        try:
            yield
        finally:
            self._tracked = self._tracked or "\0" + (self._output(started) or "")

    @property
    def tracked(self) -> str:
        """Return the paths that git tracks, each between NULs: a large list is slow to split."""
        with self.listing_meanwhile():
            pass
        return self._tracked

    @cached_property
    def known(self) -> str:
        """Return `tracked`, or outside git the same for the files that are there."""
        return self.tracked if self._is_git else "\0".join(["", *(self._walked or ()), ""])

    @cached_property
    def everything(self) -> list[str] | None:
        """Return the files that are not ignored, tracked or not."""
        if not self._is_git:
            return self._walked
        listed = self._git("ls-files", "-zco", "--exclude-standard")
        if listed is None:
            return None
        found = listed.split("\0")[:-1]
        return found if listed.isascii() else [spelling.composed(p, self._disk.root) for p in found]

    def origin(self) -> str:
        """Return the URL of the `origin` remote, or ""."""
        return (self._git("config", "--get", "remote.origin.url") or "").strip()

    def ending_in(self, ending: str, most: int) -> list[str]:
        """Return known files whose path ends in these segments."""
        found: list[str] = []
        for form in sorted(spelling.forms(ending)):
            text, at = self.known, -1
            while len(found) < most and (at := text.find(f"{form}\0", at + 1)) > 0:
                if text[at - 1] in "/\0":
                    found.append(text[text.rfind("\0", 0, at) + 1 : at + len(form)])
        return [spelling.composed(path, self._disk.root) for path in found]

    def beside(self, path: str) -> list[str]:
        """Return the files of its type that sort after a path in its folder."""
        own_name = f"/{paths.name(path)}" if has_own_folder(path) else ""
        folder = paths.parent(path.removesuffix(own_name))
        try:
            names = os.listdir(os.path.join(self._disk.root, self._disk.spelling(folder)))
        except (OSError, ValueError):
            return []
        others = (f"{folder}/{name}" if folder else name for name in names)
        others = (spelling.composed(other, self._disk.root) for other in others)
        if own_name:
            others = (other + own_name for other in others if self._disk.exists(other + own_name))
        alike = (other for other in others if paths.file_type(other) == paths.file_type(path))
        own = paths.natural_order(path)
        return [other for other in alike if paths.natural_order(other) > own]

    def occurrences(self, name: str) -> Occurrences | None:
        if name not in self._occurrences:
            found = self._grep(name) if self._is_git else self._scan(name)
            self._occurrences[name] = found and [
                (spelling.composed(path, self._disk.root), line)
                for path, line in found
                if _is_code(path)
            ]
        return self._occurrences[name]

    def _grep(self, name: str) -> Occurrences | None:
        flags = ("-zIwF", "--untracked", "--no-color", "--no-line-number", "--no-column")
        output = self._git("grep", *flags, "-e", name, "--", ".", ":!.claude")
        if output is None:
            return None
        rows = (row.partition("\0") for row in output.split("\n"))
        return [(path, line) for path, _, line in rows if line]

    def _scan(self, name: str) -> Occurrences | None:
        if self._walked is None:
            return None
        word, found = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)"), []
        for path in filter(_is_code, self._walked):
            if time.monotonic() > self._deadline:
                return None
            lines = self._disk.lines(path) or ()
            found += [(path, line) for line in lines if name in line and word.search(line)]
        return found

    @cached_property
    def _walked(self) -> list[str] | None:
        found = []
        for path in _walk(self._disk.root):
            found.append(spelling.composed(path, self._disk.root))
            if len(found) > limits.WALKED_FILES:
                return None
        return found

    def _git(self, *arguments: str) -> str | None:
        return self._output(self._start(*arguments))

    def _start(self, *arguments: str) -> "Popen[bytes] | None":
        from subprocess import DEVNULL, PIPE, Popen  # Slow to import, and most calls need no git.

        git = _find_git()
        if git is None or time.monotonic() >= self._deadline:
            return None
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        # A repository's configuration can name a program to be run as its monitor.
        command = [git, "-c", "core.fsmonitor=false", "-C", self._disk.root, *arguments]
        try:
            return Popen(command, env=env, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
        except (OSError, ValueError):
            return None

    def _output(self, git: "Popen[bytes] | None") -> str | None:
        if git is None:
            return None
        from subprocess import TimeoutExpired

        seconds = min(self._deadline - time.monotonic(), _GIT_SECONDS)
        with git:
            try:
                output, _ = git.communicate(timeout=seconds)
            except TimeoutExpired:
                git.kill()
                return None
        return output.decode(errors="replace") if git.returncode in (0, 1) else None  # 1: no match


def _is_code(path: str) -> bool:
    return paths.file_type(path) not in _NOT_CODE and not path.endswith("-lock.json")


def _find_git() -> str | None:
    """Look only in absolute folders: a relative one on the PATH is the project's."""
    name = "git.exe" if os.name == "nt" else "git"
    places = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((place for place in places if os.access(place, os.X_OK)), None)


def _walk(root: str) -> Iterator[str]:
    for folder, below, names in os.walk(root):
        below[:] = [name for name in below if name not in _NOT_WALKED and name[0] != "."]
        prefix = os.path.relpath(folder, root).replace(os.sep, "/") + "/"
        yield from ((prefix + name).removeprefix("./") for name in names)
