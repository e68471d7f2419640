"""Search a long transcript from its end."""

import mmap
import os
from collections.abc import Iterator


def lines_with(
    path: str, needle: bytes, end: int | None = None, last_bytes: int | None = None
) -> Iterator[bytes]:
    """Yield the lines that contain `needle`, last first. A missing file yields nothing.

    The search starts at the byte offset `end`, and goes back by `last_bytes` at most.
    """
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = len(data) if end is None else end
        limit = max(start - last_bytes, 0) if last_bytes else 0
        while (at := data.rfind(needle, limit, start)) >= 0:
            start, line_end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
            yield data[start : line_end if line_end >= 0 else None]
