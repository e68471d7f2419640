"""Follow a conversation back through the rollouts that it goes on from.

Forking or rewinding a conversation copies nothing. It starts a new rollout, whose first line says
how much of an earlier one still counts. Only a fork gets a new thread id.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..backwards import lines_with
from ..decoding import decode
from . import records
from .records import Line


class Piece(NamedTuple):
    path: str
    thread: str
    end: int | None  # in bytes; None is all of it

    def lines_with(self, needle: bytes) -> Iterator[Line]:
        """Yield them last first."""
        for data in lines_with(self.path, needle, self.end):
            with suppress(ValueError):
                yield decode(data, Line)


def pieces(path: str) -> list[Piece]:
    """Return a rollout and those before it, newest first, as far as they can be read."""
    found: list[Piece] = []
    end = None
    with suppress(OSError, ValueError):
        while all(piece.path != path for piece in found):
            header = records.header(path)
            found.append(Piece(path, header.id, end))
            if not (base := header.history_base):
                break
            [path], end = _named(path, f"{glob.escape(base.thread_id)}.jsonl"), base.end_byte_offset
    return found


def of_thread(beside: str, thread: str) -> list[Piece]:
    """Return the pieces of a thread that is kept in the same history as another rollout."""
    paths = _named(beside, f"{glob.escape(thread)}*.jsonl")
    return pieces(max(paths)) if paths else []


def _named(beside: str, ending: str) -> list[str]:
    sessions = glob.escape(os.path.abspath(os.path.join(beside, *[os.pardir] * 4)))
    return glob.glob(os.path.join(sessions, "*", "*", "*", f"rollout-*{ending}"))
