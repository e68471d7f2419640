"""Read the journal entries that earlier versions wrote."""

from contextlib import suppress

from msgspec import DecodeError, Raw, Struct, json, structs

from ...model import Json
from ..connection import Connection
from ..journal import Addition, Entry, Import
from ..shares import digest
from ..store import Store
from . import passages
from .passages import File, Passage
from .records_1 import RetractionRecord, SectionRecord


class _Addition1(Struct, tag="add"):
    project: str
    agent_id: str
    at: float = 0.0
    registered_as: str = ""
    directory: str | None = None
    files: list[Json] = []
    passages: list[Passage] = []
    done: bool | None = None


class _Addition2(_Addition1, tag="log"):
    findings: list[Passage] = []


class _Import(Struct, tag="import"):
    project: str
    name: str
    records: list[Raw]


def entry(line: bytes, current: Entry | None, connection: Connection) -> Entry | None:
    """Convert a journal line to the current format, or return None if it is not understood.

    `current` is the decoded line if it already parses as a current entry. Then only its project id
    is updated.
    """
    if current:
        return structs.replace(current, project=passages.project_id(current.project))
    with suppress(DecodeError, UnicodeDecodeError, LookupError, RecursionError):
        old = json.decode(line, type=_Addition1 | _Addition2 | _Import)
        return _import(old) if isinstance(old, _Import) else _addition(old, connection)
    return None


def _addition(old: _Addition1, connection: Connection) -> Addition:
    project = passages.project_id(old.project)
    files = [passages.file(fields, project) for fields in old.files]
    # An old note could also depend on files that its agent had seen earlier.
    seen = [File(p, [f.view]) for p, f in Store(connection, project).files(old.agent_id).items()]
    said = old.findings if isinstance(old, _Addition2) else old.passages
    return Addition(
        project,
        old.agent_id,
        old.at,
        passages.label(old.registered_as),
        old.directory,
        [file.known() for file in files],
        list(passages.sections(said, old.agent_id, [*seen, *files], old.at)),
        old.done,
    )


def _import(old: _Import) -> Import:
    arrivals = []
    for raw in old.records:
        record, key = json.decode(raw, type=SectionRecord | RetractionRecord), digest(bytes(raw))
        arrivals.append(record.arrival(key, key))
    return Import(passages.project_id(old.project), old.name, arrivals)
