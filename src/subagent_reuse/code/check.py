"""Judge runs' files and findings, against a checkout or against a replayed past."""

from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import Struct

from ..model.findings import ASKED_KINDS, Anchor, Finding, Verdict
from ..model.runs import KnownFile, Status, View

_WORST_FIRST: tuple[Status, ...] = ("deleted", "stale", "unverified", "fresh")


class Place(Struct, frozen=True):
    """Where an anchor's code is today."""

    status: Status
    path: str
    start: int = 0
    worktree: str = ""  # if it is not in the reader's checkout


class Files(Protocol):
    """The project's files at one time."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def files_ending_in(self, ending: str, most: int) -> list[str]: ...

    def listing(self) -> str:
        """Return the known paths, each between NULs."""

    def status(self, path: str, view: View) -> Status: ...

    def locate(self, anchor: Anchor, moment: int) -> Place: ...

    def changed_lines(self, file: KnownFile) -> str: ...

    def spelling(self, path: str) -> str: ...


class Standing(Struct):
    """Whether a finding still holds, with a place for each of its anchors."""

    finding: Finding
    verdict: Verdict
    places: list[Place]

    @property
    def files(self) -> dict[str, Status]:
        """Return the files that it speaks of, and any others that speak against it."""
        found: dict[str, Status] = {}
        for anchor, place in zip(self.finding.anchors, self.places, strict=True):
            is_named = anchor.is_subject and anchor.shape != "absent"
            if place.path and anchor.bearing != "aside" and (is_named or place.status != "fresh"):
                found[place.path] = worst(found.get(place.path, "fresh"), place.status)
        return found


def worst(*statuses: Status) -> Status:
    return min(statuses, key=_WORST_FIRST.index)


def not_fresh(known: Mapping[str, KnownFile], files: Files) -> dict[str, Status]:
    statuses = ((path, files.status(path, file.view)) for path, file in known.items())
    return {path: status for path, status in statuses if status != "fresh"}


class Judge:
    """For one look at the files. `views_of` gives a run's files, by its id."""

    def __init__(self, files: Files, views_of: Callable[[str], Mapping[str, KnownFile]]) -> None:
        self.files = files
        self._views_of = views_of
        self._views: dict[str, Mapping[str, KnownFile]] = {}
        self._all_as_seen: dict[tuple[str, int], bool] = {}

    def standing(self, finding: Finding, run_id: str) -> Standing:
        places = []
        found: set[Status] = set()
        for anchor in finding.anchors:  # The searches come last, and are mostly not needed.
            is_settled = anchor.name and (finding.doubtful or found - {"fresh"})
            place = Place("fresh", "") if is_settled else self.files.locate(anchor, finding.moment)
            places.append(place)
            if anchor.bearing != "aside":
                found.add(place.status)
        if found & {"stale", "deleted"}:
            return Standing(finding, "stale", places)
        is_unsure = "unverified" in found or finding.doubtful or finding.kind in ASKED_KINDS
        is_unsure = is_unsure or (finding.loose and not self._holds_loosely(finding, run_id))
        return Standing(finding, "unverified" if is_unsure else "current", places)

    def _holds_loosely(self, finding: Finding, run_id: str) -> bool:
        """Tell whether the run had seen something by then, and all of that is unchanged."""
        if any(a.shape == "maybe" and self.files.is_folder(a.path) for a in finding.anchors):
            return False
        key = (run_id, finding.moment)
        if key not in self._all_as_seen:
            if run_id not in self._views:
                self._views[run_id] = self._views_of(run_id)
            views = {p: v for p, f in self._views[run_id].items() if (v := f.view_at(key[1]))}
            is_fresh = (self.files.status(path, view) == "fresh" for path, view in views.items())
            self._all_as_seen[key] = bool(views) and all(is_fresh)
        return self._all_as_seen[key]
