"""Judge an agent's files and passages, against the disk or against a replayed past."""

from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from ..model import Agent, KnownFile, Passage, Status, View
from . import merkle
from .disk import Disk

Verdict = Literal["current", "stale", "unverified"]


class Files(Protocol):
    """The project's files at one time."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def status(self, path: str, view: View) -> Status: ...

    def changed_lines(self, file: KnownFile) -> str: ...

    def spelling(self, path: str) -> str: ...


class Standing(Struct):
    """Whether a passage still holds, and the status of each file that it mentions."""

    verdict: Verdict
    files: dict[str, Status]


def not_fresh(agent: Agent, known: Mapping[str, KnownFile], disk: Disk) -> dict[str, Status]:
    """Return the agent's files that are not fresh. Equal Merkle roots mean that there are none."""
    now = {path: disk.digest(path, file.view) for path, file in known.items()}
    leaves = {path: d if isinstance(d, bytes) else d.encode() for path, d in now.items()}
    if merkle.root(leaves) == agent.merkle_root:
        return {}
    return {
        path: digest if isinstance(digest, str) else "stale"
        for path, digest in now.items()
        if digest != known[path].view.digest
    }


class Judge:
    """Judges one agent's passages, each by the views that the agent held when it wrote it."""

    def __init__(self, known: Mapping[str, KnownFile], files: Files) -> None:
        self._known = known
        self._files = files
        self._anything_changed: dict[int, bool] = {}

    def standing(self, passage: Passage) -> Standing:
        statuses: dict[str, Status] = {}
        for path in passage.files:
            if view := self._view(path, passage):
                statuses[path] = self._files.status(path, view)
            elif self._files.exists(path):
                statuses[path] = "unverified"
            elif path in self._known:
                statuses[path] = "deleted"
        found = set(statuses.values())
        if found & {"stale", "deleted"}:
            return Standing("stale", statuses)
        # A passage that names no file could be about any that the agent had seen.
        unsure = "unverified" in found or (not found and self._changed_since(passage.moment))
        return Standing("unverified" if unsure else "current", statuses)

    def _view(self, path: str, passage: Passage) -> View | None:
        file = self._known.get(path)
        if file is None:
            return None
        # A task comes before any reading, and claims nothing about the files.
        return file.view if passage.kind == "task" else file.view_at(passage.moment)

    def _changed_since(self, moment: int) -> bool:
        if moment not in self._anything_changed:
            views = ((path, file.view_at(moment)) for path, file in self._known.items())
            self._anything_changed[moment] = any(
                self._files.status(path, view) in ("stale", "deleted")
                for path, view in views
                if view
            )
        return self._anything_changed[moment]
