"""Collect a project's data for the HTML page, as the `findings` and `briefings` commands do."""

import sys

from msgspec import Struct, structs

from ..briefing import commands
from ..model import Json
from ..project.project import Project
from ..search import results
from ..store.projects import OpenProject
from ..store.workspace import Workspace
from ..text import paths
from . import retract_command

MOST_BRIEFINGS = 15


class Finding(Struct):
    fields: Json  # as the `findings` command returns them
    headings: tuple[str, ...]
    text: str
    files: list[int]  # the files that the finding is about, as indexes into `Known.files`


class Known(Struct):
    folder: str
    checkouts: list[str]
    is_absent: bool  # The project is not on this machine, so nothing could be checked.
    retract: str
    findings: list[Finding]
    files: list[tuple[str, bool]]  # each path, and whether that file is missing
    spawns: list[Json]  # the latest entries in the hook's log, briefed or not
    spawn_count: int

    @property
    def name(self) -> str:
        return paths.name(self.folder) or self.folder


def of(opened: OpenProject) -> Known:
    workspace = Workspace(_in_lasting_checkout(opened))
    project = workspace.project
    is_absent = not project.on_this_system or project.is_gone(project.root)
    places: dict[str, int] = {}
    files: list[tuple[str, bool]] = []
    findings = []
    for status, section, agent, verdict in results.all_findings(workspace):
        if status == "retracted":
            continue
        for path in verdict.subjects:
            if path not in places:
                places[path] = len(files)
                checkouts = (verdict.checkout, workspace.checkout)
                exists = any(one.exists(path) or one.is_folder(path) for one in checkouts)
                files.append((verdict.checkout.spelling(path), not (exists or is_absent)))
        # List only the files that the finding is about. The verdict's reason already names any
        # others that keep the finding from being current.
        listed = {path: state for path, state in verdict.files.items() if path in verdict.subjects}
        fields = results.described(section, agent, structs.replace(verdict, files=listed))
        about = [places[path] for path in verdict.subjects]
        findings.append(Finding(fields, section.headings[-2:], section.text, about))
    log = commands.briefings(workspace, MOST_BRIEFINGS)
    return Known(
        folder=project.root,
        checkouts=[*project.checkouts, *project.spellings],
        is_absent=is_absent,
        retract=retract_command.template(project.root, powershell=sys.platform == "win32"),
        findings=findings,
        files=files,
        spawns=[*log["briefings"], *log["unbriefed"]],
        spawn_count=log["total"] + log["unbriefed_total"],
    )


def _in_lasting_checkout(opened: OpenProject) -> OpenProject:
    """Reopen a project in the caller's checkout if it is the caller's, or else in its main one.

    A scan of all projects may have opened the project in a worktree that has since been removed.
    """
    project, own = opened.project, Project(opened.config.project_path)
    if project.key == own.key:
        return OpenProject(opened.config, opened.index, own)
    # A bare repository has no main checkout, so stay in the worktree.
    folder = project.root if project.key.endswith(".git") else project.key
    config = structs.replace(opened.config, project_path=folder)
    return OpenProject(config, opened.index, Project(folder))
