"""Ask git which files have changed since a moment, where their times cannot show it."""

from collections.abc import Iterator
from functools import cache, cached_property

from . import git

_MAX_ENTRIES = 2000


class Reflog:
    """The commits that a checkout has been at. The methods raise GitError if git fails."""

    def __init__(self, root: str, deadline: float) -> None:
        self._root = root
        self._deadline = deadline
        self._differing = cache(self._find_differing)

    def changed_since(self, moment: int) -> Iterator[set[str]]:
        """Yield the files in git's index that differ from the commit checked out at a moment.

        The reflog has whole seconds, so there can be several such commits, each with its own set.
        """
        for commit, second in self._entries:
            if second <= moment // 1000:
                yield self._differing(commit)
            if second < moment // 1000:
                break

    @cached_property
    def _entries(self) -> list[tuple[str, int]]:
        """Each commit, and the Unix second at which it was checked out, newest first."""
        options = (f"-{_MAX_ENTRIES}", "--date=unix", "--format=%H %gd", "--no-show-signature")
        rows = self._git("log", "-g", *options, "--ignore-missing", "HEAD", "--").splitlines()
        return [(row.split()[0], int(row.rpartition("{")[2].rstrip("}"))) for row in rows]

    def _find_differing(self, commit: str) -> set[str]:
        return set(
            self._git("diff-index", "--cached", "--name-only", "-z", commit, "--").split("\0")
        )

    def _git(self, *arguments: str) -> str:
        return git.run(self._root, *arguments, deadline=self._deadline)
