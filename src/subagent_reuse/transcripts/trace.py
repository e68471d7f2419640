"""An agent's steps in detail. They are gathered for `report`, and never stored."""

from msgspec import Struct

from ..project import hashing
from .events import Turn


class Reading(Struct):
    moment: int
    path: str  # absolute if it is outside the project
    start: int
    checksums: list[int]
    size: int  # bytes, without line numbers
    after_own_change: bool = False

    @classmethod
    def of(cls, moment: int, path: str, start: int, lines: list[str]) -> "Reading":
        return cls(moment, path, start, hashing.checksums(lines), len("\n".join(lines).encode()))


class Trace(Struct):
    prompt: str = ""
    turns: list[Turn] = []
    readings: list[list[Reading]] = []  # for each turn
    changes: list[tuple[int, str]] = []  # (moment, path)
    compacted: bool = False

    @property
    def all_readings(self) -> list[Reading]:
        return [reading for readings in self.readings for reading in readings]
