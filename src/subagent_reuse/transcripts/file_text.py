"""The text of one file as an agent knows it, through its reads and edits."""

from msgspec import Struct

from ..model import KnownFile, Span, View
from ..project import hashing
from .edits import Edit

_SAMPLE_LINES = 6


class Excerpt(Struct):
    """Lines that were shown together. `count` is None if they reach the end of the file."""

    start: int
    count: int | None
    lines: list[str]
    trimmed: bool = False

    @property
    def stop(self) -> float:
        return float("inf") if self.count is None else self.start + self.count

    @property
    def shown(self) -> list[str]:
        return hashing.trim(self.lines) if self.trimmed else self.lines

    def covers(self, other: "Excerpt") -> bool:
        return self.start <= other.start and other.stop <= self.stop


class FileText:
    """Holds a file's text while a transcript is read. Only hashes are kept afterwards."""

    def __init__(self, known: KnownFile, moment: int) -> None:
        self.known = known
        self._excerpts: list[Excerpt] = []
        self._moment = moment  # of the last read or change
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            spans = tuple(Span(e.start, e.count, e.trimmed) for e in self._excerpts)
            parts = [excerpt.shown for excerpt in self._excerpts]
            sample: tuple[int, ...] = ()
            if spans and all(span.trimmed for span in spans):
                lines = sorted((line for part in parts for line in part), key=len)
                sample = (len(lines), *hashing.checksums(lines[-_SAMPLE_LINES:]))
            self._view = View(self._moment, spans, hashing.digest(parts) if spans else b"", sample)
        return self._view

    @property
    def text(self) -> str:
        return "\n".join("\n".join(excerpt.lines) for excerpt in self._excerpts)

    def see(self, new: Excerpt, moment: int) -> None:
        if new.trimmed and any(_agrees(old, new) for old in self._excerpts):
            return
        kept = []
        for old in self._excerpts:
            touches = old.start <= new.stop and new.start <= old.start + len(old.lines)
            if new.covers(old):
                continue
            if touches and not (old.trimmed or new.trimmed):
                new = _spliced(old, new)
            else:
                kept.append(old)
        self._set(sorted([*kept, new], key=lambda excerpt: excerpt.start), moment)

    def see_among(self, output: str, moment: int) -> None:
        """Record that `output` contains the whole file, at an unknown position.

        If the known excerpts are not all in `output`, they may be out of date and are dropped.
        """
        held = ("\n".join(excerpt.lines).strip() for excerpt in self._excerpts)
        if not (self._excerpts and all(text in output for text in held)):
            self._set([], moment)

    def write(self, content: str | None, moment: int) -> None:
        """Replace the whole file. `content` is None if the new text is unknown."""
        whole = [] if content is None else [Excerpt(1, None, hashing.lines_of(content))]
        self._set(whole, moment)

    def edit(self, edit: Edit, moment: int) -> None:
        excerpts: list[Excerpt] = []
        gains: dict[int, int] = {}  # lines gained, by the line where the edit began
        for excerpt in self._excerpts:
            start = excerpt.start + sum(n for line, n in gains.items() if line < excerpt.start)
            lines, count = excerpt.lines, excerpt.count
            if result := _edited(excerpt, edit):
                lines, line = result
                gains[line] = len(lines) - len(excerpt.lines)
                count = None if count is None else count + gains[line]
            if count != 0:
                excerpts.append(Excerpt(max(start, 1), count, lines, excerpt.trimmed))
        self._set(excerpts if gains else [], moment)

    def release(self, *, with_checksums: bool) -> None:
        """Store the hashes in `known` and free the text, after which no edit can be replayed."""
        known, view = self.known, self.view
        # `known` may already have this view, or a later one of the file's copy in another worktree.
        if view is not known.view and view.moment >= known.view.moment:
            parts = [excerpt.shown for excerpt in self._excerpts] if with_checksums else []
            known.view = view
            known.checksums = [hashing.pack(hashing.checksums(part)) for part in parts]
            known.lines = sum(map(len, parts))
            known.chars = sum(sum(map(len, part)) for part in parts) + known.lines
        self._excerpts = []

    def _set(self, excerpts: list[Excerpt], moment: int) -> None:
        self._excerpts, self._moment, self._view = excerpts, moment, None


def _agrees(old: Excerpt, new: Excerpt) -> bool:
    """Tell whether trimmed shell output `new` only repeats lines of the exact excerpt `old`."""
    inner = Span(new.start - old.start + 1, new.count, trimmed=True)
    return not old.trimmed and old.covers(new) and hashing.cut(old.lines, inner) == new.shown


def _spliced(old: Excerpt, new: Excerpt) -> Excerpt:
    """Join two overlapping or adjacent excerpts. Where they overlap, the new one wins."""
    before = old.lines[: max(new.start - old.start, 0)]
    after = [] if new.count is None else old.lines[new.start + new.count - old.start :]
    lines = before + new.lines + after
    ends_with_old = new.start + len(new.lines) <= old.start + len(old.lines)
    to_end = new.count is None or (old.count is None and ends_with_old)
    return Excerpt(min(old.start, new.start), None if to_end else len(lines), lines)


def _edited(excerpt: Excerpt, edit: Edit) -> tuple[list[str], int] | None:
    """Return the edited excerpt's lines, and the number of the line where the edit began.

    Return None if the edit does not lie inside the excerpt.
    """
    # Unless an excerpt is known to end the file, a line break follows it.
    open_ended = excerpt.count is not None or excerpt.trimmed
    text = "\n".join(excerpt.lines) + "\n" * open_ended
    result = edit.apply(text)
    if result is None:
        return None
    edited, at = result
    if open_ended and edited[-1:] not in ("", "\n"):
        # The edit joined the excerpt's last line to the next, which the agent never saw.
        return None
    same = text.count("\n", 0, at)  # the lines before the edit, which need not be split again
    rest = edited[edited.rfind("\n", 0, at) + 1 :]
    lines = excerpt.lines[:same] + hashing.lines_of(rest, same + 1)
    return lines[: -1 if open_ended else None], excerpt.start + same
