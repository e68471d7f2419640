"""An agent's steps in detail. They are gathered for `report`, and never stored."""

from msgspec import Struct

from ..code import hashing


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


class Turn(Struct):
    """One API request and its reply."""

    at: float
    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    calls: int = 0
    readings: list[Reading] = []

    @property
    def context(self) -> int:
        return self.uncached + self.cache_read + self.cache_write


class Trace(Struct):
    prompt: str = ""
    turns: list[Turn] = []
    changes: list[tuple[int, str]] = []  # (moment, path)
    compacted: bool = False
