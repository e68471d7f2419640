"""The records that are shared through files and PostgreSQL. docs/teams.md specifies them.

Everything decoded here is untrusted input, and its paths are later used to read local files.
"""

import re
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import DecodeError, Meta, Struct, json, structs

from .. import limits
from ..model import Section, Span, View
from ..project import merkle
from ..store.formats.records_1 import (
    FindingId,
    Moment,
    RetractionRecord,
    SectionRecord,
    ShortHash,
)
from ..store.shares import Arrival
from ..text.display import one_line, printable
from ..text.redact import scrub

VERSION = 2

# Unsafe path segments. Windows ignores trailing dots and spaces in a name, and a drive letter
# discards the path before it.
_BAD_SEGMENT = re.compile(r"(?is)[. ]*|\.git[. ]*|[a-z]:.*|.*[\\\n\t].*")

Line = Annotated[int, Meta(ge=1, lt=2**32)]
Text = Annotated[str, Meta(max_length=limits.MESSAGE_CHARS)]


class BadRecordError(Exception):
    """An invalid record. The message says why, and quotes at most a field name from it."""


class _Strict(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Rejects unknown fields, since one could state a condition that would go unchecked."""


class SharedSpan(_Strict):
    start: Line
    count: Line | None = None
    trimmed: bool = False


class SharedRead(_Strict):
    path: str
    spans: tuple[SharedSpan, ...] = ()
    digest: Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{64})?\Z")] = ""


class SharedFinding(_Strict):
    id: FindingId
    text: Annotated[Text, Meta(min_length=1)]
    headings: Annotated[tuple[Text, ...], Meta(max_length=50)] = ()


class ReportRecord(_Strict, tag="report"):
    """One report or note, with the hashes of all that its author had read."""

    version: int
    id: FindingId
    run: ShortHash
    kind: Literal["report", "summary", "note"]
    moment: Moment
    since: Moment
    findings: Annotated[list[SharedFinding], Meta(min_length=1)]
    reads: list[SharedRead] = []
    glimpses: dict[str, Moment] = {}  # files of which a search or a command may have shown text

    @property
    def key(self) -> str:
        return key_of(self.id)

    def arrival(self, key: str, digest: str) -> Arrival:
        reads = ((read.path, _view(read, self.moment)) for read in self.reads)
        glimpses = tuple(self.glimpses.items())
        snapshot = structs.replace(merkle.snapshot(self.since, reads), glimpses=glimpses)
        sections = [
            Section(found.id, self.kind, self.moment, found.text, found.headings, snapshot)
            for found in self.findings
        ]
        return Arrival(key, digest, self.run, sections)


Record = ReportRecord | RetractionRecord | SectionRecord


class _Versioned(Struct):
    version: int


_decode_version = json.Decoder(_Versioned).decode
_DECODERS = {
    1: json.Decoder(SectionRecord | RetractionRecord).decode,
    2: json.Decoder(ReportRecord | RetractionRecord).decode,
}


def key_of(report_id: str) -> str:
    """Return a report's database key, which includes the record version.

    Version 1 used the bare id. The suffix leaves those records in place for teammates who have not
    upgraded.
    """
    return f"{report_id}-{VERSION}"


def decode(line: bytes) -> Record:
    if len(line) > limits.SHARED_RECORD_BYTES:
        raise BadRecordError(f"it is larger than {limits.SHARED_RECORD_BYTES // limits.MIB} MiB")
    try:
        version = _decode_version(line).version
        if version not in _DECODERS:
            advice = ". Upgrade subagent-reuse" * (version > VERSION)
            raise BadRecordError(
                f"it is of version {version}, and this program reads versions 1 and 2{advice}"
            )
        record: Record = _DECODERS[version](line)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRecordError(f"it is damaged ({one_line(scrub(str(error)), 160)})") from error
    if not all(map(is_plain_path, paths_of(record))):
        raise BadRecordError("a path is not a plain path inside the project, or holds a secret")
    return record


def paths_of(record: Record) -> list[str]:
    if isinstance(record, SectionRecord):
        return [a.path for passage in record.findings for a in passage.anchors if a.path]
    if isinstance(record, ReportRecord):
        return [*(read.path for read in record.reads), *record.glimpses]
    return []


@lru_cache(4096)
def is_plain_path(path: str) -> bool:
    is_text = len(path) <= limits.PATH_CHARS and printable(path) == path == scrub(path)
    return is_text and not any(map(_BAD_SEGMENT.fullmatch, path.split("/")))


def _view(read: SharedRead, moment: int) -> View:
    spans = tuple(Span(span.start, span.count, span.trimmed) for span in read.spans)
    return View(moment, spans, bytes.fromhex(read.digest))
