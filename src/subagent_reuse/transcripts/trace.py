"""A detailed record of a conversation, gathered for the `report` command and never stored."""

from typing import Literal

from msgspec import Struct

from ..project import hashing
from ..text import escaping
from .events import Briefed, Compacted, Event, Prompted, Turn

_CHECKSUM_BYTES = 4


class Reading(Struct):
    """Consecutive lines of a file that a conversation was shown."""

    moment: int
    path: str  # absolute if it is outside the project
    start: int
    checksums: bytes  # one for each line
    size: int  # bytes, without line numbers
    after_own_change: bool = False

    @classmethod
    def of(cls, moment: int, path: str, start: int, lines: list[str]) -> "Reading":
        checksums = hashing.pack(hashing.checksums(lines))
        return cls(moment, path, start, checksums, len("\n".join(lines).encode()))

    @property
    def end(self) -> int:
        """Return the number of the line after the last."""
        return self.start + len(self.checksums) // _CHECKSUM_BYTES

    def agrees_with(self, other: "Reading") -> bool:
        """Tell whether the lines that both readings have are the same in both."""
        start, end = max(self.start, other.start), min(self.end, other.end)
        return start >= end or self._between(start, end) == other._between(start, end)

    def _between(self, start: int, end: int) -> bytes:
        first, last = ((line - self.start) * _CHECKSUM_BYTES for line in (start, end))
        return self.checksums[first:last]


class OwnText(Struct):
    """Text that is in a conversation's context because of subagent-reuse.

    An "announcement" is where the client tells the model the name of our server or its tools. It
    shows that the server was installed.
    """

    kind: Literal["announcement", "briefing", "call", "result"]
    turn: int  # the index of the first request that held the text
    chars: int = 0


class Trace(Struct):
    prompt: str = ""
    turns: list[Turn] = []
    readings: list[list[Reading]] = []  # for each turn
    changes: list[tuple[int, str]] = []  # (moment, path)
    compactions: set[int] = set()  # the index of the first request after each compaction
    own_texts: list[OwnText] = []

    @property
    def all_readings(self) -> list[Reading]:
        return [reading for readings in self.readings for reading in readings]

    def follow(self, event: Event) -> None:
        if isinstance(event, Turn):
            self.turns.append(event)
            self.readings.append([])
        elif isinstance(event, Compacted):
            self.compactions.add(len(self.turns))
        elif isinstance(event, Prompted | Briefed):
            self.add_briefing_in(event.text)

    def add_briefing_in(self, text: str) -> None:
        """Record the size of any briefing in `text`.

        A briefing counts once, even if a client records it twice before the same request.
        """
        briefing = OwnText("briefing", len(self.turns), len(text) - len(escaping.strip(text)))
        if briefing.chars and briefing not in self.own_texts:
            self.own_texts.append(briefing)
