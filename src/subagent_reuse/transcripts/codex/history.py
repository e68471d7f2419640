"""Follow a conversation back through the earlier rollouts that it continues.

Forking or rewinding a conversation copies nothing. Codex starts a new rollout, whose first line
says how many bytes of an earlier rollout are still part of the conversation. Only a fork gets a new
thread id.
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
    # The byte offset at which the part still in the conversation ends. None is the end of the file.
    end: int | None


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
    """Return a thread's rollouts, newest first.

    `beside` is the path of any rollout, and is used only to locate the sessions folder.
    """
    paths = _find(beside, f"{glob.escape(thread_id)}*.jsonl")
    return of_rollout(max(paths)) if paths else []


def lines_with(rollouts: Iterable[Rollout], text: str) -> Iterator[Line]:
    """Yield the lines that contain `text`, last first."""
    for rollout in rollouts:
        for data in backwards.lines_with(rollout.path, text.encode(), rollout.end):
            with suppress(ValueError):
                yield decode(data, Line)


def _find(beside: str, ending: str) -> list[str]:
    sessions = glob.escape(os.path.abspath(os.path.join(beside, *[os.pardir] * 4)))
    return glob.glob(os.path.join(sessions, "*", "*", "*", f"rollout-*{ending}"))
