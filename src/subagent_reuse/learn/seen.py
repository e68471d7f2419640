"""All that an agent has been shown, looked up as it speaks of it: by path or by name."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ..base import lazy, paths, spelling
from ..model.findings import Anchor
from .sheet import Extent, Sheet

Key = tuple[str, str]  # worktree and path

MOST_ALIKE = 8

_ELLIPSIS = lazy.pattern(r"(?<!\[)\.\.\.|…")  # not in app/[...slug]
_PREFIX = lazy.pattern(r"(?:[.@~$]{0,2}/|@)++")
_MEMBER = lazy.pattern(r"([\w$]++)(?=\??\.(\w++)|)")
_DIGITS_FIRST = lazy.pattern(r"[Vv]?\d[\d_.-]*+")
# Searching the text for a name is quicker than parsing it, until that has been done this often.
_SEARCHES_A_PARSE = 25
_MOST_KEYS = 20
_MODULE_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", "/index.ts", "/index.js")


class Seen:
    def __init__(self) -> None:
        self.sheets: dict[Key, Sheet] = {}
        self.has_hits = False
        self.unplaced: set[str] = set()  # constants whose values were shown, but not their files
        self._blind: set[Key] = set()  # opened, but what they held is not known
        self._by_ending: dict[str, dict[Key, None]] = defaultdict(dict)
        self._by_stem: dict[str, dict[Key, None]] = defaultdict(dict)
        self._defining: dict[str, dict[Key, None]] = defaultdict(dict)
        self._unparsed: dict[Key, int] = {}
        # What has been worked out since the last new sheet.
        self.used_by: dict[tuple[Extent, bool, bool], list[Extent]] = {}
        self.conditions: dict[tuple[str, str], Anchor] = {}

    def put(self, sheet: Sheet) -> None:
        key = (sheet.worktree, sheet.path)
        if key not in self.sheets:
            for ending in _endings(sheet.path):
                self._by_ending[ending][key] = None
            self._by_stem[_plain(paths.name(sheet.path).partition(".")[0])][key] = None
        self.sheets[key] = sheet
        self.has_hits |= any(stretch.is_hit for stretch in sheet.stretches)
        (self._blind.discard if sheet.stretches else self._blind.add)(key)
        self._unparsed[key] = 0
        self.used_by.clear()
        self.conditions.clear()

    def at(self, path: str, worktree: str) -> Sheet | None:
        return self.sheets.get((worktree, path))

    def ending_in(self, written: str) -> list[Sheet]:
        """Return the files that a path, or its end, can stand for, up to one too many."""
        found = self._ending_in(written)
        # Files' names are kept composed, and a report can have them decomposed.
        for form in () if written.isascii() else sorted(spelling.forms(written) - {written}):
            found = found or self._ending_in(form)
        return found

    def _ending_in(self, written: str) -> list[Sheet]:
        *starts, ending = _ELLIPSIS.split(written)
        if prefix := _PREFIX.match(ending):
            ending = ending[prefix.end() :]
        keys: Iterator[Key] = iter(
            self._by_ending.get(ending.lstrip("_") if starts else ending, ())
        )
        if starts:
            keys = (key for key in islice(keys, 200) if starts[0].strip("./") in key[1])
        return [self.sheets[key] for key in islice(keys, MOST_ALIKE + 1)]

    def within(self, written: str) -> list[Sheet]:
        """Return the file whose path ends this one, as if the project's own folder led it."""
        for ending in islice(_tails(written), 1, 4):
            keys = islice(self._by_ending.get(ending, ()), 200)
            if found := [self.sheets[key] for key in keys if key[1] == ending]:
                return found
        return []

    def named_after(self, name: str) -> list[Sheet]:
        """Return the files that `SessionStore` can stand for, such as session_store.py."""
        return [self.sheets[key] for key in islice(self._by_stem.get(_plain(name), ()), MOST_ALIKE)]

    def is_blind_to(self, extent: Extent) -> bool:
        """Tell whether code uses a constant from a file that was shown, but not so as to hash."""
        sheet = extent.sheet
        if self.unplaced and not all(
            map(self.defining, self.unplaced.intersection(sheet.words(extent)))
        ):
            return True
        if not self._blind or not extent.definition:
            return False
        constants = {word for word in sheet.words(extent) if len(word) > 2 and word.isupper()}
        lines = (words for words in sheet.imports if constants.intersection(words))
        sources = (self._by_stem.get(_plain(word), ()) for words in lines for word in words)
        return any(key in self._blind for keys in sources for key in islice(keys, MOST_ALIKE))

    def imported_whole(self, extent: Extent, *, is_file: bool) -> Iterator[Extent]:
        """Yield what code uses by a name of its own choice: a default export, or a JSON file."""
        sheet = extent.sheet
        if not sheet.path.endswith(("js", "ts", "sx")) or not sheet.imported:
            return
        for word in sheet.imported if is_file else filter(sheet.imported.get, sheet.words(extent)):
            source, name = sheet.imported[word].source, sheet.imported[word].name
            is_json = source.endswith(".json")
            other = self._module(source, sheet) if is_json or name == "default" else None
            if other and is_json:
                yield from _members(other, word, extent.text)
            elif other:
                for use in islice(other.lines_with("export default"), 1):
                    found = other.opened_at(*use)
                    is_code = found.definition and found.definition.kind != "constant"
                    if not is_code or (extent.definition and not is_file):
                        yield found

    def _module(self, source: str, importer: Sheet) -> Sheet | None:
        if source.startswith("."):
            path = posixpath.normpath(posixpath.join(paths.parent(importer.path), source))
            stem = path.removesuffix(".js")
            found = (self.at(stem + end, importer.worktree) for end in _MODULE_ENDINGS)
            return next(filter(None, found), None)
        if source.startswith(("@/", "~/")):
            alike = self.ending_in(source) or self.ending_in(f"{source}.")
            return next((sheet for sheet in alike if sheet.worktree == importer.worktree), None)
        return None

    def may_define(self, name: str) -> bool:
        return bool(self._unparsed) or name in self._defining

    def defining(self, name: str) -> list[Extent]:
        """Return definitions of a name: all of them, or more than can be told apart."""
        if not self.may_define(name):
            return []
        for key, searches in list(self._unparsed.items()):
            if searches >= _SEARCHES_A_PARSE or self.sheets[key].may_have(name):
                del self._unparsed[key]
                for defined in self.sheets[key].definitions:
                    self._defining[defined][key] = None
            else:
                self._unparsed[key] += 1
        keys = (key for key in self._defining.get(name, ()) if key not in self._unparsed)
        found = (e for key in keys for e in self.sheets[key].definitions.get(name, ()))
        return list(islice(found, 3 * MOST_ALIKE))


def _members(data: Sheet, name: str, code: str) -> list[Extent]:
    """Return the members of a JSON file that code takes as `name.member`, or else all of it."""
    keys = {match[2] or "" for match in _MEMBER.finditer(code) if match[1] == name}
    if "" in keys or len(keys) > _MOST_KEYS:
        return data.whole
    uses = [data.uses(f'"{key}":', _MOST_KEYS) for key in sorted(keys)]
    if not all(0 < len(found) <= _MOST_KEYS for found in uses):
        return data.whole
    return [data.opened_at(*use) for found in uses for use in found]


def _tails(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def _endings(path: str) -> Iterator[str]:
    """Yield the ways to write a path short: without folders, its type, or a leading date."""
    yield from _tails(path)
    stem = path.rpartition(".")[0] if paths.file_type(path) else ""
    yield from (f"{tail}." for tail in _tails(stem))
    name = paths.name(path)
    if digits := _DIGITS_FIRST.match(name):
        yield name[digits.end() :]
        yield digits[0].rstrip("_.-") + "."


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()
