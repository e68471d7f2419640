"""Lines of text, on which anchors are cut and found again."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from zlib import crc32

from ..base import paths
from ..model.findings import Anchor
from . import bindings, blocks, hashing
from .bindings import Bindings
from .imports import Import, imports

_MOST_TRIES = 50
_MOST_WIDENING = 12
# Shorter text, with nothing around it to go by, is too common to be followed.
_TELLING_CHARS = 20
_NOT_OPENERS = (")", "]", "}", "{", "</")
_BRANCHES = ("if ", "elif ", "else:", "try:", "except", "finally:", "with ")


class Page:
    """A file or a part of one. Places are indexes into `lines`, and a range includes its last."""

    def __init__(self, lines: list[str], *, lossy: bool = False) -> None:
        self.lines = lines
        self._lossy = lossy
        self._imports: dict[str, dict[str, Import]] = {}

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    def imports(self, file_type: str) -> dict[str, Import]:
        if file_type not in self._imports:
            self._imports[file_type] = imports(self.text, file_type)
        return self._imports[file_type]

    def rebindings(self, first: int, last: int, file_type: str) -> Iterator[str]:
        """Yield the later statements that define again, or alter, what some lines define."""
        heads = (at for at in range(first, last + 1) if self._is_beside(at, first))
        opened = next(filter(None, (blocks.opened_by(self.lines[at]) for at in heads)), None)
        if opened is None:
            return
        (kind, name), scope, done = opened, self._scope(first), last
        is_top = not self.lines[first][:1].isspace()
        naming = [at for at in range(last + 1, len(self.lines)) if name in self.lines[at]]
        for at in naming:
            line = self.lines[at]
            if at <= done:
                continue
            if is_top and kind == "constant" and line.startswith(name):
                is_again = bool(bindings.ALTERS.match(line, len(name), 500))
            elif blocks.opened_by(line) != opened:
                continue
            elif is_top and file_type == "py":
                is_again = self._is_global(at)
            else:
                is_near = (is_top or bool(scope)) and self._is_beside(at, first)
                is_again = is_near and self._scope(at) == scope
            if is_again:
                done = blocks.end_of(self.lines, at)
                yield "\n".join(self.lines[at : done + 1]).rstrip()

    def is_lossy(self, lines: list[str]) -> bool:
        """Tell whether some of these lines had bytes that could not be decoded."""
        return self._lossy and any("\ufffd" in line for line in lines)

    def cut(self, first: int, last: int, *, trimmed: bool) -> Anchor:
        """Return an anchor that lacks only its path and its number."""
        lines = self.lines[first : last + 1]
        telling = max(lines[:20], key=len)
        return Anchor(
            "lines",
            digest=_digest(lines, trimmed),
            count=len(lines),
            trimmed=trimmed,
            key=(lines.index(telling), hashing.loose_checksum(telling)),
            scope=self._scope(first),
        )

    def widened(self, first: int, last: int) -> tuple[int, int]:
        """Add lines until a range has no twin, which could stand in for it after an edit."""
        for _ in range(_MOST_WIDENING):
            lines = self.lines[first : last + 1]
            at = lines.index(max(lines[:20], key=len))
            starts = (place - at for place in self.places(lines[at])[:_MOST_TRIES])
            twins = (s for s in starts if s != first and self.lines[s : s + len(lines)] == lines)
            if not any(self._scope(twin) == self._scope(first) for twin in twins):
                break
            first, last = max(first - 1, 0), min(last + 1, len(self.lines) - 1)
        return first, last

    def places(self, line: str) -> list[int]:
        """Return where a line stands, whatever its indentation."""
        return self._places.get(hashing.loose_checksum(line), [])

    def find(self, anchor: Anchor) -> int | None:
        """Return where an anchor's lines are now, if their names still mean the same."""
        at = self._place(anchor)
        return at if at is None or not anchor.known or self._is_bound_alike(anchor, at) else None

    def _is_bound_alike(self, anchor: Anchor, at: int) -> bool:
        was, file_type = Bindings.of(anchor), paths.file_type(anchor.path)
        if was.names and not was.has_sources(self.imports(file_type)):
            return False
        if not was.later:
            return True
        later = list(self.rebindings(at, at + anchor.count - 1, file_type))
        return was.later == bindings.checksum(later) and not self.is_lossy(later)

    def _is_global(self, at: int) -> bool:
        """Tell whether a line of Python is inside nothing but branches, which are no scope."""
        while (depth := self._depths[at]) and (at := self._above(at, depth)) >= 0:
            if not self.lines[at].lstrip().startswith(_BRANCHES):
                return False
        return True

    def _is_beside(self, at: int, other: int) -> bool:
        return blocks.indent(self.lines[at]) == blocks.indent(self.lines[other])

    def _place(self, anchor: Anchor) -> int | None:
        was = anchor.start - 1
        if was >= 0 and self._holds(anchor, was) and self._is_own(anchor, was):
            return was if self._is_closed(anchor, was) else None
        found = [at for at in self._matches(anchor) if self._is_in_scope(anchor, at)]
        if not found or (len(found) > 1 and not anchor.scope):
            return None
        lines = self.lines[found[0] : found[0] + anchor.count]
        is_telling = sum(len(line.strip()) for line in lines) >= _TELLING_CHARS
        is_known = is_telling or anchor.scope or anchor.closed or blocks.opened_by(lines[0])
        return found[0] if is_known and self._is_closed(anchor, found[0]) else None

    def guess(self, anchor: Anchor) -> int:
        """Return about where lines that have changed now start, or -1."""
        offset, checksum = anchor.key
        starts = (max(at - offset, 0) for at in self._places.get(checksum, ()))
        was = anchor.start - 1 if anchor.start + anchor.count <= len(self.lines) + 1 else -1
        return min(starts, key=lambda at: abs(at - anchor.start), default=was)

    def _matches(self, anchor: Anchor) -> Iterator[int]:
        offset, checksum = anchor.key
        starts = [at - offset for at in self._places.get(checksum, ()) if at >= offset]
        starts.sort(key=lambda at: abs(at - anchor.start))
        return (at for at in starts[:_MOST_TRIES] if self._holds(anchor, at))

    def _holds(self, anchor: Anchor, at: int) -> bool:
        lines = self.lines[at : at + anchor.count]
        return len(lines) == anchor.count and _digest(lines, anchor.trimmed) == anchor.digest

    def _is_own(self, anchor: Anchor, at: int) -> bool:
        """A few lines may be a twin from another function, which has slid into their place."""
        return anchor.count > 3 or self._is_in_scope(anchor, at)

    def _is_in_scope(self, anchor: Anchor, at: int) -> bool:
        return not anchor.scope or self._scope(at)[: len(anchor.scope)] == anchor.scope

    def _is_closed(self, anchor: Anchor, at: int) -> bool:
        above, below = anchor.closed or (False, False)
        if above and blocks.start_of(self.lines, at) != at:
            return False
        return not (below and blocks.goes_on_below(self.lines, at, at + anchor.count - 1))

    def _scope(self, at: int) -> tuple[int, ...]:
        """Return checksums of the names of the definitions around a line, innermost first."""
        if not self.lines[at][:1].isspace():
            return ()
        names = []
        depth = blocks.indent(self.lines[at])
        while depth and (at := self._above(at, depth)) >= 0:
            depth = self._depths[at]
            if opened := blocks.opened_by(self.lines[at]):
                names.append(crc32(opened[1].encode()))
        return tuple(names)

    def _above(self, at: int, depth: int) -> int:
        """Return the nearest line above that opens something and is indented less, or -1."""
        depths = self._depths
        while (at := max(depths.rfind(less, 0, at) for less in self._levels if less < depth)) >= 0:
            text = self.lines[at].lstrip()
            if not (text.startswith(_NOT_OPENERS) or blocks.is_comment(text)):
                break
        return at

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        places = defaultdict(list)
        stripped = map(str.strip, self.lines)
        for at, checksum in enumerate(hashing.checksums(stripped)):
            places[checksum].append(at)
        return places

    @cached_property
    def _depths(self) -> bytes:
        """Each line's indentation, as bytes, which are quick to search. A blank line's is deep."""
        sizes = zip(map(len, self.lines), map(len, map(str.lstrip, self.lines)), strict=True)
        return bytes([min(whole - text, 255) if text else 255 for whole, text in sizes])

    @cached_property
    def _levels(self) -> set[int]:
        return {0, *self._depths}


def _digest(lines: list[str], trimmed: bool) -> bytes:
    return hashing.digest([[*lines[:-1], lines[-1].rstrip()] if trimmed else lines])
