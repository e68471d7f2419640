"""What is written to the index and the journal.

These mirror the model, but are types of their own: a change there cannot change the format. A field
with a default can be added here without a migration.
"""

from typing import Generic, TypeVar

from msgspec import Struct, convert, msgpack

from ..model.findings import Finding
from ..model.runs import KnownFile, Run, Spawn

M = TypeVar("M")


class Record(Struct, omit_defaults=True, gc=False):
    pass


class SpanRecord(Record):
    start: int
    count: int | None
    trimmed: bool = False


class ViewRecord(Record):
    moment: int
    spans: tuple[SpanRecord, ...] = ()
    digest: bytes = b""
    sample: tuple[int, ...] = ()


class FileRecord(Record):
    path: str
    views: list[ViewRecord]
    lines: int = 0
    chars: int = 0
    modified: bool = False
    in_context: bool = True
    declared: bool = False
    declared_modified: bool = False
    marks: list[bytes] = []


class AnchorRecord(Record):
    shape: str
    path: str = ""
    digest: bytes = b""
    start: int = 0
    count: int = 0
    bearing: str = "subject"
    trimmed: bool = False
    worktree: str = ""
    key: tuple[int, ...] = ()
    scope: tuple[int, ...] = ()
    closed: tuple[bool, ...] = ()
    sketch: tuple[int, ...] = ()
    name: str = ""
    known: tuple[tuple[str, tuple[int, ...]], ...] = ()


class LinkRecord(Record):
    part: int
    start: int
    end: int
    anchor: int


class FindingRecord(Record):
    id: str
    kind: str
    moment: int
    text: str
    headings: tuple[str, ...] = ()
    section: int = 0
    anchors: tuple[AnchorRecord, ...] = ()
    links: tuple[LinkRecord, ...] = ()
    loose: bool = False
    doubtful: bool = False


class UsageRecord(Record):
    turns: int = 0
    total: int = 0
    first_request: int = 0
    context: int = 0
    cache_seconds: int = 300


class DelegationRecord(Record):
    type: str = ""
    description: str = ""
    name: str = ""
    call_id: str = ""
    returned: bool = False
    resumable: bool = False


class AddedRecord(Record):
    registered_as: str = ""
    done: bool = False
    directory: str | None = None
    last_logged: float = 0.0


class FootprintRecord(Record):
    folders: tuple[str, ...] = ()
    file_count: int = 0
    merkle_root: bytes = b""


class RunRecord(Record):
    id: str
    role: str
    usage: UsageRecord
    delegation: DelegationRecord
    added: AddedRecord
    footprint: FootprintRecord
    client: str = ""
    client_id: str = ""
    version: tuple[int, ...] = ()
    session: str = ""
    checkout: str = ""
    transcripts: tuple[str, ...] = ()
    title: str = ""
    prompt_key: str = ""
    started: float = 0.0
    last_turn: float = 0.0
    briefing_key: str = ""
    answered: bool = False


class SpawnRecord(Record):
    call_id: str
    at: float
    prompt_key: str = ""
    type: str = ""
    description: str = ""
    agent_id: str = ""
    answered: bool = False
    returned_at: float = 0.0


class CursorRecord(Record):
    offset: int = 0
    edges: bytes = b""
    damaged: int = 0
    moment: int = 0
    cwd: str = ""
    origins: tuple[tuple[int, ...], ...] = ()


def as_type(value: object, wanted: type[M]) -> M:
    """Turn a record into the model's type, or the other way round."""
    return convert(value, wanted, from_attributes=True)


class Codec(Generic[M]):
    def __init__(self, model: type[M], record: type[Record]) -> None:
        self._model = model
        self._record = record
        self._decode = msgpack.Decoder(record).decode

    def encode(self, value: M) -> bytes:
        return msgpack.encode(as_type(value, self._record))

    def decode(self, data: bytes) -> M:
        return as_type(self._decode(data), self._model)


RUN = Codec(Run, RunRecord)
FILE = Codec(KnownFile, FileRecord)
FINDING = Codec(Finding, FindingRecord)
SPAWN = Codec(Spawn, SpawnRecord)
