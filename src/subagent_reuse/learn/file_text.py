"""The text of one file as an agent knows it, through its reads and edits."""

from msgspec import Struct

from ..code import hashing
from ..model import KnownFile, Span, View
from .edits import Edit


class Piece(Struct):
    """Lines that were shown together. `count` is None if they reach the end of the file."""

    start: int
    count: int | None
    lines: list[str]
    trimmed: bool = False

    @property
    def stop(self) -> float:
        return float("inf") if self.count is None else self.start + self.count

    @property
    def span(self) -> Span:
        return Span(self.start, self.count, self.trimmed)

    def covers(self, other: "Piece") -> bool:
        return self.start <= other.start and other.stop <= self.stop


class FileText:
    """Holds text while a transcript is read; only `known`, which has none, is kept."""

    def __init__(self, path: str, moment: int) -> None:
        self.known = KnownFile(path, [View(moment)])
        self._pieces: list[Piece] = []
        self._changed_at = 0

    def see(self, new: Piece, moment: int) -> None:
        self.known.in_context = True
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
        self.known.modified = self.known.in_context = True
        self._set([] if content is None else [Piece(1, None, hashing.lines_of(content))], moment)

    def edit(self, edit: Edit, moment: int) -> None:
        self.known.modified = True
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
        if not self._changed_at:
            return
        spans = tuple(piece.span for piece in self._pieces)
        digest = hashing.digest(self._parts()) if spans else b""
        views = self.known.views
        if views[-1].moment == self._changed_at:
            views.pop()
        views.append(View(self._changed_at, spans, digest))
        self._changed_at = 0

    def release(self) -> None:
        """Finish `known` and let the text go. An edit after this no longer replays."""
        if self._pieces or self._changed_at:
            self.snapshot()
            parts = self._parts()
            self.known.marks = [hashing.pack(lines) for lines in parts]
            self.known.lines = sum(map(len, parts))
            self.known.chars = sum(sum(map(len, lines)) for lines in parts) + self.known.lines
            self._pieces = []

    def _parts(self) -> list[list[str]]:
        return [hashing.trim(p.lines) if p.trimmed else p.lines for p in self._pieces]

    def _set(self, pieces: list[Piece], moment: int) -> None:
        self._pieces, self._changed_at = pieces, moment

    @staticmethod
    def _agrees(old: Piece, new: Piece) -> bool:
        """Tell whether shell output only repeats what was already seen exactly."""
        inner = Span(new.start - old.start + 1, new.count, trimmed=True)
        return not old.trimmed and old.covers(new) and hashing.cut(old.lines, inner) == new.lines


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
    lines = hashing.lines_of(result[0])
    if open_ended and lines.pop():
        return None  # The last line ran into one that was never seen.
    return lines, piece.start + text.count("\n", 0, result[1])
