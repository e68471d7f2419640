"""Ask each project for its findings and briefings, as the commands of those names do."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing

from msgspec import Struct, structs

from ..briefing import commands
from ..model import Json
from ..project.checkout import Checkout
from ..project.project import Project
from ..search import results
from ..text import paths
from ..tools.service import Service
from . import retract_command

MOST_BRIEFINGS = 15

_ALL = 10**9


class Known(Struct):
    folder: str
    is_absent: bool  # from this machine, so that nothing could be checked
    retract: str
    findings: list[Json]
    missing: list[str]  # of their files
    spawns: list[Json]  # the latest, briefed or not
    spawn_count: int

    @property
    def name(self) -> str:
        return paths.name(self.folder) or self.folder


def gather(service: Service, projects: Iterable[Project]) -> Iterator[Known]:
    own = Project(service.config.project_path)
    for project in projects:
        if project.key == own.key:
            yield _ask(service, own)
            continue
        # The main checkout outlives the worktree that the scan met first. A bare one has no files.
        folder = project.root if project.key.endswith(".git") else project.key
        config = structs.replace(service.config, project_path=folder)
        with closing(Service(config, waits=True)) as other:
            yield _ask(other, Project(folder))


def _ask(service: Service, project: Project) -> Known:
    log = service.run(lambda workspace: commands.briefings(workspace, MOST_BRIEFINGS))
    findings = service.run(lambda w: results.findings(w, "", _ALL, include_retracted=False))[
        "findings"
    ]
    is_absent = not project.on_this_system or project.is_gone(project.root)
    named = set() if is_absent else {file["path"] for found in findings for file in found["files"]}
    disk = Checkout(project.root)
    return Known(
        folder=project.root,
        is_absent=is_absent,
        retract=retract_command.template(project.root, powershell=sys.platform == "win32"),
        findings=findings,
        missing=sorted(path for path in named if not disk.exists(path)),
        spawns=[*log["briefings"], *log["unbriefed"]],
        spawn_count=log["total"] + log["unbriefed_total"],
    )
