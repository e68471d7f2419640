"""Turn what a passage and its headings point to into anchors."""

from collections.abc import Iterator

from msgspec import structs

from ..base import lazy, paths
from ..base.words import terms
from ..code import migrations
from ..model.findings import Anchor, Bearing, Link
from . import claims
from .claims import Claims
from .grounds import Ground
from .mentions import is_compound
from .seen import Seen
from .sheet import Extent, Sheet, is_import, sheet_of

_MOST_ANCHORS = 150
_MOST_NAMES = 4
_MOST_NAMESAKES = 3
_CONSTANT = lazy.pattern(r"[A-Z][A-Z\d_]{2,}")
_GETTER_LINES = 3
_CITED_LINES = 5  # Up to so many, lines are cited for what they call.
_VALUES = ("constant", "field")
_LITERAL = lazy.pattern(r"= ?(?:-?\d|[\"']|[Tt]rue|[Ff]alse)")
_BARE_FIELDS = ("java", "cs", "kt", "cpp", "cc", "h", "hpp")  # need no `this.`
_FAMILIES = {"js": "ts", "mj": "ts", "cj": "ts", "h": "c", "hp": "c", "cp": "c", "cc": "c"}


class Anchoring:
    """The anchors of one finding."""

    def __init__(self, seen: Seen, text: str, pinned: set[str]) -> None:
        self.doubtful = False
        self._seen = seen
        self._text = text
        self._pinned = pinned  # the worktrees that were named
        self._chosen: dict[Extent | Sheet, Bearing] = {}
        self._others: list[Anchor] = []

    def rest_on(self, own: Ground, around: list[Ground], said: Claims) -> None:
        """`around` are the grounds that it cannot do without, nearest first."""
        grounds = [own, *around]
        self.doubtful |= any(ground.doubtful for ground in grounds)
        self._others += (anchor for ground in grounds for anchor in ground.others)
        extents = [extent for ground in grounds for extent in ground.extents]
        files = list(dict.fromkeys(sheet for ground in grounds for sheet in ground.files))
        narrowed = {extent.sheet for extent in extents}
        if said.whole_file:  # What some lines lack may since stand next to them.
            extents += [e.sheet.around(e.stretch, e.first) for e in extents if not e.definition]
        placed = {extent.sheet for ground in around for extent in ground.extents}
        targets = list(_other_uses(grounds, extents))
        uses = [
            t for t in targets if isinstance(t, Extent) and not any(e.holds(t) for e in extents)
        ]
        broad = {target for target in targets if isinstance(target, Sheet)}
        if (said.whole_file or said.counted) and not (own.stands_alone or placed):
            broad.update(sheet for sheet in files if sheet not in narrowed)
        if said.whole_file or (self._text.count(", ") > 1 and not own.stands_alone):
            # A key that is absent, or missing from a list, can be added anywhere.
            broad.update(sheet for sheet in narrowed if sheet.is_settings)
        if said.file_length:
            broad.update(own.files)
        self._chosen |= dict.fromkeys(extents, "subject")
        for extent in uses:
            is_subject = extent.sheet in files and extent.sheet not in narrowed
            self._chosen.setdefault(extent, "subject" if is_subject else "used")
        narrowed.update(extent.sheet for extent in uses)
        for sheet in files:
            is_its_own = sheet in own.files or not narrowed.intersection(files)
            if sheet in broad or (sheet not in narrowed and is_its_own):
                self._whole(sheet, may_use_hits=sheet not in broad)
        for sheet in sorted(broad.difference(files), key=lambda sheet: sheet.path):
            self._chosen[sheet] = "used"
        self.doubtful |= own.reaches_unseen
        self._one_step_on()
        self._beyond(own, said)

    def covers(self, own: Ground) -> bool:
        """Tell whether the anchors hold every name and literal that the passage has."""
        names = {n.word for n in own.names if n.is_code and is_compound(n.word)}
        names = names.difference(anchor.name for anchor in self._others).union(own.literals)
        # Notes on code stay the same when that code changes.
        is_hearsay = not own.files and any(name.is_code for name in own.names)
        if is_hearsay and self._chosen and all(sheet_of(t).is_prose for t in self._chosen):
            return False
        for target, bearing in self._chosen.items() if names else ():
            if bearing == "used" and sheet_of(target).is_prose:
                continue
            has = target.may_have if isinstance(target, Sheet) else target.text.__contains__
            names = {name for name in names if not (has(name) or name in sheet_of(target).path)}
        return not names

    def finish(self, parts: list[Ground]) -> tuple[tuple[Anchor, ...], tuple[Link, ...]]:
        """`parts` are the grounds of its headings and then of its text."""
        pointers = [(at, pointer) for at, part in enumerate(parts) for pointer in part.pointers]
        self.doubtful |= len(self._chosen) > _MOST_ANCHORS
        chosen = dict(list(self._chosen.items())[:_MOST_ANCHORS])
        first_in = {sheet_of(target): target for target in reversed(chosen)}
        links = []
        for at, pointer in pointers:
            target = pointer.target
            if isinstance(target, Sheet) and not pointer.is_length:
                target = first_in.get(target, target)
            chosen.setdefault(target, "aside")
            links.append((at, pointer, target))
        places = {target: at for at, target in enumerate(chosen)}
        anchors = [self._anchor(target, bearing) for target, bearing in chosen.items()]
        anchors += sorted(dict.fromkeys(self._needed()), key=lambda anchor: bool(anchor.name))
        return tuple(anchors), tuple(Link(at, p.start, p.end, places[t]) for at, p, t in links)

    def add_searches(self) -> None:
        """Add what only a search showed: unlike what was read, it is in none of the run's views."""
        hits = (e for sheet in self._seen.sheets.values() for e in sheet.whole if e.stretch.is_hit)
        for extent, _ in zip(hits, range(_MOST_ANCHORS // 5), strict=False):
            self._chosen.setdefault(extent, "used")

    def _anchor(self, target: Extent | Sheet, bearing: Bearing) -> Anchor:
        sheet = sheet_of(target)
        anchor = (
            sheet.file_anchor(bearing)
            if isinstance(target, Sheet)
            else sheet.anchor(target, bearing)
        )
        is_pinned = sheet.worktree in self._pinned
        return structs.replace(anchor, worktree=sheet.worktree) if is_pinned else anchor

    def _needed(self) -> Iterator[Anchor]:
        """Leave out a file that is only a string in the code spoken of, such as one it writes."""
        for anchor in self._others:
            name = paths.name(anchor.path)
            if anchor.shape != "unseen" or anchor.count or not self._is_string(name):
                yield anchor

    def _is_string(self, name: str) -> bool:
        extents = (t for t, b in self._chosen.items() if isinstance(t, Extent) and b == "subject")
        lines = (line for e in extents if name in e.text for line in e.text.split("\n"))
        quoted = (f'{name}"', f"{name}'")
        return any(any(q in line for q in quoted) and not is_import(line) for line in lines)

    def _whole(self, sheet: Sheet, *, may_use_hits: bool) -> None:
        hits = [extent for extent in sheet.whole if extent.stretch.is_hit]
        if may_use_hits and hits and not sheet.view.spans:
            # What a search showed is enough if that is what the finding speaks of.
            words = set(terms(self._text)) - set(terms(sheet.path))
            is_told = any(words.intersection(terms(extent.text)) for extent in hits[:50])
            if is_told or any(
                extent.is_complete for e in sheet.definitions.values() for extent in e
            ):
                self._chosen |= dict.fromkeys(hits[:50], "subject")
                return
        self._chosen[sheet] = "subject"

    def _one_step_on(self) -> None:
        """Add the definitions that the code uses, and those that a constant is made from."""
        subjects = [target for target, bearing in self._chosen.items() if bearing == "subject"]
        todo = [e for t in subjects for e in ([t] if isinstance(t, Extent) else t.whole)]
        whole = {target for target in subjects if isinstance(target, Sheet)}
        for extent in todo:
            is_subject = self._chosen.get(extent) == "subject"
            is_definition = is_subject and _kind(extent) not in ("", "constant")
            only_constants = not (is_definition or (is_subject and _is_few_lines(extent)))
            is_file = extent.sheet in whole
            key = (extent, is_file, only_constants)
            if key not in self._seen.used_by:
                used = self._used_by(extent, only_constants=only_constants, is_file=is_file)
                self._seen.used_by[key] = list(used)
            for found in self._seen.used_by[key]:
                if found not in self._chosen and found.sheet not in whole:
                    self._chosen[found] = "used"
                    is_value = _kind(found) in _VALUES or _is_default_export(found)
                    todo += [found] * (is_value or _is_getter(found))
                    self.doubtful |= _has_value_cut_off(found)
            self.doubtful |= self._seen.is_blind_to(extent)
            if len(self._chosen) > _MOST_ANCHORS:
                return

    def _used_by(self, extent: Extent, *, only_constants: bool, is_file: bool) -> Iterator[Extent]:
        sheet = extent.sheet
        is_sql = sheet.path.endswith(".sql") and not (is_file or only_constants)
        if not is_file:
            yield from sheet.settings_of(extent)
        yield from self._seen.imported_whole(extent, is_file=is_file)
        for word in sheet.constants(extent) if is_file else sheet.words(extent):
            name = sheet.aliases.get(word, word)
            if is_sql and not self._seen.defining(name):
                name = name.lower()
            if not (self._seen.may_define(name) or name != word):
                continue
            own = None if is_file else sheet.definitions.get(word)
            found = own or self._elsewhere(name, sheet)
            for other in found if len(found) <= _MOST_NAMESAKES else ():
                wanted = {"constant"} if only_constants else {"constant", "function", "type"}
                if not (extent.definition or only_constants):  # Lines rest on what they call.
                    wanted = {"constant", "function"} if f"{word}(" in extent.text else {"constant"}
                is_wanted = _kind(other) in wanted or _is_preset(other, extent, word)
                if is_wanted and not (extent.holds(other) or other.holds(extent)):
                    yield other

    def _elsewhere(self, name: str, sheet: Sheet) -> list[Extent]:
        found = (e for e in self._seen.defining(name) if e.definition and not e.definition.is_local)
        same = [e for e in found if e.sheet.worktree == sheet.worktree]
        is_shared = len(name) > 7 or _CONSTANT.fullmatch(name)  # as between code and SQL
        return [e for e in same if is_shared or _family(e.sheet.path) == _family(sheet.path)]

    def _beyond(self, own: Ground, said: Claims) -> None:
        sheets = self._seen.sheets.values()
        subjects = [target for target, bearing in self._chosen.items() if bearing == "subject"]
        defined = {
            t.definition.name: t.sheet.path
            for t in subjects
            if isinstance(t, Extent) and t.definition
        }
        self._no_later_migration(own, subjects)
        names = list(
            dict.fromkeys(n.word for n in own.names if not n.is_qualifier and len(n.word) > 2)
        )
        unmet = [n.word for n in own.names if n.is_code and n.word in own.unmet]
        names = [name for name in names if name in defined] or names or list(defined)
        is_absence = any(anchor.shape == "absent" for anchor in own.others)
        if said.nowhere_else or (said.there_is_no and not subjects):
            self.doubtful |= not (0 < len(names) <= _MOST_NAMES or is_absence)
            absent = list(dict.fromkeys([*names[:_MOST_NAMES], *unmet[:_MOST_NAMES]]))
            self._others += (claims.name_anchor(name, sheets) for name in absent)
        if said.nowhere_else or said.whole_file:
            for name in claims.absent_names(self._text)[:_MOST_NAMES]:
                self.doubtful |= "*" in name
                self._others.append(Anchor("absent", name, bearing="used"))
        if said.latest:
            files = sorted({sheet_of(t).path for t in subjects}, key=paths.natural_order)
            self.doubtful |= not files
            for path in files[-1:]:
                words = {n.word for n in own.names if not n.is_code and n.word.isupper()}
                meant = [n for n in names if n in defined or n not in words or "_" in n]  # not SQL
                known = [claims.name_anchor(name, sheets, path) for name in meant[:_MOST_NAMES]]
                is_named = known and (own.names or not own.files)
                self._others += known if is_named else [Anchor("last", path, bearing="used")]

    def _no_later_migration(self, own: Ground, subjects: list[Extent | Sheet]) -> None:
        """A function is replaced whole. A table is only added to, which spares most findings."""
        found = [
            (target.definition.name, target.sheet.path)
            for target in subjects
            if isinstance(target, Extent) and target.definition
            if _kind(target) == "function"
            or (_kind(target) == "type" and target in own.extents[:1])
            if migrations.is_migration(target.sheet.path)
        ]
        cited = (e.sheet.around(e.stretch, e.first) for e in own.extents[:1] if _in_migration(e))
        found += [
            (e.definition.name, e.sheet.path)
            for e in cited
            if e.definition and _kind(e) == "function" and e not in subjects
        ]
        called = (n.word for n in own.names if f"{n.word}(" in self._text and is_compound(n.word))
        unseen = [name for name in dict.fromkeys(called) if not self._seen.defining(name)]
        homes = (sheet_of(target).path for target in subjects if unseen)
        if home := next(filter(migrations.is_migration, homes), ""):
            found += ((name, home) for name in unseen)
        known = self._seen.conditions
        for key in found[:_MOST_NAMES]:
            if key not in known:
                known[key] = claims.definition_anchor(*key, self._seen.sheets.values())
            self._others.append(known[key])


def _other_uses(grounds: list[Ground], extents: list[Extent]) -> Iterator[Extent | Sheet]:
    """Under a heading that names a function, uses of its words elsewhere are beside the point."""
    for ground in grounds:
        above = [extent for extent in extents if extent not in ground.extents]
        for words, targets in ground.uses.items():
            if not any(words in extent.text for extent in above):
                yield from targets


def _kind(extent: Extent) -> str:
    return extent.definition.kind if extent.definition else ""


def _in_migration(extent: Extent) -> bool:
    return migrations.is_migration(extent.sheet.path)


def _is_getter(extent: Extent) -> bool:
    """A function this short mostly passes a constant on."""
    return _kind(extent) == "function" and extent.last - extent.first < _GETTER_LINES


def _is_few_lines(extent: Extent) -> bool:
    return not extent.definition and extent.last - extent.first < _CITED_LINES


def _is_default_export(extent: Extent) -> bool:
    return not extent.definition and extent.stretch.lines[extent.first].startswith("export default")


def _has_value_cut_off(extent: Extent) -> bool:
    """A search shows only the first line of a constant whose value is on the next."""
    is_hit = extent.stretch.is_hit and _kind(extent) == "constant"
    return is_hit and extent.stretch.lines[extent.last].rstrip().endswith(("=", "\\"))


def _is_preset(field: Extent, user: Extent, name: str) -> bool:
    """Tell whether a field has a literal value, and may be what some code means by a name."""
    if _kind(field) != "field" or not _LITERAL.search(field.stretch.lines[field.last], 0, 300):
        return False
    is_bare = field.sheet is user.sheet and paths.file_type(user.sheet.path) in _BARE_FIELDS
    return is_bare or f".{name}" in user.text or f"->{name}" in user.text


def _family(path: str) -> str:
    start = paths.file_type(path)[:2]
    return _FAMILIES.get(start, start)
