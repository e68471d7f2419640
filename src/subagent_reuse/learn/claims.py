"""Tell the claims that reach beyond the code they name: absent, the only one, the latest.

Only English and Indonesian are understood.
"""

import string
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..base import lazy, markdown
from ..base.prose import Spot
from ..code import hashing
from ..code.migrations import redefining
from ..model.findings import Anchor
from .sheet import Sheet

_USED = (
    r"(?:used|called|referenced|imported|invoked|defined|implemented|found|tested|wired|hooked up|"
    r"mentioned)"
)
_USES = r"(?:calls?|uses?|imports?|references?|invokes?|mentions?)"
_CALLER = r"(?:callers?|call ?sites?|usages?|references?|consumers?)"
_PLACE = (
    rf"(?:{_CALLER}|uses?|users?|places?|files?|occurrences?|"
    r"definitions?|implementations?|migrations?|modules?|tests?|matches|hits)"
)
_FEATURE = r"(?:mechanism|feature|flow|endpoint|page|ui|system|precedent|concept)\b"
_NOT = r"(?:never|not|cannot|\w++'t|no longer)"
_UNUSED = (
    r"un(?:used|referenced|called|tested)\b|dead (?:code|functions?|exports?)"
    rf"|{_NOT} (?:\w++ ){{0,3}}?{_USED}\b"
)
_NOWHERE_ELSE = lazy.pattern(
    r"\b(?:no(?:thing|where|body| one| code)\b|no (?:other|further|later|more|existing|such)\b"
    rf"|no (?:\S++ ){{0,3}}{_PLACE}\b|no (?:\w++ )?calls? to\b"
    rf"|no (?:\S++ ){{0,4}}{_FEATURE}|(?:gaps?|missing): no\b"
    rf"|(?:no|none of|neither) (?:\w++ ){{1,5}}{_USES} `"
    rf"|(?:only|sole|single|just one|exactly \w++) (?:\S++ ){{0,2}}{_PLACE}\b"
    rf"|{_UNUSED}|only (?:\w++ )?{_USED}\b|only ever (?:run|set|read|written)\b"
    rf"|(?:{_USED}|appears?|occurs?) (?:only|once|twice|solely|exclusively)\b"
    rf"|only (?:appears?|occurs?)\b|{_USED} (?:in|from|by) (?:\d++|one|two|three|four) {_PLACE}\b"
    rf"|only \S++(?: and \S++)? (?:{_USES}|reads?|writes?)\b"
    r"|(?:is|are|looks?|seems?) (?:\w++ )?(?:dead|orphaned|unreachable)\b|private to\b"
    r"|safe(?:ly| to) (?:be )?(?:delet|remov)|(?:only|just) (?:the|its) (?:own )?definition"
    rf"|{_NOT} (?:find|see|locate) (?:any|an? )|{_NOT} (?:\w++ )?any (?:\w++ )?{_PLACE}\b"
    rf"|(?:project|repo|repository|codebase) (?:does )?(?:not|never|doesn't) {_USES}\b"
    r"|the only\b|anywhere|(?:zero|0) (?:\S++ )?(?:matches|results|hits|callers|uses)"
    rf"|(?:all|every) (?:\w++ )?(?:{_CALLER}|uses)\b|lacks? (?:\w++ )?tests"
    rf"|(?:\d++|zero|one|two|three|four) {_CALLER}\b|(?:{_CALLER}|used by|called by): (?:none|0)\b"
    rf"|{_NOT} (?:\w++ )?exist|satu-satunya|(?:tidak|belum) (?:pernah )?(?:dipakai|dipanggil|"
    r"digunakan|ditemukan)|hanya (?:dipakai|dipanggil|digunakan)|di ?mana ?pun|tidak ada \S++ lain)"
)
_LISTS_UNUSED = lazy.pattern(rf"\b(?:{_UNUSED}|no {_CALLER}|orphan)")
_LISTS_ALL = lazy.pattern(r"\bonly (?:these )?(?:\d++|one|two|three|four|five)\b")
_USE_COLUMN = lazy.pattern(rf"(?:{_CALLER}|used|called|referenced|uses)\b")
_TALLY = lazy.pattern(r"\d++$|(?:no|none|never|nothing|nobody)\b|[-\u2013\u2014\u274c\u2717]$")
_EMPHASIS = lazy.pattern(r"\*|(?<!\w)_++|(?<=[a-z])_++(?!\w)")
_NONE_HERE = lazy.pattern(
    r"\b(?:there(?: is| are|'s) (?:\w++ )?no|(?:has|have|contains?|with) no|lacks?|missing"
    r"|none|never|absent|unset|not (?:yet|present|set)"
    r"|(?:does|do|is|are)(?: not|n't)|tidak|belum)\b|(?:^|[.:*-] |\*)no\b"
)
_THERE_IS_NO = lazy.pattern(r"\bthere(?: is| are|'s) (?:\w++ )?no\b|\b(?:tidak|belum) ada\b")
_LATEST = lazy.pattern(
    r"\b(?:(?:latest|newest|most recent(?:ly)?|last|final|highest)\b(?: \S++){0,2}? ?"
    r"(?:definitions?|versions?|migrations?|redefin\w++|defined|revision|file|one|[`(),:*.|]|$)"
    r"|current (?:definition|version)|terbaru|(?:versi|definisi|migra\w++) terakhir)"
)
_SURELY_LATEST = lazy.pattern(
    r"\b(?:latest|newest|most recent|terbaru|(?:last|final) (?:migr|defin))"
)
_END_OF_SERIES = lazy.pattern(
    r"\b(?:current definition|(?:highest|head|next)(?:[- ]numbered)? migration|highest.numbered"
    r"|migrations (?:\w++ )?(?:up to|through|ends? (?:at|with))"
    r"|(?:latest|newest|most recent) (?:\w++ )?(?:change|script))"
)
_IN_FORCE = lazy.pattern(r"\b(?:authoritative|canonical|(?:live|effective) (?:version|definition))")
_COUNTED = lazy.pattern(
    r"\b(?:has|have|contains|defines|exports|holds) "
    r"(?:only|just|exactly|\d++|one|two|three|four|five|six|seven|eight|nine|ten)\b"
)
_FILE_LENGTH = lazy.pattern(
    r"\b(?:has|is|have|of) (?:\w++ |~)?\d[\d,.]{0,12}+ (?:lines|baris|loc)\b"
)
_GONE_BEFORE = lazy.pattern(
    r"(?:\bno|without(?: an?)?|missing|lacks(?: an?)?|(?:n't|not) (?:have|find)(?: an?| any)?"
    r"|(?:tidak|belum) ada)(?: files?)?(?: \S++ (?:or|nor|atau))?[ `*]++$"
)
_GONE_AFTER = lazy.pattern(
    r"[ `*]*+(?:files? )?(?:[-\u2014:] )?[ *]*+"
    r"(?:does ?n[o']t exist|is (?:missing|absent|not present)|"
    r"(?:was |is )?not found|(?:tidak|belum) ada)"
)
_NO_SUCH = lazy.pattern(
    r"\b[Nn]o (?:`([\w.-]{1,80}+)` (?:folder|directory)|`?(LICEN[CS]E|README|CHANGELOG|CODEOWNERS)"
    r"\b(?!\.\w)|`([\w./-]{0,80}+\*[\w*./-]{0,80}+)`)"
)
_CODE = lazy.pattern(r"`[^`]*+`")
_NOT_LETTERS = str.maketrans(dict.fromkeys(string.punctuation + "\u2013\u2014", " "))
# One of these is in every claim, and most text has none.
_CUES = frozenset(
    """no not t none nothing nowhere nobody never only sole single just exactly once solely
    exclusively unused dead anywhere zero callers callsites sites usages uses references lack lacks
    missing has have contains defines exports holds lines baris loc latest newest recent last final
    cannot unreferenced uncalled untested orphaned unreachable private safe safely neither twice
    caller site usage reference consumer consumers used called highest head next migrations
    authoritative canonical live effective absent unset
    current tidak belum satunya hanya terbaru pun manapun dimanapun""".split()  # noqa: SIM905
)
_MOST_KNOWN = 300


class Claims(NamedTuple):
    nowhere_else: bool = False  # about the whole project
    there_is_no: bool = False  # about the files that it names, if it names any
    whole_file: bool = False  # something is not in it
    counted: bool = False
    file_length: bool = False
    latest: bool = False


def find(text: str) -> Claims:
    lowered = _CODE.sub("`x`", text).lower().replace("\u2019", "'")
    if _CUES.isdisjoint(lowered.translate(_NOT_LETTERS).split()):
        return Claims()
    plain = _EMPHASIS.sub("", lowered)
    return Claims(
        nowhere_else=bool(_NOWHERE_ELSE.search(plain)),
        there_is_no=bool(_THERE_IS_NO.search(plain)),
        whole_file=bool(_NONE_HERE.search(lowered)),
        counted=bool(_COUNTED.search(lowered)),
        file_length=bool(_FILE_LENGTH.search(lowered)),
        latest=bool(_SURELY_LATEST.search(lowered) and _LATEST.search(lowered))
        or bool(_END_OF_SERIES.search(plain))
        or (".sql" in text and bool(_IN_FORCE.search(plain))),
    )


@lru_cache(maxsize=64)
def of_label(label: str) -> Claims:
    """Return what a heading, or the sentence that leads a list, claims of each item under it."""
    said = find(label)
    is_unused = said.nowhere_else and not markdown.is_row(label)
    plain = _EMPHASIS.sub("", label.lower()) if is_unused else ""
    is_complete = "only " in label and _LISTS_ALL.search(label)
    return Claims(bool(is_complete or _LISTS_UNUSED.search(plain)), latest=said.latest)


def tallies_uses(header: str, row: str) -> bool:
    """Tell whether a row has a number or a "no" in a column such as "Callers"."""
    cells = zip(header.lower().split("|"), row.lower().split("|"), strict=False)
    return any(_USE_COLUMN.match(a.strip(" *#")) and _TALLY.match(b.strip(" *")) for a, b in cells)


def absent_names(text: str) -> list[str]:
    """Return the folders, patterns and files without a type that are said not to be there."""
    return [found[1] or found[2] or found[3] for found in _NO_SUCH.finditer(text)]


def says_absent(text: str, spot: Spot) -> bool:
    before = text[max(spot.start - 80, 0) : spot.start].lower()
    return bool(_GONE_BEFORE.search(before) or _GONE_AFTER.match(text[spot.end :][:60].lower()))


def name_anchor(name: str, sheets: Iterable[Sheet], since: str = "") -> Anchor:
    """Return the condition that a name occurs only where it was seen."""
    known: dict[str, tuple[int, ...]] = {}
    for sheet in sheets:
        lines = [stretch.lines[at] for stretch, at in sheet.lines_with(name)]
        if lines and len(known) < _MOST_KNOWN:
            known[sheet.path] = tuple(map(hashing.loose_checksum, lines[:_MOST_KNOWN]))
    return Anchor("name", since, bearing="used", name=name, known=tuple(known.items()))


def definition_anchor(name: str, path: str, sheets: Iterable[Sheet]) -> Anchor:
    """Return the condition that no migration after `path`, unless it was seen, changes a name."""
    known: dict[str, tuple[int, ...]] = {}
    for sheet in sheets:
        if sheet.path.endswith(".sql") and (sheet.may_have(name) or sheet.may_have(name.upper())):
            lines = (line for s in sheet.stretches for line in redefining(s.lines, name))
            known[sheet.path] = tuple(map(hashing.loose_checksum, lines))
    seen = tuple(pair for pair in known.items() if pair[1] and pair[0] != path)
    return Anchor("definition", path, bearing="used", name=name, known=seen)
