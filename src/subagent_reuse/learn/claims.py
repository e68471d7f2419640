"""Tell the claims that reach beyond the code they name: absent, the only one, the latest.

Only English and Indonesian are understood.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..base.prose import Spot
from ..code import hashing
from ..code.migrations import redefining
from ..model.findings import Anchor
from .sheet import Sheet

_USED = r"(?:used|called|referenced|imported|invoked|defined|implemented|found|tested|wired)"
_PLACE = (
    r"(?:callers?|call ?sites?|usages?|uses?|users?|references?|places?|files?|occurrences?|"
    r"definitions?|implementations?|migrations?|modules?|tests?|matches|hits|consumers?)"
)
_NOWHERE_ELSE = re.compile(
    r"\b(?:no(?:thing|where|body| one| code)\b|no (?:other|further|later|more|existing|such)\b"
    rf"|no (?:\S++ ){{0,3}}{_PLACE}\b"
    rf"|(?:only|sole|single|just one|exactly \w++) (?:\S++ ){{0,2}}{_PLACE}\b"
    rf"|(?:never|not|n't|only) (?:\w++ )?{_USED}\b|{_USED} (?:only|once|solely|exclusively)\b"
    r"|only \S++(?: and \S++)? (?:calls?|uses?|imports?|references?|reads?|writes?)\b"
    r"|the only\b|unused\b|dead code|anywhere|zero (?:\S++ )?(?:matches|results|hits|callers|uses)"
    rf"|all (?:\w++ )?(?:callers|call ?sites|usages|uses|references)"
    r"|(?:\d++|two|three|four) (?:callers|call ?sites|usages)"
    r"|(?:not|n't) (?:\w++ )?exist|satu-satunya|(?:tidak|belum) (?:pernah )?(?:dipakai|dipanggil|"
    r"digunakan|ditemukan)|hanya (?:dipakai|dipanggil|digunakan)|di ?mana ?pun|tidak ada \S++ lain)"
)
_NONE_HERE = re.compile(
    r"\b(?:there(?: is| are|'s) (?:\w++ )?no|(?:has|have|contains?|with) no|lacks?|missing"
    r"|none|never"
    r"|(?:does|do|is|are)(?: not|n't)|tidak|belum)\b|(?:^|[.:*-] |\*)no\b"
)
_THERE_IS_NO = re.compile(r"\bthere(?: is| are|'s) (?:\w++ )?no\b|\b(?:tidak|belum) ada\b")
_LATEST = re.compile(
    r"\b(?:(?:latest|newest|most recent(?:ly)?|last|final|highest)\b(?: \S++){0,2}? ?"
    r"(?:definitions?|versions?|migrations?|redefin\w++|defined|revision|file|one|[`(),:*.]|$)"
    r"|current (?:definition|version)|terbaru|(?:versi|definisi|migra\w++) terakhir)"
)
_SURELY_LATEST = re.compile(
    r"\b(?:latest|newest|most recent|terbaru|(?:last|final) (?:migr|defin))"
)
_COUNTED = re.compile(
    r"\b(?:has|have|contains|defines|exports|holds) "
    r"(?:only|just|exactly|\d++|one|two|three|four|five|six|seven|eight|nine|ten)\b"
)
_FILE_LENGTH = re.compile(r"\b(?:has|is|have|of) (?:\w++ |~)?\d[\d,.]{0,12}+ (?:lines|baris|loc)\b")
_GONE_BEFORE = re.compile(
    r"(?:\bno|without(?: an?)?|missing|lacks(?: an?)?|(?:n't|not) (?:have|find)(?: an?| any)?"
    r"|(?:tidak|belum) ada)(?: files?)?(?: \S++ (?:or|nor|atau))?[ `*]++$"
)
_GONE_AFTER = re.compile(
    r"[ `*]*+(?:files? )?(?:[-\u2014:] )?[ *]*+"
    r"(?:does ?n[o']t exist|is (?:missing|absent|not present)|"
    r"(?:was |is )?not found|(?:tidak|belum) ada)"
)
_CODE = re.compile(r"`[^`]*+`")
_WORD = re.compile(r"[a-z]++")
# One of these is in every claim, and most text has none.
_CUES = frozenset(
    """no not t none nothing nowhere nobody never only sole single just exactly once solely
    exclusively unused dead anywhere zero callers callsites sites usages uses references lack lacks
    missing has have contains defines exports holds lines baris loc latest newest recent last final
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
    if _CUES.isdisjoint(_WORD.findall(lowered)):
        return Claims()
    return Claims(
        nowhere_else=bool(_NOWHERE_ELSE.search(lowered)),
        there_is_no=bool(_THERE_IS_NO.search(lowered)),
        whole_file=bool(_NONE_HERE.search(lowered)),
        counted=bool(_COUNTED.search(lowered)),
        file_length=bool(_FILE_LENGTH.search(lowered)),
        latest=bool(_SURELY_LATEST.search(lowered) and _LATEST.search(lowered))
        or "current definition" in lowered,
    )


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
        if sheet.path.endswith(".sql") and sheet.may_have(name):
            lines = (line for s in sheet.stretches for line in redefining(s.lines, name))
            known[sheet.path] = tuple(map(hashing.loose_checksum, lines))
    seen = tuple(pair for pair in known.items() if pair[1] and pair[0] != path)
    return Anchor("definition", path, bearing="used", name=name, known=seen)
