"""The text of one file as an agent knows it, through its reads and edits."""

from functools import cached_property

from msgspec import Struct

from ..code import hashing
from ..model.runs import KnownFile, Span, View
from .edits import Edit
from .sheet import Sheet, Stretch

_SAMPLE_LINES = 6
_MOST_HITS = 400


class Piece(Struct, dict=True):
    """Lines that were shown together. `count` is None if they reach the end of the file."""

    start: int
    count: int | None
    lines: list[str]
    trimmed: bool = False

    @property
    def stop(self) -> float:
        return float("inf") if self.count is None else self.start + self.count

    @cached_property
    def stretch(self) -> Stretch:
        """Return what is left after trimming. What is worked out of it outlasts other reads."""
        start = self.start + (hashing.leading_blanks(self.lines) if self.trimmed else 0)
        lines = hashing.trim(self.lines) if self.trimmed else self.lines
        return Stretch(start, lines, to_end=self.count is None, trimmed=self.trimmed)

    @property
    def span(self) -> Span:
        return Span(self.start, self.count, self.trimmed)

    def covers(self, other: "Piece") -> bool:
        return self.start <= other.start and other.stop <= self.stop


class FileText:
    """Holds text while a transcript is read; only `known`, which has none, is kept."""

    def __init__(self, path: str, worktree: str) -> None:
        self.path = path
        self.worktree = worktree
        self.known: KnownFile | None = None  # None while only searches have shown it
        self.origins: list[tuple[int, ...]] = []  # of the actions that made it what it is
        self._pieces: list[Piece] = []
        self._hits: dict[int, str] = {}  # by number; those without one count down from -2
        self._view = View(0)
        self._changed_at = 0

    @property
    def chars(self) -> int:
        return sum(sum(map(len, piece.lines)) for piece in self._pieces)

    def hit(self, number: int, line: str) -> None:
        """Note a line that a search showed. `number` is 0 if it showed none."""
        if len(self._hits) < _MOST_HITS and (number or line not in self._hits.values()):
            self._hits[number or -2 * len(self._hits) - 2] = line

    def sheet(self) -> Sheet:
        stretches = [piece.stretch for piece in self._pieces]
        runs: list[tuple[int, list[str]]] = []
        for number, line in sorted(self._hits.items()):
            is_read = (s.has(number) if number > 0 else line in s.lines for s in stretches)
            if self._view.whole or any(is_read):
                continue
            if not runs or runs[-1][0] + len(runs[-1][1]) != number:
                runs.append((number, []))
            runs[-1][1].append(line)
        stretches += (Stretch(max(start, 0), lines, is_hit=True) for start, lines in runs)
        return Sheet(self.path, self.worktree, self._view, stretches)

    def see(self, new: Piece, moment: int) -> None:
        if new.start == 1 and new.count is None and not new.trimmed:
            self.origins.clear()
        if new.trimmed and any(self._agrees(old, new) for old in self._pieces):
            return
        kept = []
        for old in self._pieces:
            touches = old.start <= new.stop and new.start <= old.start + len(old.lines)
            if new.covers(old):
                continue
            if touches and not (old.trimmed or new.trimmed):
                new = _spliced(old, new)
            else:
                kept.append(old)
        self._set(sorted([*kept, new], key=lambda piece: piece.start), moment)

    def glimpse(self, output: str, moment: int) -> None:
        """Note that the whole file is somewhere in `output`, which may contradict the view."""
        if not all("\n".join(piece.lines).strip() in output for piece in self._pieces):
            self._set([], moment)

    def write(self, content: str | None, moment: int) -> None:
        """Replace the file, with content that may be unknown."""
        self._hits.clear()
        self.origins.clear()
        self._set([] if content is None else [Piece(1, None, hashing.lines_of(content))], moment)

    def edit(self, edit: Edit, moment: int) -> None:
        self._hits.clear()
        pieces: list[Piece] = []
        changes: dict[int, int] = {}  # line number -> lines gained
        for piece in self._pieces:
            shift = sum(gain for line, gain in changes.items() if line < piece.start)
            if result := _edited(piece, edit):
                lines, line = result
                gain = len(lines) - len(piece.lines)
                changes[line] = gain
                count = None if piece.count is None else piece.count + gain
                piece = Piece(piece.start, count, lines, piece.trimmed)
            if piece.count != 0:
                pieces.append(
                    Piece(max(piece.start + shift, 1), piece.count, piece.lines, piece.trimmed)
                )
        self._set(pieces if changes else [], moment)

    def snapshot(self) -> None:
        """Record the present view, if it is a new one."""
        if not (self._changed_at and self.known):
            return
        spans, parts = tuple(piece.span for piece in self._pieces), self._parts()
        sample: tuple[int, ...] = ()
        if spans and all(span.trimmed for span in spans):
            lines = [line for part in parts for line in part]
            sample = (len(lines), *hashing.checksums(sorted(lines, key=len)[-_SAMPLE_LINES:]))
        self._view = View(self._changed_at, spans, hashing.digest(parts) if spans else b"", sample)
        if self.known.views[-1].moment == self._changed_at:
            self.known.views.pop()
        self.known.views.append(self._view)
        self._changed_at = 0

    def release(self) -> None:
        """Finish `known` and let the text go. An edit after this no longer replays."""
        if self.known and (self._pieces or self._changed_at):
            self.snapshot()
            parts = self._parts()
            if self.known.view is self._view:  # or else another worktree's copy was seen since
                self.known.marks = [hashing.pack(p.stretch.checksums) for p in self._pieces]
                self.known.lines = sum(map(len, parts))
                self.known.chars = self.chars + self.known.lines
        self._pieces, self._hits, self.origins = [], {}, []

    def _parts(self) -> list[list[str]]:
        return [piece.stretch.lines for piece in self._pieces]

    def _set(self, pieces: list[Piece], moment: int) -> None:
        self._pieces, self._changed_at = pieces, moment

    @staticmethod
    def _agrees(old: Piece, new: Piece) -> bool:
        """Tell whether shell output only repeats what was already seen exactly."""
        inner = Span(new.start - old.start + 1, new.count, trimmed=True)
        shown = hashing.trim(new.lines)
        return not old.trimmed and old.covers(new) and hashing.cut(old.lines, inner) == shown


def _spliced(old: Piece, new: Piece) -> Piece:
    """Join two pieces that overlap or meet. Where they overlap, the new one is right."""
    before = old.lines[: max(new.start - old.start, 0)]
    after = [] if new.count is None else old.lines[new.start + new.count - old.start :]
    lines = before + new.lines + after
    ends_with_old = new.start + len(new.lines) <= old.start + len(old.lines)
    to_end = new.count is None or (old.count is None and ends_with_old)
    return Piece(min(old.start, new.start), None if to_end else len(lines), lines)


def _edited(piece: Piece, edit: Edit) -> tuple[list[str], int] | None:
    """Return a piece's lines after an edit and the line it began at, if the edit lies inside."""
    # Unless a piece is known to end the file, a line break follows it.
    open_ended = piece.count is not None or piece.trimmed
    text = "\n".join(piece.lines) + "\n" * open_ended
    result = edit.apply(text)
    if result is None:
        return None
    edited, at = result
    if open_ended and edited[-1:] not in ("", "\n"):
        return None  # The last line ran into one that was never seen.
    same = text.count("\n", 0, at)  # lines, which need not be split again
    rest = edited[edited.rfind("\n", 0, at) + 1 :]
    lines = piece.lines[:same] + hashing.lines_of(rest, same + 1)
    return lines[: -1 if open_ended else None], piece.start + same
