"""Full scans of the transcripts of one project or all projects, optionally in parallel."""

import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from .. import limits
from ..config import Config
from ..project.identity import Identities
from ..project.project import Project
from ..transcripts import registry
from ..transcripts.contract import Transcript, size_of
from .database import Index
from .projects import OpenProject
from .scanner import Job, Result, Scanner, batches, read

if TYPE_CHECKING:
    from concurrent.futures import Future

Progress = Callable[[int], None]  # called with the number of bytes just processed
Meter = Callable[[int], Progress]  # takes the number of bytes to be read

_MAX_PROCESSES = 3
_BYTES_A_PROCESS = 6 * limits.MIB  # A smaller share is not worth starting a process for.


class History(NamedTuple):
    opened: OpenProject
    transcripts: list[Transcript]  # candidates: some may belong to another project


class Summary(Struct):
    agents: int = 0
    projects: int = 0
    transcripts: int = 0
    damaged_lines: int = 0
    damaged: dict[str, int] = {}  # by transcript
    skipped: list[str] = []
    disabled: list[str] = []  # projects
    seconds: float = 0.0


def no_meter(_total: int) -> Progress:
    return lambda _done: None


def scan(
    config: Config,
    index: Index,
    *,
    all_projects: bool = False,
    meter: Meter = no_meter,
    in_parallel: bool = True,
    again: bool = False,
) -> list[History]:
    """Index the transcripts that have changed, or all of them if `again` is set."""
    histories = _of_all_projects(config, index) if all_projects else [_of_project(config, index)]
    clients, work = registry.clients(config), []
    for opened, transcripts in histories:
        if again:
            with opened.store.writing():
                opened.store.sources.read_again()
        scanner = Scanner(opened, clients, learn_main=config.learn_main)
        work.append((scanner, scanner.changed(transcripts)))
    size = sum(size_of(changed) for _, changed in work)
    progress = meter(size)
    todo = (
        (scanner, batch) for scanner, changed in work for batch in batches(scanner.jobs(changed))
    )
    processes = min(os.cpu_count() or 1, _MAX_PROCESSES, size // _BYTES_A_PROCESS)
    if in_parallel and processes > 1:
        done = _read_in_parallel(config, todo, processes)
    else:
        done = ((s, _read_batch(config, s.opened.project, batch)) for s, batch in todo)
    for scanner, results in done:
        scanner.write(results)
        progress(sum(result.job.size for result in results))
    return histories


def sum_up(histories: list[History], started: float) -> Summary:
    summary = Summary()
    for opened, transcripts in histories:
        present = {transcript.path for transcript in transcripts}
        sources = [s for s in opened.store.sources.all() if s.ours and s.path in present]
        summary.agents += opened.store.count()
        summary.projects += 1
        summary.disabled += [opened.project.key] if opened.is_disabled else []
        summary.transcripts += len(sources)
        summary.damaged_lines += sum(source.damaged for source in sources)
        summary.damaged |= {source.path: source.damaged for source in sources if source.damaged}
        summary.skipped += [f"{s.path}: {s.skipped}" for s in sources if s.skipped]
    summary.seconds = round(time.monotonic() - started, 3)
    return summary


def _of_project(config: Config, index: Index) -> History:
    opened = OpenProject(config, index, Project(config.project_path))
    clients = () if opened.is_disabled else registry.clients(config).values()
    return History(
        opened, [t for client in clients for t in client.transcripts_near(opened.project)]
    )


def _of_all_projects(config: Config, index: Index) -> list[History]:
    project_at = cache(Project)
    known = Identities(config.data_dir).all
    moved = {former: identity.folder for identity in known for former in identity.former_folders}
    projects: dict[str, Project] = {}
    members: dict[str, list[Transcript]] = defaultdict(list)
    for client in registry.clients(config).values():
        for group in client.all_transcripts():
            homes = {transcript: client.home_of(transcript) for transcript in group}
            usual = next(filter(None, homes.values()), "")
            for transcript, home in homes.items() if usual else ():
                project = project_at(home or usual)
                former = (old for old in moved if f"{project.key}/".startswith(f"{old}/"))
                if old := next(filter(project.is_gone, former), ""):
                    project = project_at(moved[old])
                projects.setdefault(project.key, project).add_checkouts([project.root])
                members[project.key].append(transcript)
    return [History(OpenProject(config, index, projects[key]), members[key]) for key in projects]


def _read_batch(config: Config, project: Project, jobs: list[Job]) -> list[Result]:
    clients = registry.clients(config)
    return [read(job, project, clients) for job in jobs]


def _read_in_parallel(
    config: Config, todo: Iterator[tuple[Scanner, list[Job]]], processes: int
) -> Iterator[tuple[Scanner, list[Result]]]:
    """Yield results in order, with only a few waiting in memory."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # A new interpreter must not import modules from the project's folder.
    os.environ.pop("PYTHONPATH", None)
    os.environ["PYTHONSAFEPATH"] = "1"
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting: deque[tuple[Scanner, list[Job], Future[list[Result]]]] = deque()
    try:
        with ProcessPoolExecutor(processes, context, initializer=_end_with_parent) as pool:
            for scanner, batch in todo:
                future = pool.submit(_read_batch, config, scanner.opened.project, batch)
                waiting.append((scanner, batch, future))
                while len(waiting) > 3 * processes or (waiting and waiting[0][2].done()):
                    yield waiting[0][0], waiting[0][2].result()
                    waiting.popleft()
            while waiting:
                yield waiting[0][0], waiting[0][2].result()
                waiting.popleft()
    except (BrokenExecutor, OSError):  # A worker was killed, or none could be started.
        for scanner, batch in [*((scanner, batch) for scanner, batch, _ in waiting), *todo]:
            yield scanner, _read_batch(config, scanner.opened.project, batch)


def _end_with_parent() -> None:
    """Make a worker exit with its parent. It would otherwise hang if the scan were killed."""
    import multiprocessing

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
