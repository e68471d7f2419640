"""Search a long transcript from its end."""

import mmap
import os
from collections.abc import Iterator


def lines_with(path: str, needle: bytes, size: int | None = None) -> Iterator[bytes]:
    """Yield the lines that hold `needle`, last first, within `size` bytes. No file has none."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = len(data) if size is None else size
        while (at := data.rfind(needle, 0, start)) >= 0:
            start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
            yield data[start : end if end >= 0 else None]
