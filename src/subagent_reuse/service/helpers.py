"""Spread a large scan over several processes.

Size says little of how long a transcript takes, so each process takes the next lot when it is free.
Each writes to the index by itself, as several servers do. A helper that fails costs only time,
because the scan that follows reads whatever is left.
"""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from itertools import chain, islice

from msgspec import json

from .. import launch
from ..base import limits
from ..base.config import Config
from ..clients import registry
from ..clients.contract import Transcript, by_conversation, size_of
from ..code.project import Project
from ..store.database import Database
from ..store.index import Index
from . import projects
from .scanner import Progress, Scanner

Lot = tuple[Project, list[Transcript]]
Work = list[Lot]

_MOST_PROCESSES = 3
_BYTES_A_PROCESS = 12 * limits.MIB  # Less does not pay for a process.
_LOTS_A_PROCESS = 4  # of what is left, so that lots shrink and all processes end together
_LEAST_LOT, _MOST_LOT = limits.MIB // 2, 8 * limits.MIB


def scan_together(config: Config, index: Index, work: Work, progress: Progress) -> bool:
    """Read changed transcripts with helpers. Return False, at once, if they would not pay."""
    size = sum(size_of(changed) for _, changed in work)
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, size // _BYTES_A_PROCESS)
    if processes < 2:
        return False
    lots = deque(sorted(_lots(work, size, processes), key=lambda lot: -size_of(lot[1])))
    with ExitStack() as stack:
        helpers = []
        for _ in range(processes - 1):
            with suppress(OSError):
                helpers.append(_start(stack, config, _taken(lots)))
        for project, changed in _taken(lots):
            _scanner(config, index, project).scan(changed, lambda done: progress(done * processes))
        for helper in helpers:
            helper.wait()
    return True


def _scanner(config: Config, index: Index, project: Project) -> Scanner:
    store, clients = index.store(project.key), registry.clients(config)
    return Scanner(store, project, clients, learn_main=config.learn_main)


def _lots(work: Work, left: int, processes: int) -> Iterator[Lot]:
    """Cut the work up, and keep the files of one agent together."""
    for project, changed in work:
        groups = deque(by_conversation(sorted(changed, key=lambda transcript: transcript.mtime)))
        while groups:
            wanted = min(max(left // (_LOTS_A_PROCESS * processes), _LEAST_LOT), _MOST_LOT)
            until, transcripts = left - wanted, []
            while groups and left > until:
                left -= size_of(groups[0])
                transcripts += groups.popleft()
            yield project, transcripts


def _taken(lots: deque[Lot]) -> Iterator[Lot]:
    """Yield lots that no other thread gets."""
    with suppress(IndexError):
        while True:
            yield lots.popleft()


def _start(stack: ExitStack, config: Config, lots: Iterator[Lot]) -> "subprocess.Popen[bytes]":
    command, pipe = [sys.executable, *launch.arguments(__name__)], subprocess.PIPE
    helper = stack.enter_context(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    )
    stack.callback(helper.kill)
    first = list(islice(lots, 1))

    def send() -> None:
        if not (helper.stdin and helper.stdout):
            return
        with suppress(OSError, ValueError), helper.stdin as orders:
            orders.write(json.encode(config) + b"\n")
            for project, transcripts in chain(first, lots):
                orders.write(json.encode((project.workdir, transcripts)) + b"\n")
                orders.flush()
                helper.stdout.read(1)

    threading.Thread(target=send, daemon=True).start()  # Do not wait for it to have started.
    return helper


def _help() -> None:
    config = json.decode(sys.stdin.buffer.readline(), type=Config)

    def scan(index: Index) -> None:
        @cache
        def scanner_at(folder: str) -> Scanner:
            project = Project(folder)
            projects.learn_checkouts(index.store(project.key), project)
            return _scanner(config, index, project)

        for line in sys.stdin.buffer:
            os.write(sys.stdout.fileno(), b".")  # Asks for the next, or fails without a parent.
            folder, transcripts = json.decode(line, type=tuple[str, list[Transcript]])
            scanner_at(folder).scan(transcripts)

    with closing(Database(config.data_dir, repairs=False)) as database:
        database.attempt(scan)
    os._exit(0)  # The parent is waiting, and freeing each object takes a while.


if __name__ == "__main__":
    _help()
