"""The records that travel, in files and through PostgreSQL. docs/teams.md specifies them.

Whatever is decoded here was written by someone else, and is later used to look at files.
"""

import re
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, Literal

from msgspec import DecodeError, Meta, Struct, json

from ..base import limits
from ..base.redact import scrub
from ..base.text import one_line, printable
from ..model.findings import Bearing, Shape

VERSION = 1
LINE_NUMBER = re.compile(r"[0-9][0-9,]{0,11}")

_MOST_SEARCHES = 16  # Each costs a `git grep`.
_YEAR_2100 = 4_102_444_800
# Windows ignores dots and spaces at the end of a name, and starts afresh at a drive.
_BAD_SEGMENT = re.compile(r"(?is)[. ]*|\.git[. ]*|[a-z]:.*|.*[\\\n\t].*")

Count = Annotated[int, Meta(ge=0, lt=2**32)]
Text = Annotated[str, Meta(max_length=limits.MESSAGE_CHARS)]


class BadRecordError(Exception):
    """The message says what is wrong, and quotes no more of the record than a field's name."""


class _Strict(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A field that is not understood could be a condition that would go unchecked."""


class SharedAnchor(_Strict):
    shape: Shape
    path: str = ""
    digest: Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{64})?\Z")] = ""
    start: Count = 0
    count: Count = 0
    bearing: Bearing = "subject"
    trimmed: bool = False
    key: tuple[Count, ...] = ()
    scope: tuple[Count, ...] = ()
    closed: tuple[bool, ...] = ()
    name: str = ""
    known: tuple[tuple[str, tuple[Count, ...]], ...] = ()

    def fault(self) -> str:
        is_search = self.shape in ("name", "definition")
        paths = [self.path] * bool(self.path or self.shape != "name")
        if not all(map(is_inside, [*paths, *(path for path, _ in self.known)])):
            return "an anchor's path is not a plain path inside the project"
        if not (_is_name(self.name) if is_search else not self.name):
            return "an anchor's `name` does not suit its shape"
        if self.shape in ("lines", "file") and not self.digest:
            return "an anchor lacks its `digest`"
        if self.shape == "lines" and not (self.count and len(self.key) == 2):
            return "an anchor lacks its `count` or `key`"
        return "" if len(self.closed) in (0, 2) else "an anchor's `closed` is not a pair"


class SharedLink(_Strict):
    part: Count
    start: Count
    end: Count
    anchor: Count


class SharedFinding(_Strict):
    id: Annotated[str, Meta(pattern=r"\Af[0-9a-f]{11}\Z")]
    text: Annotated[str, Meta(min_length=1, max_length=limits.MESSAGE_CHARS)]
    headings: Annotated[tuple[Text, ...], Meta(max_length=50)] = ()
    anchors: Annotated[tuple[SharedAnchor, ...], Meta(max_length=1000)] = ()
    links: tuple[SharedLink, ...] = ()
    doubtful: bool = False

    def fault(self) -> str:
        parts = (*self.headings, self.text)
        for link in self.links:
            part = parts[link.part] if link.part < len(parts) else ""
            is_number = link.end <= len(part) and LINE_NUMBER.fullmatch(part[link.start : link.end])
            if not is_number or link.anchor >= len(self.anchors):
                return "a link does not lead from a line number to an anchor"
        if sum(bool(anchor.name) for anchor in self.anchors) > _MOST_SEARCHES:
            return f"a finding has more than {_MOST_SEARCHES} anchors with a `name`"
        return next(filter(None, (anchor.fault() for anchor in self.anchors)), "")


class SharedSection(_Strict, tag="section"):
    version: int
    run: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    kind: Literal["learning", "report", "summary", "note"]
    moment: Annotated[int, Meta(ge=0, le=_YEAR_2100 * 1000)]
    findings: Annotated[list[SharedFinding], Meta(min_length=1)]

    @property
    def key(self) -> str:
        return self.findings[0].id


class Retraction(_Strict, tag="retraction"):
    version: int
    finding_id: Annotated[str, Meta(pattern=r"\A(?:f[0-9a-f]{11}|[ti][0-9a-f]{11}-[0-9a-f]{8})\Z")]
    gist: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    at: Annotated[float, Meta(ge=0, le=_YEAR_2100)]

    @property
    def key(self) -> str:
        return f"r{self.finding_id}"


Shared = SharedSection | Retraction


class _Versioned(Struct):
    version: int


_version = json.Decoder(_Versioned).decode
_shared = json.Decoder(Shared).decode


def encode(record: Shared) -> bytes:
    return json.encode(record)


def decode(line: bytes) -> Shared:
    if len(line) > limits.SHARED_RECORD_BYTES:
        raise BadRecordError(f"it is larger than {limits.SHARED_RECORD_BYTES // limits.MIB} MiB")
    try:
        version = _version(line).version
        if version != VERSION:
            advice = ". Upgrade subagent-reuse" * (version > VERSION)
            raise BadRecordError(
                f"it is of version {version}, and this program reads version {VERSION}{advice}"
            )
        record: Shared = _shared(line)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRecordError(f"it is damaged ({one_line(scrub(str(error)), 160)})") from error
    for finding in record.findings if isinstance(record, SharedSection) else ():
        if fault := finding.fault():
            raise BadRecordError(fault)
    return record


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


@lru_cache(4096)
def is_inside(path: str) -> bool:
    is_plain = len(path) <= limits.PATH_CHARS and printable(path) == path
    return is_plain and not any(map(_BAD_SEGMENT.fullmatch, path.split("/")))


def _is_name(name: str) -> bool:
    return 0 < len(name) <= limits.ID_CHARS and name.isprintable()
