"""Follow a conversation back through the rollouts that it continues.

Forking or rewinding a conversation copies nothing. Codex starts a new rollout, whose first line
says how much of an earlier one still counts. Only a fork gets a new thread id.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .. import backwards
from ..decoding import decode
from . import records
from .records import Line


class Rollout(NamedTuple):
    path: str
    thread_id: str
    end: int | None  # of the part that still counts, in bytes. None is the end of the file.


def of_rollout(path: str) -> list[Rollout]:
    """Return a rollout and those before it, newest first, as far as they can be read."""
    found: list[Rollout] = []
    end = None
    with suppress(OSError, ValueError):
        while all(rollout.path != path for rollout in found):
            header = records.header(path)
            found.append(Rollout(path, header.id, end))
            if not (base := header.history_base):
                break
            [path] = _find(path, f"{glob.escape(base.thread_id)}.jsonl")
            end = base.end_byte_offset
    return found


def of_thread(thread_id: str, beside: str) -> list[Rollout]:
    """Return the rollouts of a thread that is kept in the same history as the rollout `beside`."""
    paths = _find(beside, f"{glob.escape(thread_id)}*.jsonl")
    return of_rollout(max(paths)) if paths else []


def lines_with(rollouts: Iterable[Rollout], text: str) -> Iterator[Line]:
    """Yield the lines that hold a text, last first."""
    for rollout in rollouts:
        for data in backwards.lines_with(rollout.path, text.encode(), rollout.end):
            with suppress(ValueError):
                yield decode(data, Line)


def _find(beside: str, ending: str) -> list[str]:
    sessions = glob.escape(os.path.abspath(os.path.join(beside, *[os.pardir] * 4)))
    return glob.glob(os.path.join(sessions, "*", "*", "*", f"rollout-*{ending}"))
