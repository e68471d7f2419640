"""Work out which of the code that an agent saw a passage points to."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from ..base import lazy, markdown, paths, prose
from ..base.prose import Spot
from ..code.project import Project
from ..model.findings import Anchor
from . import claims, mentions, quotes
from .mentions import Cite, Mentions, Name
from .seen import MOST_ALIKE, Seen
from .sheet import Extent, Sheet, sheet_of

_MOST_USES = 4
_MOST_MAYBES = 8
_MOST_SEARCHED = 60  # files, for a quote or a name that nothing places
# In a longer definition, cited lines say better than its name what a passage is about.
_SHORT_LINES = 120
_USING = lazy.pattern(r"(?i)\b(?:call|us[ei]|invok|import|via|through|by|from|with|pang|paka)\w*+")
_SUBJECT_CHARS = 14  # of markup and small words before the name that opens a passage
# A row or a bullet about `fmt` may well be about fmt.rs.
_LABEL = lazy.pattern(r"(?:\| |[-*+] |\d++\. )\*\*(\w{3,40})\*\*")
_LENGTH = lazy.pattern(r"\b(\d[\d,]{0,9}+)(?: lines| baris|-line| LOC)\b")
_LITERAL = lazy.pattern(r"[<{][\w-]++[>}]|--[\w-]++|[a-z][a-z-]++(?: [a-z*./-]++)++")
_ESCAPE = lazy.pattern(r"\\(?=[][()_.])")
_GLOB = lazy.pattern(r"(?<![\w./*-])((?:[\w.-]++/)++)(\*\*/)?([\w-]*+)\*((?:\.\w++)++)")
_MODULE = lazy.pattern(r"\bthe `?(\w{3,40}+)`? module\b")


class Pointer(Struct, frozen=True):
    """A path or a number in the text, and the code that it stands for."""

    start: int
    end: int
    target: Extent | Sheet
    is_length: bool = False  # of the file


class Ground(Struct):
    """What one passage or heading says of itself, before it is taken with those around it."""

    files: list[Sheet] = []
    extents: list[Extent] = []  # that it speaks of
    # Where each of its other names and quotes stands. A file means too many places to name.
    uses: dict[str, list[Extent | Sheet]] = {}
    others: list[Anchor] = []
    pointers: list[Pointer] = []
    names: list[Name] = []
    literals: list[str] = []  # quotes such as `--force`, `<name>` and `make test`
    stands_alone: bool = False  # it says itself which lines it is about
    doubtful: bool = False
    unmet: list[str] = []  # names that are nowhere in what was seen
    reaches_unseen: bool = False  # it speaks of more of a file than was shown

    @property
    def has_subject(self) -> bool:
        return bool(self.files or self.extents) or any(a.is_subject for a in self.others)

    @property
    def points_to_code(self) -> bool:
        return self.has_subject or any(self.uses.values())

    @property
    def sheets(self) -> list[Sheet]:
        return list(dict.fromkeys([*self.files, *(extent.sheet for extent in self.extents)]))

    @property
    def all_sheets(self) -> list[Sheet]:
        used = (target for targets in self.uses.values() for target in targets)
        return [*self.sheets, *map(sheet_of, used)]


class Grounder:
    """For one thing said, in `cwd`."""

    def __init__(self, project: Project, seen: Seen, cwd: str) -> None:
        self._project = project
        self._seen = seen
        self._cwd = cwd
        self._worktree = project.worktree_of(cwd) if cwd else ""
        self._last_meant: dict[str, Sheet] = {}  # by name

    def ground(self, text: str, nearby: list[Sheet], *, has_line_column: bool = False) -> Ground:
        """`nearby` are the files that the headings, or else the passages before, speak of."""
        found = mentions.find(text, has_line_column=has_line_column)
        ground = Ground(names=found.names, doubtful=found.has_too_many)
        ground.literals = [quote for quote in found.quotes if _LITERAL.fullmatch(quote)]
        meant = self._files(text, found, nearby, ground)
        places = list(dict.fromkeys([*ground.files, *nearby]))
        for cite in found.cites:
            self._cite(cite, meant, nearby, found, ground)
        if markdown.is_code(text):
            quoted = quotes.find(text, places[:MOST_ALIKE]) or quotes.find(text, self._latest())
            ground.extents += quoted
        ground.stands_alone = bool(ground.extents)
        if (label := _LABEL.match(text)) and not ground.has_subject:
            ground.files += self._seen.named_after(label[1])[:_MOST_USES]
            places = list(dict.fromkeys([*ground.files, *places]))
        if " module" in text:
            named = (s for name in _MODULE.findall(text) for s in self._seen.named_after(name))
            ground.files = list(dict.fromkeys([*ground.files, *islice(named, _MOST_USES)]))
            places = list(dict.fromkeys([*ground.files, *places]))
        if "*." in text and not markdown.is_code(text):
            self._globs(text, ground)
        if found.names or places:
            self._bare_names(text, found, places)
        self._names(text, found, places, ground)
        if len(ground.files) == 1 and (length := _LENGTH.search(text)):
            ground.pointers.append(Pointer(*length.span(1), ground.files[0], True))
            ground.reaches_unseen |= _is_past(ground.files[0], int(length[1].replace(",", "")))
        return ground

    def _globs(self, text: str, ground: Ground) -> None:
        """Add the files that `src/*.ts` stands for, unless it is quoted from the code."""
        for glob in islice(_GLOB.finditer(text), _MOST_USES):
            if ground.stands_alone or any(sheet.may_have(glob[0]) for sheet in self._latest()):
                continue
            folder, is_deep, start, end = glob.groups()
            folder = "/" + folder.removeprefix("./")
            for sheet in self._seen.sheets.values():
                above, name = f"/{paths.parent(sheet.path)}/", paths.name(sheet.path)
                is_inside = folder in above if is_deep else above.endswith(folder)
                if is_inside and name.startswith(start) and name.endswith(end):
                    ground.files.append(sheet)
            ground.files = list(dict.fromkeys(ground.files))

    def _bare_names(self, text: str, found: Mentions, places: list[Sheet]) -> None:
        """Take a plain word for a name if a file at hand has such a function."""
        if words := mentions.bare_words(text):
            homes = (e.sheet for name in found.names[:1] for e in self._seen.defining(name.word))
            sheets = places[:MOST_ALIKE] or list(islice(homes, MOST_ALIKE))
            for word in words:
                defined = (e.definition for sheet in sheets for e in _defined_in(sheet, word.word))
                if any(d and d.kind == "function" and not d.is_local for d in defined):
                    found.names.append(word)
            found.names.sort()

    def _files(
        self, text: str, found: Mentions, nearby: list[Sheet], ground: Ground
    ) -> dict[Spot, list[Sheet]]:
        meant: dict[Spot, list[Sheet]] = {}
        end = 0
        for spot in sorted(found.paths, key=lambda spot: (spot.start, -spot.end)):
            if spot.start < end:  # a part of a path with spaces, which has been found
                continue
            if spot.word.startswith(".") and _is_ending(text, spot):
                continue
            word = self._unescaped(spot.word).replace("\\", "/")
            word = word.lower() if self._project.windows else word
            whole = self._sheets(word, nearby, ground)
            for reading in [word] if whole else prose.readings(word):
                sheets = whole or (reading != word and self._sheets(reading, nearby, ground)) or []
                meant.setdefault(spot, []).extend(sheets)
                if not sheets and " " not in reading and (spot.word.isascii() or "/" in word):
                    self._unseen(reading, claims.says_absent(text, spot), ground)
            ground.files += meant[spot]
            end = spot.end if meant[spot] else end
            if len(whole) == 1:
                ground.pointers.append(Pointer(spot.start, spot.end, whole[0]))
        ground.files = list(dict.fromkeys(ground.files))
        if not text.isascii():  # A word and its ASCII end were both tried, and one is the file.
            by_end = {spot.end: sheets for spot, sheets in meant.items() if sheets}
            meant |= {s: by_end[s.end] for s in found.paths if s.end in by_end and not meant.get(s)}
        return meant

    def _unescaped(self, word: str) -> str:
        """A backslash before punctuation is Markdown's if that gives a file, or else Windows'."""
        plain = _ESCAPE.sub("", word) if "\\" in word else word
        return plain if plain != word and self._seen.ending_in(plain) else word

    def _sheets(self, word: str, nearby: list[Sheet], ground: Ground) -> list[Sheet]:
        if paths.is_absolute(word) or word.startswith(".claude/worktrees/"):
            path = self._project.relative(word)
            sheet = path and self._seen.at(path, self._project.worktree_of(word))
            if sheet or path is not None:
                return [sheet] if sheet else []
        found = self._seen.ending_in(word)
        if not (found or prose.has_file_type(word)) and "/" in word:
            found = self._seen.ending_in(f"{word}.") if not word.endswith("/") else []
        if not found and "/" in word and (found := self._seen.within(word)):
            ground.others.append(Anchor("maybe", word.lstrip("/")))
        if len(found) > 1:
            found = self._likeliest(word, found, nearby)
        ground.doubtful |= len(found) > MOST_ALIKE
        if len(found) == 1:
            self._last_meant[paths.name(found[0].path)] = found[0]
        return found[:MOST_ALIKE]

    def _likeliest(self, word: str, found: list[Sheet], nearby: list[Sheet]) -> list[Sheet]:
        last = self._last_meant.get(paths.name(word))
        choices = (
            [s for s in found if s.path == word and "/" in word],
            [s for s in nearby if f"/{s.path}".endswith(f"/{word}")],
            [last] if last and f"/{last.path}".endswith(f"/{word}") else [],
            [s for s in found if s.view.spans],  # read, and not merely found by a search
            found,
        )
        best = next(filter(None, choices))
        return [sheet for sheet in best if sheet.worktree == self._worktree] or best

    def _unseen(self, word: str, is_absent: bool, ground: Ground) -> None:
        is_file = prose.is_surely_file(word)
        if not (is_file or len(ground.others) < _MOST_MAYBES):
            return
        is_placed = paths.is_absolute(word)
        path = self._project.relative(word.removeprefix("@"), "" if is_placed else self._cwd)
        if not path or "..." in path.replace("[...", "") or "…" in path:
            ground.doubtful |= is_file
        elif is_absent and (is_file or prose.has_file_type(word) or word.endswith("/")):
            ground.others.append(Anchor("absent", path))
        else:
            ground.others.append(
                Anchor("unseen" if is_file else "maybe", path, count=int(is_placed))
            )

    def _cite(
        self,
        cite: Cite,
        meant: dict[Spot, list[Sheet]],
        nearby: list[Sheet],
        found: Mentions,
        ground: Ground,
    ) -> None:
        sheets = meant.get(cite.path, []) if cite.path else []
        if not cite.is_attached:
            defining = (e.sheet for n in found.names[:5] for e in self._seen.defining(n.word))
            sheets = [*(sheets or ground.files), *nearby] or list(dict.fromkeys(defining))
        candidates = (sheet.cited(cite.first, cite.last) for sheet in sheets[:MOST_ALIKE])
        extents = list(dict.fromkeys(filter(None, candidates)))
        if len(extents) > 1:
            words = [*(name.word for name in found.names), *found.quotes]
            counts = [sum(word in extent.text for word in words) for extent in extents]
            extents = [e for e, n in zip(extents, counts, strict=True) if n == max(counts)]
        if not extents:
            is_path = cite.path is None or prose.has_file_type(cite.path.word)
            ground.doubtful |= bool(sheets) or not cite.is_attached or is_path
            ground.others += (Anchor("unseen", sheet.path, count=1) for sheet in sheets[:1])
            return
        ground.extents += extents
        ground.pointers += (Pointer(*number, extents[0]) for number in cite.numbers)

    def _names(self, text: str, found: Mentions, places: list[Sheet], ground: Ground) -> None:
        cited = list(ground.extents)
        unplaced = list(found.quotes)
        for name in sorted({name.word: name for name in found.names[::-1]}.values()):
            defined = [] if name.is_qualifier else self._definitions(name, places, ground)
            is_first = name.start == found.names[0].start or found.names[0].is_qualifier
            before = text[: min(name.start, 200)]
            is_subject = bool(defined) and is_first and not _USING.search(before)
            for extent in defined:
                is_narrowed = any(extent.holds(lines) and extent != lines for lines in cited)
                if not is_narrowed or (extent.last - extent.first < _SHORT_LINES and is_first):
                    ground.doubtful |= not (extent.is_complete or cited)
                    ground.extents.append(extent)
            if is_subject and len(before) < _SUBJECT_CHARS:
                is_callable = defined[0].definition and defined[0].definition.kind != "field"
                ground.stands_alone |= bool(is_callable) and defined[0].sheet in places
            if not (defined or name.is_qualifier) and name.word[0].isupper():
                alike = self._seen.named_after(name.word) if not name.word.isupper() else []
                ground.files += (s for s in alike if s not in ground.files and s not in places)
            is_here = any(extent.sheet in places for extent in defined)
            if not (name.is_qualifier or (is_subject and is_here)) and len(name.word) > 2:
                unplaced += [name.word] * (name.is_code or not name.word.isupper())
        if cited:
            for word in dict.fromkeys(n.word for n in found.names if n.is_code):
                if mentions.is_compound(word) and not any(word in e.text for e in ground.extents):
                    self._uses(word, places, ground)
        else:
            for words in dict.fromkeys(unplaced):
                self._uses(words, places, ground)
            ground.unmet = [w for w, uses in ground.uses.items() if not uses and self._is_unmet(w)]
            is_partial = any(not sheet.view.whole for sheet in ground.files)
            ground.reaches_unseen = is_partial and any(map(mentions.is_compound, ground.unmet))

    def _is_unmet(self, words: str) -> bool:
        return words.isidentifier() and not any(s.may_have(words) for s in self._latest())

    def _definitions(self, name: Name, places: list[Sheet], ground: Ground) -> list[Extent]:
        here = [e for sheet in places[:MOST_ALIKE] for e in _defined_in(sheet, name.word)]
        found = here or [e for e in self._seen.defining(name.word) if _is_public(e, places)]
        if not (found or name.is_code) and "_" in name.word and name.word.islower():
            found = self._seen.defining(name.word.upper())
        found = [e for e in found if e.sheet.worktree == self._worktree] or found
        found = [e for e in found if not e.stretch.is_hit] or found
        if len(found) > 1:  # `Cart.total` tells one `total` from the others.
            owners = (
                d for n in ground.names if n.is_qualifier for d in self._seen.defining(n.word)
            )
            found = [e for owner in owners for e in found if owner.holds(e)] or found
        ground.doubtful |= len(found) > MOST_ALIKE and not (ground.extents or places)
        return found if len(found) <= MOST_ALIKE else []

    def _uses(self, words: str, places: list[Sheet], ground: Ground) -> None:
        """Add the code in which a name or a quote stands, in the files at hand or else in any."""
        if any(words in extent.text for extent in ground.extents if extent.sheet in places):
            is_defined = any(words in sheet.definitions for sheet in places[:MOST_ALIKE])
            if not is_defined:
                return
        found = ground.uses.setdefault(words, [])
        for sheet in places[:MOST_ALIKE]:
            uses = sheet.uses(words, 4 * _MOST_USES)
            around = list(dict.fromkeys(sheet.around(*use) for use in uses))
            if len(around) > _MOST_USES or len(uses) > 4 * _MOST_USES:
                found.append(sheet)
            else:
                found += around
        if not found and len(words) > 5 and not (words.isalpha() and words.islower()):
            uses_elsewhere = [(s, use) for s in self._latest() for use in s.uses(words, _MOST_USES)]
            if len(uses_elsewhere) <= _MOST_USES:
                found += (sheet.opened_at(*use) for sheet, use in uses_elsewhere)

    def _latest(self) -> Iterable[Sheet]:
        sheets = reversed(self._seen.sheets.values())
        return (sheet for sheet, _ in zip(sheets, range(_MOST_SEARCHED), strict=False))


def _is_ending(text: str, spot: Spot) -> bool:
    """Tell `*.test.ts`, which names no file, from a dotfile, which may be in bold."""
    before = text[max(spot.start - 2, 0) : spot.start]
    return before.endswith(("*", "}", ">")) and before != "**" and text[spot.end :][:1] != "*"


def _is_past(sheet: Sheet, number: int) -> bool:
    """Tell whether a line may lie beyond the last that was shown."""
    return not any(s.to_end or s.start + len(s.lines) > number for s in sheet.stretches)


def _defined_in(sheet: Sheet, name: str) -> list[Extent]:
    return sheet.definitions.get(name, []) if sheet.may_have(name) else []


def _is_public(extent: Extent, places: list[Sheet]) -> bool:
    """Another file's keys, fields and inner functions are seldom what a common word means."""
    found = extent.definition
    if found and found.name.isalpha() and found.name.islower() and extent.sheet.is_settings:
        return False
    return not places or bool(found and found.kind != "field" and not found.is_local)
