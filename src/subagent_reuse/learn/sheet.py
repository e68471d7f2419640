"""What an agent has been shown of one file, from which anchors are cut."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from msgspec import structs

from ..base import lazy, paths
from ..code import bindings, blocks, hashing, symbols
from ..code.bindings import Bindings
from ..code.imports import Import
from ..code.page import Page
from ..code.symbols import Definition
from ..model.findings import Anchor, Bearing
from ..model.runs import View

_WORD = lazy.pattern(r"[^\W\d][\w$]*+")
_UPPER = lazy.pattern(r"[A-Z](?<!\w.)[A-Z\d_]{2,}+\b")
_ALIAS = lazy.pattern(r"(?<!\w)(\w++) as (\w++)")
_REQUIRED = lazy.pattern(r"\{([\w\s:,$]{1,500}+)\} = (?:require|await import)\(")
_RENAMED = lazy.pattern(r"(?<!\w)(\w++): ?(\w++)")
_SETTING = lazy.pattern(
    r"\n[ \t]++((?:self\.|this\.|\$this->|@)(\w++))(?:: \w++)? = "
    r"(?:-?[1-9]|0\.\d|[\"']\w|[A-Z_]{3})"
)
_MOST_SETTINGS = 30
_IMPORT = lazy.pattern(r"\s*+(?:import|from|use|using|#include|require|\} from)\b")
_REQUIRE = lazy.pattern(r"require\((?<!\w.{8})")
_REMARK = ("# ", "//", "/*", "-- ")
_IN_REMARK = (*_REMARK, "* ", "*/")
_SKETCH_LINES = 8
_SHORT_LINES = 3
TO_THE_END = -1  # as the last of some cited lines
_UNFINISHED = ("{", "(", "[", ",", "=", "\\", ":", ">", "`", "+")


class Stretch:
    """Lines that were shown together. `start` is 0 if they had no numbers."""

    def __init__(
        self,
        start: int,
        lines: list[str],
        *,
        to_end: bool = False,
        trimmed: bool = False,
        is_hit: bool = False,
    ) -> None:
        self.start = start
        self.lines = lines
        self.page = Page(lines)
        self.to_end = to_end
        self.trimmed = trimmed or is_hit
        self.is_hit = is_hit

    @cached_property
    def text(self) -> str:
        return self.page.text

    @cached_property
    def checksums(self) -> list[int]:
        return hashing.checksums(self.lines)

    def has(self, number: int) -> bool:
        return 0 < self.start <= number < self.start + len(self.lines)


class Extent(NamedTuple):
    """Lines of a stretch, by index, including the last."""

    sheet: "Sheet"
    stretch: Stretch
    first: int
    last: int
    definition: Definition | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.stretch.lines[self.first : self.last + 1])

    @property
    def is_complete(self) -> bool:
        """Tell whether a definition was seen to its end."""
        lines = self.stretch.lines
        if self.definition is None or self.stretch.to_end or self.last < len(lines) - 1:
            return True
        end = lines[self.last].rstrip()
        if self.definition.kind == "field":
            return True
        if self.definition.kind == "constant" and self.first == self.last:
            return not end.endswith(_UNFINISHED)
        is_outer = blocks.indent(end) <= blocks.indent(lines[self.definition.opening])
        return is_outer and blocks.is_self_closing(end)

    def holds(self, other: "Extent") -> bool:
        is_inside = self.first <= other.first and other.last <= self.last
        return self.stretch is other.stretch and is_inside


class Sheet:
    """It never changes: a new read or edit makes a new one."""

    def __init__(self, path: str, worktree: str, view: View, stretches: list[Stretch]) -> None:
        self.path = path
        self.worktree = worktree
        self.view = view
        self.stretches = stretches
        self._anchors: dict[tuple[Extent, bool], Anchor] = {}
        self._constants: dict[Extent, list[str]] = {}
        self._words: dict[Extent, list[str]] = {}

    @property
    def is_prose(self) -> bool:
        return paths.file_type(self.path) in symbols.PROSE_TYPES

    @property
    def is_settings(self) -> bool:
        return paths.file_type(self.path) in symbols.SETTINGS_TYPES

    @property
    def whole(self) -> list[Extent]:
        return [Extent(self, s, 0, len(s.lines) - 1) for s in self.stretches if s.lines]

    @cached_property
    def definitions(self) -> dict[str, list[Extent]]:
        found = defaultdict(list)
        for extents in self._definitions.values():
            for extent in extents:
                if extent.definition:
                    found[extent.definition.name].append(extent)
        return dict(found)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Return the names under which it imports others."""
        heads = (s.text[:8000] for s in self.stretches if s.start == 1 and " as " in s.text)
        pairs = [pair for text in heads for pair in _ALIAS.findall(text)]
        if self.path.endswith(("js", "ts")) and self.stretches:
            for names in _REQUIRED.findall(self.stretches[0].text, 0, 2000):
                pairs += _RENAMED.findall(names)
        return {alias: name for name, alias in pairs}

    @cached_property
    def imports(self) -> list[list[str]]:
        """Return the words of each line that imports something."""
        heads = (s.lines[:80] for s in self.stretches if s.start == 1)
        return [_WORD.findall(line) for head in heads for line in _import_lines(head)]

    @cached_property
    def imported(self) -> dict[str, Import]:
        """Return where its imported names come from, if its start was read."""
        head = next((s for s in self.stretches if s.start == 1 and not s.is_hit), None)
        return head.page.imports(paths.file_type(self.path)) if head else {}

    def settings_of(self, extent: Extent) -> Iterator[Extent]:
        """Yield the lines that give a literal value to the attributes that some code uses."""
        text = extent.text
        if "self." in text or "this" in text or self.path.endswith(".rb"):
            for attribute, name, line in self._settings:
                if attribute in text and name in self.words(extent) and not extent.holds(line):
                    yield line

    def may_have(self, text: str) -> bool:
        return any(text in stretch.text for stretch in self.stretches)

    def cited(self, first: int, last: int | None) -> Extent | None:
        """Return lines by number, unless some were not seen. None for `last` means "onwards"."""
        stretch = next((s for s in self.stretches if s.has(first)), None)
        if stretch is None:
            return None
        at, final = first - stretch.start, len(stretch.lines) - 1
        if last == TO_THE_END:
            return Extent(self, stretch, at, final) if stretch.to_end else None
        if last is None or last <= first:
            found = self.opened_at(stretch, at)
            is_open = last is None and found.last == at
            return Extent(self, stretch, at, min(at + 30, final)) if is_open else found
        end = last - stretch.start
        if end > final + 3 * stretch.to_end:  # People round up at the end of a file.
            return None
        opened = self.opened_at(stretch, at)
        if opened.definition and opened.last == min(end, final):
            return opened
        return Extent(self, stretch, at, min(end, final))

    def opened_at(self, stretch: Stretch, at: int) -> Extent:
        """Return the definition or block that a line opens, or else the line."""
        for extent in self._definitions[stretch]:
            if extent.definition and extent.first <= at <= extent.definition.opening:
                return extent
        is_blank = not stretch.lines[at].strip()
        return Extent(self, stretch, at, at if is_blank else blocks.end_of(stretch.lines, at))

    def around(self, stretch: Stretch, at: int) -> Extent:
        """Return the innermost definition around a line, or else its statement."""
        holders = (e for e in reversed(self._definitions[stretch]) if e.first <= at <= e.last)
        return next(holders, None) or self.opened_at(stretch, at)

    def uses(self, text: str, most: int) -> list[tuple[Stretch, int]]:
        """Return lines that have a name or a quote, and `most` + 1 of them if there are more."""
        found: list[tuple[Stretch, int]] = []
        imports: list[tuple[Stretch, int]] = []
        for stretch, at in self.lines_with(text):
            (imports if is_import(stretch.lines[at]) else found).append((stretch, at))
            if len(found) > most:
                break
        return found or imports[: most + 1]

    def lines_with(self, text: str) -> Iterator[tuple[Stretch, int]]:
        is_word = text.isidentifier()
        for stretch in self.stretches:
            whole, done, at = stretch.text, 0, 0
            place = whole.find(text)
            while place >= 0:
                end = place + len(text)
                edges = whole[max(place - 1, 0) : place] + whole[end : end + 1]
                if not (is_word and any(char.isalnum() or char == "_" for char in edges)):
                    at, done = at + whole.count("\n", done, place), place
                    yield stretch, at
                    end = whole.find("\n", place) + 1 or len(whole)
                place = whole.find(text, end)

    def words(self, extent: Extent) -> list[str]:
        if extent not in self._words:
            lines = extent.stretch.lines[extent.first : extent.last + 1]
            code = "\n".join(_without_remarks(lines))
            self._words[extent] = list(dict.fromkeys(_WORD.findall(code)))
        return self._words[extent]

    def constants(self, extent: Extent) -> list[str]:
        """Return the words that could name another file's constant, without reading every word."""
        if extent not in self._constants:
            head = extent.stretch.lines[:80] if extent.first == 0 else []
            imported = _WORD.findall("\n".join(_import_lines(head)))
            self._constants[extent] = list(dict.fromkeys(imported + _UPPER.findall(extent.text)))
        return self._constants[extent]

    def anchor(self, extent: Extent, bearing: Bearing) -> Anchor:
        # What a longer function imports is two steps from the code that uses that function.
        key = (extent, bearing == "subject" or extent.last - extent.first < _SHORT_LINES)
        if key not in self._anchors:
            self._anchors[key] = self._cut(extent, with_imports=key[1])
        found = self._anchors[key]
        return found if found.bearing == bearing else structs.replace(found, bearing=bearing)

    def file_anchor(self, bearing: Bearing) -> Anchor:
        if not self.view.whole:
            return Anchor("unseen", self.path, count=1, bearing=bearing)
        trimmed, digest, count = self.view.spans[0].trimmed, self.view.digest, 0
        if whole := next((s for s in self.stretches if s.start == 1 and s.to_end), None):
            count = len(whole.lines) - (not whole.lines[-1])
            if len(self.view.spans) > 1:  # A part was shown again, in another way.
                trimmed, digest = whole.trimmed, hashing.digest([whole.lines])
        return Anchor("file", self.path, digest, 0, count, bearing, trimmed, sketch=self._sketch)

    def _cut(self, extent: Extent, *, with_imports: bool) -> Anchor:
        stretch, first, last = extent.stretch, extent.first, extent.last
        closed: tuple[bool, ...] = ()
        if extent.definition:
            closed = (first > 0 or stretch.start == 1, extent.is_complete)
        elif last - first < 3:
            first, last = stretch.page.widened(first, last)
        trimmed = stretch.trimmed and last == len(stretch.lines) - 1
        bound = Bindings()
        if with_imports and self.imported:
            bound = bindings.importing(self.words(extent), self.imported)
        return structs.replace(
            stretch.page.cut(first, last, trimmed=trimmed),
            path=self.path,
            start=stretch.start and stretch.start + first,
            closed=closed,
            sketch=self._sketch,
            known=structs.replace(bound, later=self._later(extent)).known(self.path),
        )

    def _later(self, extent: Extent) -> int:
        """Return a checksum of what was seen to define or alter a definition again, or 0."""
        found, stretch, file_type = extent.definition, extent.stretch, paths.file_type(self.path)
        if not found or found.is_local or file_type not in bindings.LATER_WINS:
            return 0
        if found.kind == "field" or not extent.is_complete:
            return 0
        is_repeated = len(self.definitions[found.name]) > 1 and self._has_rival(extent, found.name)
        if is_repeated and not stretch.to_end:  # The others may be in another stretch.
            return 0
        if found.kind == "constant" and not is_repeated:
            starts_line = found.opening > 0 and stretch.lines[found.opening].startswith(found.name)
            is_repeated = stretch.text.count(f"\n{found.name}") > starts_line
        later = stretch.page.rebindings(extent.first, extent.last, file_type) if is_repeated else ()
        return bindings.checksum(later)

    def _has_rival(self, extent: Extent, name: str) -> bool:
        """Tell whether a name is defined twice, other than as a member of different types."""
        owner = self._owners.get(extent)
        return any(e != extent and self._owners.get(e) == owner for e in self.definitions[name])

    @cached_property
    def _owners(self) -> dict[Extent, str]:
        """Return the name of the outermost definition around each inner one."""
        found = {}
        for extents in self._definitions.values():
            owner = ""
            for extent in extents:
                if extent.definition and extent.definition.depth:
                    found[extent] = owner
                elif extent.definition:
                    owner = extent.definition.name
        return found

    @cached_property
    def _settings(self) -> list[tuple[str, str, Extent]]:
        found = []
        for stretch in self.stretches[:_MOST_SETTINGS]:
            at = done = 0
            for match in islice(_SETTING.finditer(stretch.text), _MOST_SETTINGS):
                at, done = at + stretch.text.count("\n", done, match.end()), match.end()
                found.append((match[1], match[2], Extent(self, stretch, at, at)))
        return found

    @cached_property
    def _sketch(self) -> tuple[int, ...]:
        read = [stretch for stretch in self.stretches if not stretch.is_hit]
        lines, sums = chain(*(s.lines for s in read)), chain(*(s.checksums for s in read))
        return hashing.telling(lines, sums, _SKETCH_LINES)

    @cached_property
    def _definitions(self) -> dict[Stretch, list[Extent]]:
        found = {}
        for stretch in self.stretches:
            file_type = paths.file_type(self.path)
            if stretch.is_hit and len(stretch.lines) < 3 and file_type not in symbols.PROSE_TYPES:
                file_type = ""  # too little for a grammar
            listed = symbols.definitions(stretch.lines, file_type)
            found[stretch] = [Extent(self, stretch, d.first, d.last, d) for d in listed]
        return found


def sheet_of(target: Extent | Sheet) -> Sheet:
    return target.sheet if isinstance(target, Extent) else target


def is_import(line: str) -> bool:
    return bool(_IMPORT.match(line) or ("require(" in line and _REQUIRE.search(line, 0, 300)))


def _import_lines(lines: list[str]) -> Iterator[str]:
    return filter(is_import if "require(" in "".join(lines) else _IMPORT.match, lines)


def _without_remarks(lines: list[str]) -> Iterator[str]:
    """After a line of code, a line that starts with a star multiplies."""
    is_remark = True
    for line in lines:
        is_remark = line.lstrip().startswith(_IN_REMARK if is_remark else _REMARK)
        if not is_remark:
            yield line
