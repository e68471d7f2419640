"""Look at a checkout's files. Their text is never stored."""

import os
import time
from contextlib import suppress
from stat import S_ISDIR, S_ISREG

from msgspec import Struct

from ..base import limits, paths, spelling
from ..model.findings import Anchor
from ..model.runs import KnownFile, Span, Status, View
from . import hashing, line_ranges
from .page import Page

# A file changed this recently could change again without its timestamps showing it.
_TOO_RECENT_NS = 2_000_000_000
_MOST_CACHED = 20_000
_MOST_HELD_BYTES = 8 * limits.MIB

Stamp = tuple[int, int, int, int]


class Hashes(Struct):
    """What has been worked out about a file, while its stamp stays the same."""

    stamp: Stamp
    digests: dict[tuple[Span, ...], tuple[bytes, bool]] = {}  # and whether bytes were lost
    places: dict[Anchor, tuple[Status, int]] = {}


HashCache = dict[str, Hashes]


class _Found(Struct):
    real_path: str
    hashes: Hashes


class Disk:
    """One look at a checkout: make a new one for each call, and share the cache between them."""

    def __init__(self, root: str, cache: HashCache | None = None) -> None:
        self.root = root
        self._cache = {} if cache is None else cache
        self._is_here = paths.is_windows(root) == (os.name == "nt")
        self._real_root = os.path.realpath(root) if self._is_here else root
        self._real_folders = {"": self._real_root}
        self._found: dict[str, _Found | Status] = {}
        self._held: dict[str, Page | None] = {}
        self._held_bytes = 0
        if len(self._cache) > _MOST_CACHED:
            self._cache.clear()

    def exists(self, path: str) -> bool:
        """Tell whether something other than a folder is there."""
        return self._find(path) != "deleted"

    def is_folder(self, path: str) -> bool:
        return self._is_here and os.path.isdir(os.path.join(self.root, self._listed(path)))

    def status(self, path: str, view: View) -> Status:
        found = self._find(path)
        if not isinstance(found, _Found):
            return found
        if view.spans not in found.hashes.digests:
            page = self.page(path) if view.spans else None
            if page is None:
                return "unverified"
            parts = [hashing.cut(page.lines, span) for span in view.spans]
            is_lossy = any(map(page.is_lossy, parts))
            found.hashes.digests[view.spans] = hashing.digest(parts), is_lossy
        digest, is_lossy = found.hashes.digests[view.spans]
        if digest == view.digest:
            return "unverified" if is_lossy else "fresh"
        return "unverified" if view.sample and self._was_never_shown(path, view) else "stale"

    def find_lines(self, path: str, anchor: Anchor) -> tuple[Status, int]:
        """Return the status of an anchor's lines in a file, and where they now start."""
        found = self._find(path)
        if not isinstance(found, _Found):
            return found, 0
        if anchor not in found.hashes.places:
            page = self.page(path)
            if page is None:
                return "unverified", 0
            at = page.find(anchor)
            if at is None:
                place: tuple[Status, int] = ("stale", page.guess(anchor) + 1)
            else:
                is_lossy = page.is_lossy(page.lines[at : at + anchor.count])
                place = ("unverified" if is_lossy else "fresh", at + 1)
            found.hashes.places[anchor] = place
        return found.hashes.places[anchor]

    def changed_at(self, path: str) -> float:
        """Return when a file was last written or renamed, in milliseconds, or 0."""
        found = self._find(path)
        return max(found.hashes.stamp[1:3]) / 1e6 if isinstance(found, _Found) else 0

    def size(self, path: str) -> int:
        found = self._find(path)
        return found.hashes.stamp[0] if isinstance(found, _Found) else 0

    def changed_lines(self, file: KnownFile) -> str:
        lines = self.lines(file.path)
        return "" if lines is None else line_ranges.changed(file, lines)

    def lines(self, path: str) -> list[str] | None:
        page = self.page(path)
        return page.lines if page else None

    def page(self, path: str) -> Page | None:
        found = self._find(path)
        if not isinstance(found, _Found):
            return None
        if path not in self._held:
            if self._held_bytes > _MOST_HELD_BYTES:
                self._held, self._held_bytes = {}, 0
            self._held[path] = _read(found.real_path)
            self._held_bytes += found.hashes.stamp[0]
        return self._held[path]

    def declare(self, path: str, moment: int, *, modified: bool) -> KnownFile:
        """Hash a file for an agent that says it knows it."""
        file = KnownFile(path, [View(moment)], modified=modified)
        file.declared, file.declared_modified = True, modified
        if (lines := self.lines(path)) is not None:
            file.views = [View(moment, (hashing.WHOLE,), hashing.digest([lines]))]
            file.lines, file.chars = len(lines), sum(map(len, lines)) + len(lines)
            file.marks = [hashing.pack(hashing.checksums(lines))]
        return file

    def spelling(self, path: str) -> str:
        """Return a path as people know it. Windows paths are kept in lower case."""
        path = self._listed(path)
        if os.name == "nt" and self._is_here and isinstance(found := self._find(path), _Found):
            real = os.path.realpath(found.real_path).replace("\\", "/")[-len(path) :]
            return real if real.lower() == path else path
        return path

    def _was_never_shown(self, path: str, view: View) -> bool:
        """Tell whether shell output was something else than the file, as a hook can make it."""
        length, *sample = view.sample
        lines = self.lines(path) or []
        if set(hashing.checksums(lines)).intersection(sample):
            return False
        expected = sum(len(hashing.cut(lines, span)) for span in view.spans)
        return self.changed_at(path) < view.moment <= time.time() * 1000 or expected > 2 * length

    def _find(self, path: str) -> _Found | Status:
        found = self._found.get(path)
        if found is None:
            try:
                found = self._look(path) if self._is_here else "deleted"
            except PermissionError:
                found = "unverified"
            except (OSError, ValueError):
                found = "deleted"
            self._found[path] = found
        return found

    def _look(self, path: str) -> _Found | Status:
        folder, _, name = self._listed(path).rpartition("/")
        real = os.path.join(self._real_folder(folder), name)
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
        stamp = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        hashes = self._cache.get(real)
        if hashes is None or hashes.stamp != stamp:
            hashes = Hashes(stamp)
            settled = time.time_ns() - max(stamp[1:3]) > _TOO_RECENT_NS
            # On Windows, ctime is the time of creation, and so cannot betray a restored mtime.
            if settled and os.name != "nt":
                self._cache[real] = hashes
        return _Found(real, hashes)

    def _listed(self, path: str) -> str:
        """Names are kept composed, which need not be how the disk has them."""
        return path if path.isascii() or not self._is_here else spelling.on_disk(path, self.root)

    def _real_folder(self, folder: str) -> str:
        """Do what `realpath` does, but look at each folder only once."""
        real = self._real_folders[""]
        for above in reversed(list(paths.ancestors(folder))):
            if above not in self._real_folders:
                path = os.path.join(real, above.rpartition("/")[2])
                may_be_link = os.name == "nt" or os.path.islink(path)  # which misses junctions
                self._real_folders[above] = os.path.realpath(path) if may_be_link else path
            real = self._real_folders[above]
        return real


def _read(path: str) -> Page | None:
    # The flags guard against a file that became a FIFO or a link since it was looked at.
    flags = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
    with suppress(OSError), open(path, "rb", opener=lambda p, f: os.open(p, f | flags)) as file:
        stat = os.fstat(file.fileno())
        if S_ISREG(stat.st_mode) and stat.st_size <= limits.PROJECT_FILE_BYTES:
            data = file.read()
            text = hashing.decode(data)
            is_lossy = "\ufffd" in text and text.count("\ufffd") != data.count("\ufffd".encode())
            return Page(hashing.lines_of(text), lossy=is_lossy)
    return None
