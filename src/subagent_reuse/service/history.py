"""Scan whole histories: of one project, of every project, and in the server's background."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import cache

from msgspec import Struct

from ..base.config import Config
from ..base.errors import ReuseError
from ..clients import registry
from ..clients.contract import Transcript, size_of
from ..code.project import Project
from ..store.database import Database
from ..store.index import Index
from . import helpers, projects
from .helpers import Work
from .scanner import Progress, Scanner

# Takes the number of bytes to be read, and returns what to tell as they are.
Meter = Callable[[int], Progress]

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


def find(config: Config, index: Index, *, all_projects: bool) -> Work:
    """Return each project with the transcripts that may be its own."""
    clients = registry.clients(config).values()
    if not all_projects:
        project = Project(config.project_path)
        projects.follow_rename(index, project)
        projects.learn_checkouts(index.store(project.key), project)
        return [(project, [t for client in clients for t in client.transcripts_near(project)])]
    project_at, new_names = cache(Project), index.new_names()
    found: dict[str, Project] = {}
    members: dict[str, list[Transcript]] = defaultdict(list)
    for client in clients:
        for group in client.all_transcripts():
            homes = {transcript: client.home_of(transcript) for transcript in group}
            usual = next(filter(None, homes.values()), "")
            for transcript, home in homes.items() if usual else ():
                project = project_at(home or usual)
                former = (old for old in new_names if f"{project.key}/".startswith(f"{old}/"))
                if old := next(filter(project.is_gone, former), ""):
                    project = project_at(new_names[old])
                found.setdefault(project.key, project).add_checkouts([project.root])
                members[project.key].append(transcript)
    for project in found.values():
        projects.follow_rename(index, project)
        projects.learn_checkouts(index.store(project.key), project)
    return [(found[key], members[key]) for key in found]


def scan(
    config: Config,
    index: Index,
    *,
    all_projects: bool = False,
    meter: Meter | None = None,
    alone: bool = False,
    again: bool = False,
) -> Work:
    """Index what has changed, or `again` all. Unless `alone`, a large scan uses several cores."""
    index.journal.catch_up()
    found = find(config, index, all_projects=all_projects)
    clients, scanners, work = registry.clients(config), [], []
    for project, transcripts in found:
        store = index.store(project.key)
        if again:
            with store.transaction(write=True):
                store.ledger.read_again()
        scanners.append(Scanner(store, project, clients, learn_main=config.learn_main))
        work.append((project, scanners[-1].changed(transcripts)))
    size = sum(size_of(changed) for _, changed in work)
    progress = meter(size) if meter else _ignore
    if not alone and helpers.scan_together(config, index, work, progress):
        progress = _ignore
    for scanner, (_, changed) in zip(scanners, work, strict=True):
        scanner.scan(changed, progress)
    return found


def _ignore(_done: int) -> None:
    pass


def sum_up(index: Index, found: Work, started: float) -> Summary:
    summary = Summary()
    for project, transcripts in found:
        store, present = index.store(project.key), {transcript.path for transcript in transcripts}
        sources = [s for s in store.ledger.sources() if s.ours and s.path in present]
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
                database.attempt(lambda index: scan(self._config, index, alone=True))
                self._failure = ""
            except ReuseError as error:
                self._failure, self._is_due = str(error), True
