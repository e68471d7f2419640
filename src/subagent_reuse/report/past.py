"""The project's files at a past time, as far as the transcripts up to then show them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..model import FileStatus, View
from ..text.paths import ancestors, parent
from ..transcripts.trace import Reading, Trace


class _Event(NamedTuple):
    moment: int
    path: str
    reading: Reading | None  # None for a change


class Past:
    """Stands in for the file system when routing is replayed. `advance` can only move forward."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        events = []
        for trace in traces:
            events += [_Event(moment, path, None) for moment, path in trace.changes]
            events += [_Event(r.moment, r.path, r) for r in trace.all_readings]
        self._future = sorted(events, key=lambda event: event.moment, reverse=True)
        # For each path, the readings since its last change, by their first and last lines.
        self._readings: dict[str, dict[tuple[int, int], Reading]] = defaultdict(dict)
        self._changed_at: dict[str, int] = {}
        self._folders = {""}

    def advance(self, time: float) -> None:
        while self._future and self._future[-1].moment <= time * 1000:
            moment, path, reading = self._future.pop()
            self._folders.update(ancestors(parent(path)))
            known = self._readings[path]
            if not (reading and all(map(reading.agrees_with, known.values()))):
                self._changed_at[path] = moment
                known.clear()
            if reading:
                known[reading.start, reading.end] = reading

    def exists(self, path: str) -> bool:
        """A file that nobody has opened yet is taken to exist if its folder does."""
        folder, _, name = path.rpartition("/")
        return path in self._readings or (bool(folder) and "." in name and folder in self._folders)

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def ending_in(self, ending: str) -> list[str]:
        return [path for path in self._readings if f"/{path}".endswith(f"/{ending}")]

    def status(self, path: str, view: View) -> FileStatus:
        if not view.spans:
            return "unverified"
        return "stale" if self._changed_at.get(path, 0) > view.moment else "fresh"
