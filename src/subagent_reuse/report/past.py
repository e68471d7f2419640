"""The project's files at a past time, as far as the transcripts up to then show them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..base.paths import ancestors, parent
from ..code.check import Place
from ..learn.trace import Reading, Trace
from ..model.findings import Anchor
from ..model.runs import KnownFile, Status, View


class _Event(NamedTuple):
    moment: int
    path: str
    reading: Reading | None  # None for a change


class Past:
    """Stands in for the disk. It only moves forward, and knows nothing after its time."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        events = []
        for trace in traces:
            events += [_Event(moment, path, None) for moment, path in trace.changes]
            events += [_Event(r.moment, r.path, r) for r in trace.all_readings]
        self._future = sorted(events, key=lambda event: event.moment, reverse=True)
        self._lines: dict[str, dict[int, int]] = defaultdict(dict)
        self._changed_at: dict[str, int] = {}
        self._folders = {""}

    def advance(self, time: float) -> None:
        while self._future and self._future[-1].moment <= time * 1000:
            moment, path, reading = self._future.pop()
            self._folders.update(ancestors(parent(path)))
            known = self._lines[path]
            shown = dict(enumerate(reading.checksums, reading.start)) if reading else {}
            if not reading or any(known.get(n, line) != line for n, line in shown.items()):
                self._changed_at[path] = moment
                known.clear()
            known.update(shown)

    def exists(self, path: str) -> bool:
        """A file that nobody has opened yet is taken to exist if its folder does."""
        folder, _, name = path.rpartition("/")
        return path in self._lines or (bool(folder) and "." in name and folder in self._folders)

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def files_ending_in(self, ending: str, most: int) -> list[str]:
        return [path for path in self._lines if f"/{path}".endswith(f"/{ending}")][:most]

    def listing(self) -> str:
        return "\0".join(["", *self._lines, ""])

    def locate(self, anchor: Anchor, moment: int) -> Place:
        """Without the files' text, any change to a file ends the findings on it."""
        if not anchor.is_code:
            is_harmless = anchor.shape == "maybe" and anchor.path not in self._lines
            return Place("fresh" if is_harmless else "unverified", anchor.path)
        is_changed = self._changed_at.get(anchor.path, 0) > moment
        return Place("stale" if is_changed else "fresh", anchor.path, anchor.start)

    def status(self, path: str, view: View) -> Status:
        if not view.spans:
            return "unverified"
        return "stale" if self._changed_at.get(path, 0) > view.moment else "fresh"

    def changed_lines(self, file: KnownFile) -> str:
        return ""

    def spelling(self, path: str) -> str:
        return path
