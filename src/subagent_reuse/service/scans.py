"""Full scans: of one project, of every project, and in the server's background."""

import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import cache

from msgspec import Struct

from ..base.config import Config
from ..base.errors import ReuseError
from ..clients.claude import storage
from ..clients.claude.storage import Transcript
from ..code.project import Project
from ..store.database import Database
from ..store.journal import Journal
from ..store.ledger import Ledger
from ..store.runs import Store
from . import helpers
from .scanner import Progress, Scanner

# Takes the number of bytes to be read, and returns what to tell as they are.
Meter = Callable[[int], Progress]
History = list[tuple[Project, list[Transcript]]]

# How long after a scan's start calls still wait for it.
_WAIT_SECONDS = 1.0


class Summary(Struct):
    agents: int = 0
    projects: int = 0
    transcripts: int = 0
    damaged_lines: int = 0
    damaged: dict[str, int] = {}  # by transcript
    skipped: list[str] = []
    seconds: float = 0.0


def history(config: Config, connection: sqlite3.Connection, *, all_projects: bool) -> History:
    """Return each project with the transcripts that may be its own."""
    if not all_projects:
        project = Project(config.project_path)
        Scanner(Store(connection, project.key), project).learn_checkouts()
        folders = storage.folders_for(project, config.projects_dir)
        return [(project, [found for folder in folders for found in storage.in_folder(folder)])]
    project_at = cache(Project)
    projects: dict[str, Project] = {}
    members: dict[str, list[Transcript]] = defaultdict(list)
    for folder in storage.all_folders(config.projects_dir):
        homes = {
            transcript: storage.home_of(transcript) for transcript in storage.in_folder(folder)
        }
        usual = next(filter(None, homes.values()), "")
        for transcript, home in homes.items():
            if home or usual:
                project = project_at(home or usual)
                projects.setdefault(project.key, project).add_checkouts([project.root])
                members[project.key].append(transcript)
    return [(projects[key], members[key]) for key in projects]


def scan(
    config: Config,
    connection: sqlite3.Connection,
    *,
    all_projects: bool = False,
    meter: Meter | None = None,
    alone: bool = False,
) -> History:
    """Index what has changed. Unless `alone`, a large scan uses more than one core."""
    Journal(connection, config.data_dir).catch_up()
    found = history(config, connection, all_projects=all_projects)
    scanners = [Scanner(Store(connection, project.key), project) for project, _ in found]
    work = []
    for scanner, (project, transcripts) in zip(scanners, found, strict=True):
        scanner.learn_checkouts()
        work.append((project, scanner.changed(transcripts)))
    size = sum(transcript.size for _, changed in work for transcript in changed)
    progress = meter(size) if meter else _ignore
    if not alone and helpers.scan_together(connection, config.data_dir, work, progress):
        progress = _ignore
    for scanner, (_, changed) in zip(scanners, work, strict=True):
        scanner.scan(changed, progress)
    return found


def _ignore(_done: int) -> None:
    pass


def scan_and_sum_up(
    config: Config, connection: sqlite3.Connection, *, all_projects: bool, meter: Meter | None
) -> Summary:
    started, summary = time.monotonic(), Summary()
    for project, _ in scan(config, connection, all_projects=all_projects, meter=meter):
        store = Store(connection, project.key)
        sources = [s for s in Ledger(store).sources() if s.ours and os.path.exists(s.path)]
        summary.agents += store.count()
        summary.projects += 1
        summary.transcripts += len(sources)
        summary.damaged_lines += sum(source.damaged for source in sources)
        summary.damaged |= {source.path: source.damaged for source in sources if source.damaged}
        summary.skipped += [f"{s.path}: {s.skipped}" for s in sources if s.skipped]
    summary.seconds = round(time.monotonic() - started, 3)
    return summary


class Background:
    """Scans on a thread, but only when asked: an idle server does nothing."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._thread: threading.Thread | None = None
        self._started = 0.0
        self._is_due = True
        self._failure = ""

    def make_due(self) -> None:
        self._is_due = True

    def start(self, asked: float) -> None:
        """Start a scan, unless one is running or the last began within the cooldown."""
        is_old = self._started < asked - self._config.scan_interval
        if (self._is_due or is_old) and not self._is_running():
            self._is_due, self._started = False, time.monotonic()
            self._thread = threading.Thread(target=self._scan, daemon=True)
            self._thread.start()

    def catch_up(self) -> str:
        """Scan if it is time, wait briefly, and return why the index is incomplete if it is."""
        asked = time.monotonic()
        for _ in range(2):  # A scan that was already running may have missed something.
            self.start(asked)
            if self._thread:
                self._thread.join(max(self._started + _WAIT_SECONDS - time.monotonic(), 0))
        if self._is_running():
            return "A scan is still running, so the index is incomplete. Ask again shortly."
        return self._failure and f"The index is incomplete, as a scan failed: {self._failure}"

    def _is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _scan(self) -> None:
        self._failure = "see the server's log."
        with closing(Database(self._config.data_dir)) as database:
            try:
                database.attempt(lambda connection: scan(self._config, connection, alone=True))
                self._failure = ""
            except ReuseError as error:
                self._failure, self._is_due = str(error), True
