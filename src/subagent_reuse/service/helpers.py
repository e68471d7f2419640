"""Spread a large scan over several processes.

Each writes to the index by itself, as several servers do. A helper that fails costs only time,
because the scan that follows reads whatever is left.
"""

import os
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack, closing, suppress

from msgspec import Struct, json

from .. import launch
from ..base import limits
from ..base.config import Config
from ..clients import registry
from ..clients.contract import Transcript, by_conversation
from ..code.project import Project
from ..store.database import Database
from ..store.index import Index
from . import projects
from .scanner import Progress, Scanner

Work = list[tuple[Project, list[Transcript]]]

_MOST_PROCESSES = 3
_BYTES_A_PROCESS = 12 * limits.MIB  # Less does not pay for a process.
_BYTES_WHILE_STARTING = 3 * limits.MIB  # what this one reads before a helper has started


class _Job(Struct):
    config: Config
    projects: list[tuple[str, list[Transcript]]]  # by folder


def scan_together(config: Config, index: Index, work: Work, progress: Progress) -> bool:
    """Read changed transcripts with helpers. Return False, at once, if they would not pay."""
    size = sum(transcript.size for _, changed in work for transcript in changed)
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, size // _BYTES_A_PROCESS)
    if processes < 2:
        return False
    own, *others = _shares(work, processes)
    with ExitStack() as stack:
        helpers = []
        for share in others:
            with suppress(OSError):
                helpers.append(
                    _start(stack, _Job(config, [(p.workdir, found) for p, found in share]))
                )
        for project, changed in own:
            _scanner(config, index, project).scan(changed, lambda done: progress(done * processes))
        for helper in helpers:
            helper.wait()
    return True


def _scanner(config: Config, index: Index, project: Project) -> Scanner:
    store, clients = index.store(project.key), registry.clients(config)
    return Scanner(store, project, clients, learn_main=config.learn_main)


def _shares(work: Work, processes: int) -> list[Work]:
    """Deal out about equal sizes, and keep the files of one agent together."""
    shares: list[Work] = [[] for _ in range(processes)]
    loads = [0] + [_BYTES_WHILE_STARTING] * (processes - 1)
    for project, changed in work:
        dealt: dict[int, list[Transcript]] = defaultdict(list)
        for group in by_conversation(sorted(changed, key=lambda transcript: -transcript.size)):
            owner = loads.index(min(loads))
            dealt[owner] += group
            loads[owner] += sum(transcript.size for transcript in group)
        for owner, transcripts in dealt.items():
            shares[owner].append((project, transcripts))
    return shares


def _start(stack: ExitStack, job: _Job) -> "subprocess.Popen[bytes]":
    command = [sys.executable, *launch.arguments(__name__)]
    helper = stack.enter_context(
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    )

    def send() -> None:
        with suppress(OSError, ValueError):
            if helper.stdin:
                helper.stdin.write(json.encode(job) + b"\n")
                helper.stdin.flush()

    threading.Thread(target=send, daemon=True).start()  # Do not wait for it to have started.
    return helper


def _help() -> None:
    job = json.decode(sys.stdin.buffer.readline(), type=_Job)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    def scan(index: Index) -> None:
        for folder, transcripts in job.projects:
            project = Project(folder)
            projects.learn_checkouts(index.store(project.key), project)
            _scanner(job.config, index, project).scan(transcripts)

    threading.Thread(target=end_with_parent, daemon=True).start()
    with closing(Database(job.config.data_dir, repairs=False)) as database:
        database.attempt(scan)
    os._exit(0)  # The parent is waiting, and freeing each object takes a while.


if __name__ == "__main__":
    _help()
