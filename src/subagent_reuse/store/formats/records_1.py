"""Read version 1 of shared records, from a teammate, a file or an old journal."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...model import Retraction
from ..shares import Arrival
from . import passages

YEAR_2100 = 4_102_444_800
Count = Annotated[int, Meta(ge=0, lt=2**32)]
Moment = Annotated[int, Meta(ge=0, le=YEAR_2100 * 1000)]
ShortHash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
FindingId = Annotated[str, Meta(pattern=r"\Af[0-9a-f]{11}\Z")]


class Anchor(Struct):
    shape: str
    path: str = ""
    digest: Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{64})?\Z")] = ""
    start: Count = 0
    count: Count = 0
    bearing: str = "subject"
    trimmed: bool = False


class Passage(Struct):
    id: FindingId
    text: Annotated[str, Meta(min_length=1)]
    headings: Annotated[tuple[str, ...], Meta(max_length=50)] = ()
    anchors: Annotated[tuple[Anchor, ...], Meta(max_length=1000)] = ()


class SectionRecord(Struct, tag="section"):
    version: int
    run: ShortHash
    kind: Literal["learning", "report", "summary", "note"]
    moment: Moment
    findings: Annotated[list[Passage], Meta(min_length=1)]

    @property
    def key(self) -> str:
        return self.findings[0].id

    def arrival(self, key: str, digest: str) -> Arrival:
        found = [
            passages.Passage(self.kind, self.moment, p.text, p.headings, p.id, 0, _anchors(p))
            for p in self.findings
        ]
        return Arrival(key, digest, self.run, list(passages.received(found)))


class RetractionRecord(Struct, tag="retraction", forbid_unknown_fields=True):
    """A shared retraction. Versions 1 and 2 have the same fields."""

    version: int
    finding_id: Annotated[str, Meta(pattern=r"\A(?:f[0-9a-f]{11}|[ti][0-9a-f]{11}-[0-9a-f]{8})\Z")]
    gist: ShortHash
    at: Annotated[float, Meta(ge=0, le=YEAR_2100)]

    @property
    def key(self) -> str:
        return f"r{self.finding_id}" + ("" if self.version == 1 else f"-{self.version}")

    def arrival(self, key: str, digest: str) -> Arrival:
        return Arrival(key, digest, retraction=Retraction(self.finding_id, self.gist, self.at))


def _anchors(passage: Passage) -> tuple[passages.Anchor, ...]:
    return tuple(
        passages.Anchor(
            a.shape, a.path, bytes.fromhex(a.digest), a.start, a.count, a.bearing, a.trimmed
        )
        for a in passage.anchors
    )
