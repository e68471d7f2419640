"""Anchor what people add to the files as they are now."""

from collections.abc import Iterable

from msgspec import structs

from ..code.disk import Disk
from ..code.project import Project
from ..model.events import Saw
from ..model.findings import Finding, Kind, finding_id
from ..model.runs import KnownFile
from .findings import Cutter
from .learner import storable
from .sheet import Sheet
from .workspace import Workspace


class Desk:
    """The files that the writer of a note is taken to have before them."""

    def __init__(self, project: Project, disk: Disk, moment: int) -> None:
        self._project = project
        self._disk = disk
        self._moment = moment
        self._workspace = Workspace(project)

    def open(self, paths: Iterable[str]) -> None:
        for path in paths:
            if (lines := self._disk.lines(path)) is not None:
                saw = Saw(path, 1, lines, to_end=True, at=0, cwd=self._disk.root)
                self._workspace.apply(saw, self._moment)

    def recall(self, files: Iterable[KnownFile]) -> None:
        """Add files that the writer knows only as they once were."""
        worktree = self._project.worktree_of(self._disk.root)
        for file in files:
            self._workspace.seen().put(Sheet(file.path, worktree, file.view, []))

    def write(self, text: str, kind: Kind, run_id: str, about: Iterable[str]) -> list[Finding]:
        seen, worktree = self._workspace.seen(), self._project.worktree_of(self._disk.root)
        sheets = list(filter(None, (seen.at(path, worktree) for path in about)))
        cutter = Cutter(self._project, seen, self._disk.root, sheets)
        return [
            structs.replace(finding, id=finding_id(run_id, self._moment, place, finding.text))
            for place, finding in enumerate(cutter.cut(storable(text), kind, self._moment))
        ]
