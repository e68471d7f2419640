"""What the rest of a file does to the names in an anchor's lines, as checksums.

Lines can be unchanged and yet mean something else: a name in them is imported from elsewhere, or
what they define is defined again or altered further down. An anchor holds this as its `known`.
"""

from collections.abc import Iterable, Mapping
from zlib import crc32

from msgspec import Struct, structs

from ..base import lazy
from ..model.findings import Anchor
from .imports import SCRIPT_TYPES, Import

# In the others, a second definition is an overload or an error.
LATER_WINS = frozenset((*SCRIPT_TYPES, "py", "rb", "lua", "sh"))
ALTERS = lazy.pattern(
    r"(?:\[[^\]]*+\]|\.\w++)*+ ?[-+*/|]?=(?!=)"
    r"|(?:\[[^\]]*+\])*+\.(?:update|append|extend|insert|add|push|set|setdefault|pop|remove|"
    r"delete|clear)\("
)


class Bindings(Struct, frozen=True):
    later: int = 0  # the statements that define or alter it again; 0 if that is not asked
    sources: int = 0  # of the imports, without any leading `../`
    climbs: int = 0  # those leading parts; 0 if that is not asked
    names: tuple[int, ...] = ()  # that are imported

    @classmethod
    def of(cls, anchor: Anchor) -> "Bindings":
        numbers = anchor.known[0][1] if anchor.known else ()
        return cls(numbers[0], numbers[1], numbers[2], numbers[3:]) if len(numbers) > 2 else cls()

    def known(self, path: str) -> tuple[tuple[str, tuple[int, ...]], ...]:
        numbers = (self.later, self.sources, self.climbs, *self.names)
        return ((path, numbers),) if self.later or self.names else ()

    def has_sources(self, imported: Mapping[str, Import]) -> bool:
        wanted = set(self.names)
        today = importing((name for name in imported if crc32(name.encode()) in wanted), imported)
        return today.sources == self.sources and self.climbs in (0, today.climbs)


def checksum(parts: Iterable[str]) -> int:
    return crc32("\n".join(parts).encode()) or 1


def importing(words: Iterable[str], imported: Mapping[str, Import]) -> Bindings:
    names = sorted(imported.keys() & words)
    if not names:
        return Bindings()
    found = [imported[name] for name in names]
    sources = checksum(f"{each.source.lstrip('./')} {each.name}" for each in found)
    climbs = checksum(each.source.removesuffix(each.source.lstrip("./")) for each in found)
    return Bindings(0, sources, climbs, tuple(crc32(name.encode()) for name in names))


def in_another_folder(anchor: Anchor) -> Anchor:
    """A file that has moved reaches the same modules by another number of `../`."""
    bound = structs.replace(Bindings.of(anchor), climbs=0)
    return structs.replace(anchor, known=bound.known(anchor.path))
