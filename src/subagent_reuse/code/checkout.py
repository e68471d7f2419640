"""Check anchors in a checkout, following code that has moved."""

import math
import os
import time
from collections import Counter
from contextlib import suppress

from ..base import limits, paths
from ..model.findings import Anchor
from ..model.runs import Span, Status, View
from . import bindings, hashing
from .check import Place
from .disk import Disk, HashCache
from .migrations import redefining
from .tree import Occurrences, Tree

_SAME_FILE = 0.7  # of a sketch's lines
_CLOCK_SLACK_MS = 50  # A file's times are coarser than a transcript's.
_MOST_OPENED = 300  # files that are opened to find one


class Checkout(Disk):
    """`deadline` is on the monotonic clock. After it, what needs a search is `unverified`."""

    def __init__(
        self, root: str, cache: HashCache | None = None, deadline: float = math.inf
    ) -> None:
        super().__init__(root, cache)
        self.tree = Tree(self, deadline)
        self._deadline = deadline
        self._worktrees: dict[str, Disk] = {}
        self._renamed: dict[tuple[str, tuple[int, ...]], str] = {}

    def at(self, root: str) -> "Checkout":
        return Checkout(root, self._cache, self._deadline)

    def files_ending_in(self, ending: str, most: int) -> list[str]:
        return self.tree.ending_in(ending, most)

    def listing(self) -> str:
        return self.tree.known

    def locate(self, anchor: Anchor, moment: int) -> Place:
        if not anchor.is_code:
            return Place(self._condition(anchor), anchor.path)
        place = _look(self, anchor.path, anchor)
        if place.status == "fresh":
            return place
        if place.status == "deleted" and (path := self._new_name(anchor, moment)):
            is_beside = paths.parent(path) == paths.parent(anchor.path)
            return _look(self, path, anchor if is_beside else bindings.in_another_folder(anchor))
        if anchor.worktree not in ("", self.root):
            if anchor.worktree not in self._worktrees:
                self._worktrees[anchor.worktree] = Disk(anchor.worktree, self._cache)
            there = _look(self._worktrees[anchor.worktree], anchor.path, anchor)
            if there.status == "fresh":
                return Place("fresh", anchor.path, there.start, anchor.worktree)
        elif place.status == "stale" and anchor.trimmed and self._predates(anchor.path, moment):
            return Place("unverified", anchor.path)  # A hook may have replaced the shell's output.
        return place

    def last_definition(self, name: str, path: str) -> tuple[str, int] | None:
        """Return the last migration after this one that creates a name anew, and the line."""
        later = sorted(self.tree.beside(path), key=paths.natural_order, reverse=True)
        for other in later[:_MOST_OPENED]:
            lines = self.lines(other) or []
            created = [line for line in redefining(lines, name) if "create" in line.lower()]
            if created:
                return other, lines.index(created[-1]) + 1
        return None

    def _condition(self, anchor: Anchor) -> Status:
        path = anchor.path
        if anchor.shape == "unseen":
            # A name alone, or the end of a path, may stand for a file anywhere.
            is_placed = anchor.count or ("/" in path and self.is_folder(path.partition("/")[0]))
            return "deleted" if is_placed and not self.exists(path) else "unverified"
        if anchor.shape == "maybe":
            return "unverified" if self.exists(path) else "fresh"
        if anchor.shape == "absent":
            return self._absence(path)
        if anchor.shape == "last":
            return "unverified" if self.tree.beside(path) else "fresh"
        found = self._redefinitions(anchor) if anchor.shape == "definition" else self._uses(anchor)
        if found is None:
            return "unverified"
        today = Counter((path, hashing.loose_checksum(line)) for path, line in found)
        today.subtract((path, line) for path, lines in anchor.known for line in lines)
        # One that the agent had not seen may be new, or may have been there all along.
        return "unverified" if +today else "fresh"

    def _absence(self, path: str) -> Status:
        if self.exists(path) or self.is_folder(path):
            return "stale"
        files = self.tree.everything
        is_elsewhere = files is None or any(file.endswith(f"/{path}") for file in files)
        return "unverified" if is_elsewhere else "fresh"

    def _uses(self, anchor: Anchor) -> Occurrences | None:
        found = self.tree.occurrences(anchor.name)
        if found is None or not anchor.path:
            return found
        folder, later = paths.parent(anchor.path), {anchor.path, *self.tree.beside(anchor.path)}
        return [pair for pair in found if pair[0] in later or paths.parent(pair[0]) != folder]

    def _redefinitions(self, anchor: Anchor) -> Occurrences | None:
        """Return the lines of later migrations that replace, alter or drop something."""
        found = []
        for path in self.tree.beside(anchor.path):
            lines = self.lines(path)
            if lines is None or time.monotonic() > self._deadline:
                return None
            found += [(path, line) for line in redefining(lines, anchor.name)]
        return found

    def _new_name(self, anchor: Anchor, moment: int) -> str:
        """Return the one file that has appeared since with mostly the same lines, if any."""
        key = (anchor.path, anchor.sketch)
        if anchor.sketch and key not in self._renamed:
            name, folder = paths.name(anchor.path), paths.parent(anchor.path)
            alike = [p for p in self.tree.everything or () if _is_kin(p, anchor.path)]
            alike.sort(key=lambda path: (paths.name(path) != name, paths.parent(path) != folder))
            since = moment if moment <= time.time() * 1000 else 0
            is_folder_gone = bool(folder) and not self.is_folder(folder)
            newer = [
                path
                for path in alike[: limits.WALKED_FILES]
                if self.changed_at(path) > since
                or (is_folder_gone and paths.name(path) == name and self._was_carried(path, since))
            ]
            same = [path for path in newer[:_MOST_OPENED] if self._has_sketch(path, anchor)]
            self._renamed[key] = same[0] if len(same) == 1 else ""
        return self._renamed.get(key, "")

    def _was_carried(self, path: str, since: int) -> bool:
        """A folder's rename sets its ctime, but not its mtime, nor any time of its files."""
        while path := paths.parent(path):
            with suppress(OSError):
                stat = os.stat(os.path.join(self.root, path))
                if stat.st_ctime_ns > max(stat.st_mtime_ns, since * 1_000_000):
                    return True
        return False

    def _predates(self, path: str, moment: int) -> bool:
        return self.changed_at(path) + _CLOCK_SLACK_MS < moment <= time.time() * 1000

    def _has_sketch(self, path: str, anchor: Anchor) -> bool:
        lines = self.lines(path) if time.monotonic() < self._deadline else None
        shared = set(anchor.sketch).intersection(hashing.checksums(lines or ()))
        return len(shared) >= _SAME_FILE * len(anchor.sketch)


def _look(disk: Disk, path: str, anchor: Anchor) -> Place:
    if anchor.shape == "lines":
        status, start = disk.find_lines(path, anchor)
        return Place(status, path, start)
    status = disk.status(path, View(0, (Span(1, None, anchor.trimmed),), anchor.digest))
    return Place(status, path, int(status == "fresh" and anchor.count > 0))


def _is_kin(path: str, other: str) -> bool:
    return paths.file_type(path)[:2] == paths.file_type(other)[:2]  # .ts may become .tsx
