"""Stream a transcript's JSON lines, skipping or salvaging damaged ones."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO

import msgspec

from ... import limits
from ...model import Json, Version
from ..decoding import parse_version

SPAWN_TOOLS = ("Task", "Agent")

_SURROGATE = re.compile("[\ud800-\udfff]")
_RECORD_START = re.compile(r'\{\s*"')
_TOOL_RESULT = re.compile(rb'"tool_use_id"')
_RECORD_KEYS = {"sessionId", "parentUuid", "isSidechain", "cwd"}
_SALVAGE_ATTEMPTS = 200
_NULL = msgspec.Raw(b"null")
_UNDECODABLE = (msgspec.MsgspecError, ValueError, RecursionError)


class Line(msgspec.Struct, rename="camel", gc=False):
    """One record. A field can hold any JSON value, so read it with a helper such as `string`."""

    type: Any = None
    subtype: Any = None
    uuid: Any = None
    parent_uuid: Any = None
    logical_parent_uuid: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    agent_id: Any = None
    session_id: Any = None
    cwd: Any = None
    version: Any = None
    timestamp: Any = None
    message: msgspec.Raw = _NULL
    attachment: msgspec.Raw = _NULL

    @property
    def time(self) -> float:
        """Return the line's time in seconds since the epoch, or 0."""
        try:
            time = datetime.fromisoformat(self.timestamp)
            seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        except (TypeError, ValueError, OverflowError):
            return 0.0
        return seconds if seconds > 0 else 0.0

    @property
    def is_prompt(self) -> bool:
        """Tell whether this is a prompt. Tool results and client notes have type "user" too."""
        is_own = self.is_meta or self.is_compact_summary
        return self.type == "user" and not (is_own or _TOOL_RESULT.search(memoryview(self.message)))

    @property
    def client_version(self) -> Version:
        return parse_version(string(self.version))


_decode_line = msgspec.json.Decoder(Line).decode


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def integer(value: object) -> int:
    """Return a count that may be written as a string, or 0."""
    if type(value) is int:
        return value if 0 < value < 10**12 else 0
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,12}\s*", value):
        return int(value)
    return int(value) if isinstance(value, float) and 0 < value < 1e12 else 0


def decode_object(raw: msgspec.Raw | bytes) -> Json:
    """Decode a JSON object, such as a `Raw` field of a `Line`. Return {} if that fails."""
    try:
        return mapping(msgspec.json.decode(raw))
    except _UNDECODABLE:
        try:
            text = bytes(raw).decode("utf-8-sig", "replace")
            return mapping(json.loads(_well_formed(json.loads(text))))
        except _UNDECODABLE:
            return {}


def blocks(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(string(b.get("text")) for b in blocks(content) if b.get("type") == "text")


class Reader:
    """Yields the records of a file from `offset` on, each with its bytes.

    During iteration, `offset` is the start of the current line. Afterwards it is the end of the
    last complete line, and `damaged` counts the lines that were broken or too long. A last line
    without a newline may still be being written, so it never counts as damaged, and is read again
    next time.
    """

    def __init__(
        self, path: str, offset: int = 0, buffer: int = 256 * 1024, damaged: int = 0
    ) -> None:
        self.path = path
        self.offset = offset
        self.damaged = damaged
        self._buffer = buffer

    def __iter__(self) -> Iterator[tuple[Line, bytes]]:
        with open(self.path, "rb", buffering=self._buffer) as file:
            file.seek(self.offset)
            while data := file.readline(limits.LINE_BYTES):
                complete = data.endswith(b"\n")
                if not complete and len(data) == limits.LINE_BYTES:
                    del data
                    self._skip_line(file)
                    continue
                try:
                    yield _decode_line(data), data
                except _UNDECODABLE:
                    records, damaged = salvage(data)
                    self.damaged += damaged and complete
                    yield from records
                if not complete:
                    return
                self.offset += len(data)

    def _skip_line(self, file: BinaryIO) -> None:
        while (rest := file.readline(limits.MIB)) and not rest.endswith(b"\n"):
            pass
        self.offset = file.tell()
        self.damaged += 1


def records_in(data: bytes) -> list[Line]:
    """Return the records in one line of a file: usually one."""
    try:
        return [_decode_line(data)]
    except _UNDECODABLE:
        return [line for line, _ in salvage(data)[0]]


def salvage(data: bytes) -> tuple[list[tuple[Line, bytes]], bool]:
    """Recover the intact records from a line that the fast decoder rejected.

    Also return whether the line was damaged.
    """
    text = data.decode("utf-8-sig", "replace").strip()
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # NaN and Infinity
    records: list[tuple[Line, bytes]] = []
    at = used = 0
    for _ in range(_SALVAGE_ATTEMPTS):
        start = _RECORD_START.search(text, at)
        if start is None:
            break
        at = start.end()
        try:
            value, end = decoder.raw_decode(text, start.start())
            # After damage, an object may be a nested part of the broken record. So accept it only
            # if it has a key that records have.
            if start.start() == used or _RECORD_KEYS & value.keys():
                repaired = _well_formed(value)
                records.append((_decode_line(repaired), repaired))
                used += end - start.start()
            at = end
        except _UNDECODABLE:
            continue
    return records, used != len(text) or len(records) > 1


def _well_formed(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub("\ufffd", text).encode()
