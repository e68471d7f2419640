"""Decide which folders belong to one project, and convert paths to project-relative form."""

import os
import re
from collections import Counter
from collections.abc import Iterable

from .. import limits
from ..text import paths
from . import spelling

_AGENT_WORKTREE = re.compile(r"(?:^|/)\.claude/worktrees/[^/]+(?:/|$)")
_HOME = re.compile(r"/|[a-z]:|/root|(?:/home|/Users|[a-z]:/users)(?:/[^/]+)?")


class Project:
    """A git repository with all its worktrees, or else a plain folder, seen from one checkout.

    `key` is the same from every checkout. `root` is this checkout, and `workdir` the folder in
    it that was opened. The folder need not exist.
    """

    def __init__(self, folder: str, *, windows: bool = False) -> None:
        self.windows = windows or paths.is_windows(folder)
        self.on_this_system = self.windows == (os.name == "nt")
        spelled = paths.canonical(folder, windows=self.windows)
        self._on_disk: dict[str, str] = {}
        self.workdir = self._real(spelled)
        self.root, self.key, self.git_dir = self._locate(self.workdir)
        self.checkouts: list[str] = []
        self._claims: dict[str, bool] = {}
        self._real_folders: dict[str, str] = {}
        self.add_checkouts([self.root, self.key, *self.worktrees()])
        self.spellings = {spelled, self.workdir}

    def worktrees(self) -> list[str]:
        """Return the linked worktrees that git lists, whether or not they still exist."""
        if self.git_dir is None:
            return []
        try:
            entries = [entry.path for entry in os.scandir(f"{self.git_dir}/worktrees")]
        except OSError:
            return []
        links = (self._pointer(entry, "gitdir") for entry in entries)
        return [paths.parent(link) for link in links if link]

    def add_checkouts(self, roots: Iterable[str]) -> None:
        """Add folders as checkouts of this project, except any that hold another project."""
        new = {
            root
            for root in set(roots) - set(self.checkouts)
            if not self.is_here(root) or self._locate(root)[1] == self.key
        }
        if new:
            self.checkouts = sorted({*self.checkouts, *new}, key=len, reverse=True)
            self._claims.clear()

    def claims(self, folder: str) -> bool:
        """Tell whether a session started in `folder` belongs to this project."""
        if folder not in self._claims:
            self._claims[folder] = self._decide(folder)
        return self._claims[folder]

    def _decide(self, folder: str) -> bool:
        folder = self._real(paths.canonical(folder, windows=self.windows))
        if paths.is_windows(folder) != paths.is_windows(self.key):
            return False
        _, key, git_dir = self._locate(folder)
        if key == self.key:
            return True
        if git_dir is not None and self.is_here(folder):
            return False
        holders = (root for root in self.checkouts if paths.below(folder, root) is not None)
        return any(not _is_home(root) for root in holders)

    def checkout_of(self, folder: str) -> str:
        """Return the checkout that a working directory lies in, or else this one."""
        folder = self._real(paths.canonical(folder, windows=self.windows))
        root, key, _ = self._locate(folder)
        if key == self.key:
            return root
        holders = (root for root in self.checkouts if paths.below(folder, root) is not None)
        return next(holders, self.root)

    def checkout_for(self, cwd: str) -> str:
        """Return the checkout to check files against, for someone working in `cwd` now."""
        checkout = self.checkout_of(cwd) if cwd else self.root
        checkout = checkout if self.is_here(checkout) else self.root
        if self.git_dir == f"{checkout}/.bare":  # A bare repository: its files are in worktrees.
            worktrees = filter(self.is_here, self.worktrees())
            return max(worktrees, key=os.path.getmtime, default=checkout)
        return checkout

    def worktree_of(self, path: str, base: str = "") -> str:
        """Return the linked worktree that a path lies in, or "" for the main checkout."""
        if len(self.checkouts) == 1 and ".claude" not in f"{base}{path}":
            return ""
        full = paths.canonical(path, base or self.root, windows=self.windows)
        if found := _AGENT_WORKTREE.search(full):
            return full[: found.end()].rstrip("/")
        root = next((root for root in self.checkouts if paths.below(full, root) is not None), "")
        return "" if root == self.key else root

    def checkout_named(self, spellings: Iterable[str]) -> str:
        """Return the worktree that most of these paths lie in, if any does and it still exists."""
        spelled = (s for s in spellings if paths.is_absolute(s) or ".claude" in s or ".." in s)
        roots = Counter(self.worktree_of(s) for s in spelled if self.relative(s) is not None)
        return next((root for root, _ in roots.most_common(1) if self.is_here(root)), "")

    def relative(self, path: str, base: str = "") -> str | None:
        """Return a path relative to the project ("" for its root), or None if it is outside."""
        if "\0" in path or len(path) > limits.PATH_CHARS:
            return None
        full = paths.canonical(path, base or self.root, windows=self.windows)
        name = self._inside(full)
        if name is None:
            name = self._inside(self._through_links(full))
        if name is None or name.isascii() or not self._is_local(self.root):
            return name
        return spelling.composed(name, self.root)

    def _inside(self, path: str) -> str | None:
        for root in self.checkouts:
            name = paths.below(path, root)
            if name is not None:
                return _AGENT_WORKTREE.split(name)[-1] if ".claude" in name else name
        return None

    def _through_links(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:
            self._real_folders[folder] = self._real(folder or "/").rstrip("/")
        path = f"{self._real_folders[folder]}/{name}"
        return self._real(path) if self.is_here(path) and os.path.isdir(path) else path

    def _locate(self, folder: str) -> tuple[str, str, str | None]:
        """Return a folder's checkout, its project's key, and the shared git folder."""
        if worktree := _AGENT_WORKTREE.search(folder):
            _, key, git_dir = self._locate(folder[: worktree.start()])
            return folder[: worktree.end()].rstrip("/"), key, git_dir
        for root in paths.ancestors(folder):
            # A dotfiles repository in the home folder must not turn all its subfolders into one
            # project.
            if self.is_here(f"{root}/.git") and (root == folder or not _is_home(root)):
                own = self._pointer(root, ".git")
                shared = own and self._pointer(own, "commondir")
                if shared:
                    return root, key_of(shared), shared
                return root, root, own or f"{root}/.git"
            if self.is_here(f"{root}/.bare/HEAD"):
                return root, root, f"{root}/.bare"
        return folder, folder, None

    def _pointer(self, folder: str, name: str) -> str | None:
        """Follow one of git's one-line files that name a path."""
        path = os.path.join(folder, name)
        if not os.path.isfile(path):
            return None
        try:
            with open(path, encoding="utf-8", errors="replace") as file:
                target = file.readline(limits.PATH_CHARS).strip().removeprefix("gitdir: ")
        except OSError:
            return None
        return self._real(paths.canonical(target, folder, windows=self.windows))

    def is_gone(self, folder: str) -> bool:
        return self._is_local(folder) and not os.path.lexists(folder)

    def _is_local(self, path: str) -> bool:
        # Merely looking at a UNC path makes Windows contact that host.
        remote = path.startswith("//") and not getattr(self, "workdir", path).startswith("//")
        return self.on_this_system and paths.is_absolute(path) and not remote and "\0" not in path

    def is_here(self, path: str) -> bool:
        return self._is_local(path) and os.path.exists(path)

    def _real(self, path: str) -> str:
        if not self._is_local(path):
            return path
        real = paths.canonical(os.path.realpath(path), windows=self.windows)
        if real.startswith("//") or (self.windows and real.isascii()):
            return real
        if real not in self._on_disk:  # `realpath` does not correct case or Unicode form.
            listed = spelling.on_disk(real)
            listed = listed if listed == real else os.path.realpath(listed)
            self._on_disk[real] = paths.canonical(listed, windows=self.windows)
        return self._on_disk[real]


def key_of(git_dir: str) -> str:
    """Return the key of the project whose worktrees share this git folder."""
    return git_dir.removesuffix("/.git").removesuffix("/.bare")


def _is_home(folder: str) -> bool:
    home = paths.canonical(os.path.realpath(os.path.expanduser("~")))
    return bool(_HOME.fullmatch(folder)) or paths.below(home, folder) == ""
