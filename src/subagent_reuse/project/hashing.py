"""Normalise and hash text. Transcripts and files on disk both use this, so their hashes match."""

import struct
from collections.abc import Iterable, Sequence
from hashlib import sha256
from zlib import crc32

from ..model import Span

WHOLE = Span(1, None)


def decode(data: bytes) -> str:
    """Decode a file as the client does."""
    utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if utf16 else "utf-8", "replace")


def lines_of(text: str, start: int = 1) -> list[str]:
    """Split text as the client shows it: a final newline gives one more, empty, line."""
    lines = text.split("\n")
    return normalised(lines, start) if "\r" in text or "\ufeff" in text else lines


def normalised(lines: list[str], start: int = 1) -> list[str]:
    """Drop what clients disagree on: carriage returns before a line break, and the BOM."""
    lines = [line.rstrip("\r") for line in lines]
    if lines and start == 1:
        lines[0] = lines[0].lstrip("\ufeff")
    return lines


def leading_blanks(lines: Sequence[str]) -> int:
    return next((at for at, line in enumerate(lines) if line.strip()), len(lines))


def trim(lines: Sequence[str]) -> list[str]:
    """Return lines as the shell tool shows them."""
    return "\n".join(lines[leading_blanks(lines) :]).rstrip().split("\n")


def window(lines: list[str], span: Span) -> list[str]:
    return lines[span.start - 1 : None if span.count is None else span.start - 1 + span.count]


def cut(lines: list[str], span: Span) -> list[str]:
    """Return what an agent would be shown of a file's lines for this span."""
    return trim(window(lines, span)) if span.trimmed else window(lines, span)


def digest(parts: Iterable[Sequence[str]]) -> bytes:
    """Return the SHA-256 of the lines of each span of a view."""
    total = sha256()
    for lines in parts:
        data = "\n".join(lines).encode()
        total.update(b"%d %d\n" % (len(lines), len(data)))
        total.update(data)
    return total.digest()


def checksums(lines: Iterable[str]) -> list[int]:
    """Return one checksum per line. These only locate changes: the digest decides freshness."""
    return list(map(crc32, map(str.encode, lines)))


def pack(sums: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(sums)}I", *sums)


def unpack(packed: bytes) -> list[int]:
    return list(struct.unpack(f"<{len(packed) // 4}I", packed))
