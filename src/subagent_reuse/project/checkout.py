"""Compare a checkout's files with the hashes of what agents saw. File text is never stored."""

import math
import os
import re
import time
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import chain
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple, Protocol

from .. import limits
from ..errors import ReuseError
from ..model import FileStatus, KnownFile, Span, View
from ..text import paths
from . import hashing, line_ranges, spelling, wildcards
from .listing import Listing
from .reflog import Reflog

# A file changed this recently could change again without its timestamps showing it.
_TOO_RECENT_NS = 2_000_000_000


class Files(Protocol):
    """The project's files at one time: a real checkout, or a past state replayed by `report`."""

    def exists(self, path: str) -> bool: ...
    def is_folder(self, path: str) -> bool: ...
    def ending_in(self, ending: str) -> list[str]: ...
    def status(self, path: str, view: View) -> FileStatus: ...


class _File(NamedTuple):
    """A regular file's path and metadata. Any write changes the value, so it can be a cache key."""

    real_path: str
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    unsettled: object  # unique per Checkout if timestamps are unreliable, to bypass the cache


class Checkout:
    """A cached view of a checkout's files. Make a new one for each tool call, to see changes.

    `deadline` is on the monotonic clock.
    """

    def __init__(self, root: str, deadline: float = math.inf) -> None:
        self.root = root
        self.deadline = deadline
        self._is_same_system = paths.is_windows(root) == (os.name == "nt")
        self._real_root = os.path.realpath(root) if self._is_same_system else root
        self._real_folders: dict[str, str] = {}
        self._found: dict[str, _File | FileStatus] = {}
        self._token = object()
        self._moved_at = cache(self._find_moved_at)
        self._reflog = Reflog(root, deadline)

    @property
    def listing(self) -> Listing:
        """Return the checkout's file listing, or raise ReuseError if it cannot be made."""
        if isinstance(self._listing, ReuseError):
            raise self._listing
        return self._listing

    def exists(self, path: str) -> bool:
        """Tell whether a path exists and is not a folder."""
        return self._find(path) != "deleted"

    def is_folder(self, path: str) -> bool:
        return self._is_same_system and os.path.isdir(self.full_path(path))

    def ending_in(self, ending: str) -> list[str]:
        return [] if isinstance(self._listing, ReuseError) else self._listing.ending_in(ending)

    def in_any_case(self, path: str) -> list[str]:
        return [] if isinstance(self._listing, ReuseError) else self._listing.in_any_case(path)

    def full_path(self, path: str) -> str:
        return os.path.join(self.root, self._on_disk(path))

    def digest(self, path: str, view: View) -> bytes | None:
        """Hash the file's current lines in a view's spans, or return None if that is impossible."""
        file = self._find(path)
        return _digest(file, view.spans) if isinstance(file, _File) and view.spans else None

    def status(self, path: str, view: View) -> FileStatus:
        file = self._find(path)
        if not isinstance(file, _File):
            return file
        digest = self.digest(path, view)
        if digest == view.digest:
            return "fresh"
        if digest is None:
            lines = self.lines(path) if view.spans else None
            return "stale" if lines and _hash(lines, view.spans) != view.digest else "unverified"
        return "unverified" if view.sample and self._was_never_shown(path, view) else "stale"

    def written_since(self, path: str, moment: int) -> bool:
        """Tell whether a file was written after a moment. Return False for a missing file."""
        try:
            stat = os.stat(self.full_path(path))
        except PermissionError:
            return True
        except (OSError, ValueError):
            return False
        if stat.st_mtime_ns // 1_000_000 > moment:
            return True
        # `mv` and `cp -p` keep the old mtime, so only ctime reveals them. But `chmod` sets ctime
        # too, so git must agree.
        touched = max(stat.st_ctime_ns, self._moved_at(paths.parent(path))) // 1_000_000
        return touched > moment and self.changed_in_git(path, moment)

    def changed_in_git(self, path: str, moment: int) -> bool:
        """Tell whether a path is uncommitted, or differs from what was committed at a moment.

        A path with wildcards stands for the matching files that are gone. If git fails, say True.
        """
        try:
            committed = self._reflog.changed_since(moment) if self.listing.tracked else ()
            changes = chain([self.listing.uncommitted], committed)
            if "*" not in path:
                return any(path in changed for changed in changes)
            pattern = re.compile(re.escape(path).replace(r"\*", "[^/]*"))
            return not all(map(self.exists, filter(pattern.fullmatch, chain(*changes))))
        except ReuseError:
            return True

    def matching(self, pattern: str) -> list[str]:
        """Return the files that a project path with `*` wildcards stands for."""
        if "*" not in pattern or not self._is_same_system:
            return [pattern] if self.exists(pattern) else []
        found = (paths.below(path, self.root) for path in wildcards.expand(self.full_path(pattern)))
        return [path for path in found if path and self.exists(path)]

    def changed_lines(self, file: KnownFile) -> str:
        lines = self.lines(file.path)
        return "" if lines is None else line_ranges.changed(file, lines)

    def lines(self, path: str) -> list[str] | None:
        file = self._find(path)
        data = _read(file) if isinstance(file, _File) else None
        return None if data is None else hashing.lines_of(hashing.decode(data))

    def declare(self, path: str, moment: int, *, modified: bool = False) -> KnownFile:
        """Hash a file as it is on disk, for a caller that declares it read or modified."""
        file = KnownFile(path, View(moment), modified=modified)
        file.declared, file.declared_modified = True, modified
        if (lines := self.lines(path)) is not None:
            file.view = View(moment, (hashing.WHOLE,), hashing.digest([lines]))
            file.lines, file.chars = len(lines), sum(map(len, lines)) + len(lines)
            file.checksums = [hashing.pack(hashing.checksums(lines))]
        return file

    def spelling(self, path: str) -> str:
        """Return a path as the disk spells it. The index keeps Windows paths in lower case."""
        path = self._on_disk(path)
        if os.name == "nt" and isinstance(file := self._find(path), _File):
            real = os.path.realpath(file.real_path).replace("\\", "/")[-len(path) :]
            return real if real.lower() == path else path
        return path

    @cached_property
    def _listing(self) -> Listing | ReuseError:
        try:
            if self.is_folder(""):
                return Listing(self.root, self.deadline)
            return ReuseError("the project is not on this machine")
        except ReuseError as error:
            return error

    def _was_never_shown(self, path: str, view: View) -> bool:
        """Tell whether the shell output in a view was probably not the file's text.

        Another hook can replace a command's output. That is assumed if no sampled line is in the
        file, and either the file has not been written since, or the lines asked for are more than
        twice as many as the output had.
        """
        length, *sample = view.sample
        lines, file = self.lines(path) or [], self._find(path)
        if not isinstance(file, _File) or set(hashing.checksums(lines)).intersection(sample):
            return False
        is_older = max(file.mtime_ns, file.ctime_ns) / 1e6 < view.moment <= time.time() * 1000
        return is_older or sum(len(hashing.cut(lines, span)) for span in view.spans) > 2 * length

    def _find(self, path: str) -> _File | FileStatus:
        if path not in self._found:
            try:
                self._found[path] = self._look(path) if self._is_same_system else "deleted"
            except PermissionError:
                self._found[path] = "unverified"
            except (OSError, ValueError):
                self._found[path] = "deleted"
        return self._found[path]

    def _look(self, path: str) -> _File | FileStatus:
        folder, name = os.path.split(self.full_path(path))
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        real = os.path.join(self._real_folders[folder], name)
        stat = os.lstat(real)
        if not S_ISREG(stat.st_mode):
            real = os.path.realpath(real)
            stat = os.stat(real)
        if S_ISDIR(stat.st_mode):
            return "deleted"
        if not (S_ISREG(stat.st_mode) and real.startswith(os.path.join(self._real_root, ""))):
            return "stale"  # a FIFO, a device, or a link out of the project
        if stat.st_size > limits.PROJECT_FILE_BYTES:
            return "unverified"
        is_recent = time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns) < _TOO_RECENT_NS
        # On Windows, ctime is the time of creation, so a rewrite that keeps mtime would not show.
        unsettled = self._token if is_recent or os.name == "nt" else None
        return _File(real, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino, unsettled)

    def _find_moved_at(self, folder: str) -> int:
        """Return when a folder, or one above it, may last have been renamed, in nanoseconds."""
        if not folder or paths.is_absolute(folder):
            return 0
        try:
            stat = os.stat(self.full_path(folder))
        except OSError:
            return 0
        own = stat.st_ctime_ns if stat.st_ctime_ns > stat.st_mtime_ns else 0
        return max(own, self._moved_at(paths.parent(folder)))

    def _on_disk(self, path: str) -> str:
        """Return a path in the disk's Unicode form, which can differ from the index's NFC."""
        return (
            path
            if path.isascii() or not self._is_same_system
            else spelling.on_disk(path, self.root)
        )


@lru_cache(20_000)
def _digest(file: _File, spans: tuple[Span, ...]) -> bytes | None:
    data = _read(file)
    if data is None:
        return None
    text = hashing.decode(data)
    parts = [hashing.cut(hashing.lines_of(text), span) for span in spans]
    # Different invalid bytes all decode to U+FFFD, so equal hashes would prove nothing.
    has_invalid_bytes = text.count("\ufffd") != data.count("\ufffd".encode())
    if has_invalid_bytes and any("\ufffd" in line for part in parts for line in part):
        return None
    return hashing.digest(parts)


def _hash(lines: list[str], spans: tuple[Span, ...]) -> bytes:
    return hashing.digest(hashing.cut(lines, span) for span in spans)


def _read(file: _File) -> bytes | None:
    # The flags guard against a file that became a FIFO or a symlink after it was stat'ed.
    flags = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
    with (
        suppress(OSError),
        open(
            file.real_path, "rb", opener=lambda path, usual: os.open(path, usual | flags)
        ) as opened,
    ):
        stat = os.fstat(opened.fileno())
        if S_ISREG(stat.st_mode) and stat.st_size <= limits.PROJECT_FILE_BYTES:
            return opened.read()
    return None
