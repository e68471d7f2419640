"""Put findings back into words, with the paths and line numbers of today."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..base import lazy, markdown
from ..base.text import line_words, listing
from ..code import line_ranges
from ..code.check import Files, Place, Standing
from ..model.findings import Anchor

_NUMBER = lazy.pattern(r"[\d,]++")
_GAPS = ("- [Left out: could not be checked.]", "| [Left out: could not be checked.] |")


class Piece(NamedTuple):
    headings: tuple[str, ...]
    text: str
    mark: str = ""


def today(standing: Standing, mark: str = "") -> Piece:
    finding = standing.finding
    parts = [*finding.headings, finding.text]
    done: dict[int, int] = {}
    for link in sorted(finding.links, key=lambda link: -link.start):
        if link.end <= done.get(link.part, link.end):
            text, done[link.part] = parts[link.part], link.start
            anchor, place = finding.anchors[link.anchor], standing.places[link.anchor]
            new = _moved(text[link.start : link.end], anchor, place)
            is_marked = new[0] == "~" and text[: link.start].endswith("~")
            parts[link.part] = text[: link.start - is_marked] + new + text[link.end :]
    return Piece(tuple(parts[:-1]), parts[-1], mark)


def join(pieces: Iterable[Piece], shown: tuple[str, ...] = ()) -> str:
    """Lay pieces out under their headings, each behind its mark."""
    out: list[str] = []
    was_item = False
    for headings, text, mark in pieces:
        new = [
            h
            for at, h in enumerate(headings)
            if _bare(shown[: at + 1]) != _bare(headings[: at + 1])
        ]
        bullet = markdown.BULLET.match(text)
        is_item = _is_item(text)
        at = bullet.end() if bullet else 2 * markdown.is_row(text)
        if out:
            out.append("\n" if is_item and was_item and not new else "\n\n")
        out += [f"{heading}\n" for heading in new]
        out.append(text[:at] + mark + "\n" * bool(mark and markdown.is_code(text)) + text[at:])
        shown, was_item = headings, is_item
    return "".join(out)


def titled(pieces: Sequence[Piece]) -> str:
    """Lay a section out below one line that has its two nearest headings."""
    shared = pieces[0].headings
    while any(_bare(piece.headings[: len(shared)]) != _bare(shared) for piece in pieces):
        shared = shared[:-1]
    shared = shared[:-1] if shared and markdown.is_row(shared[-1]) else shared
    title = " > ".join(map(markdown.plain_heading, shared[-2:]))
    return f"{title}:\n" * bool(title) + join(pieces, shared)


def mark_of(standing: Standing, files: Files) -> str:
    if standing.verdict == "current":
        return ""
    doubtful = ("stale", "deleted") if standing.verdict == "stale" else ("unverified",)
    names = [files.spelling(p) for p, status in standing.files.items() if status in doubtful]
    return f"[{standing.verdict}: {listing(names, 2)}] " if names else "[may be outdated] "


def only_current(
    standings: Sequence[Standing], files: Files, *, keep_unverified: bool
) -> list[Piece]:
    """Return a section with its changed parts replaced by what to read instead."""
    pieces: list[Piece] = []
    told = set()
    for standing in standings:
        piece = today(standing, mark_of(standing, files))
        if standing.verdict == "stale":
            where = _to_reread(standing, files)
            if where not in told:
                lead = "- " * markdown.is_bullet(piece.text)
                pieces.append(Piece(piece.headings, f"{lead}[Changed since: {where}.]"))
            told.add(where)
        elif standing.verdict == "current" or keep_unverified:
            pieces.append(piece)
        elif _is_item(piece.text) and not (pieces and pieces[-1].text in _GAPS):
            # Without a mark, what is left of a list would pass for all of it.
            pieces.append(Piece(piece.headings, _GAPS[markdown.is_row(piece.text)]))
    return pieces


def lines_by_file(standings: Iterable[Standing], *, only_changed: bool = False) -> dict[str, str]:
    """Return today's lines of the code that findings speak of. Changed ones are approximate."""
    ranges = defaultdict(list)
    for standing in standings:
        for anchor, place in zip(standing.finding.anchors, standing.places, strict=True):
            is_changed = place.status == "stale" and anchor.bearing != "aside"
            is_wanted = is_changed or (anchor.is_subject and not only_changed)
            if is_wanted and anchor.is_code and place.start:
                ranges[place.path].append((place.start, place.start + anchor.count - 1))
    return {path: line_ranges.written(found) for path, found in ranges.items()}


def with_lines(path: str, ranges: str) -> str:
    return f"{path} ({line_words(ranges)})" if ranges else path


def _to_reread(standing: Standing, files: Files) -> str:
    lines = lines_by_file([standing], only_changed=True)
    changed = [p for p, status in standing.files.items() if status == "stale"]
    if changed:
        return "re-read " + listing(
            [with_lines(files.spelling(p), lines.get(p, "")) for p in changed], 2
        )
    return (
        listing([p for p, status in standing.files.items() if status == "deleted"], 2) + " is gone"
    )


def _moved(written: str, anchor: Anchor, place: Place) -> str:
    if _NUMBER.fullmatch(written):
        if place.status == "fresh" and anchor.shape == "lines" and anchor.start:
            return str(int(written.replace(",", "")) + place.start - anchor.start)
        return f"~{written}" if place.status != "fresh" and anchor.bearing == "aside" else written
    if place.worktree:
        return f"{place.worktree}/{place.path}"
    is_moved = place.path != anchor.path or (
        anchor.worktree and written.startswith(anchor.worktree)
    )
    return place.path if is_moved and place.status == "fresh" else written


def _is_item(text: str) -> bool:
    return markdown.is_bullet(text) or markdown.is_row(text)


def _bare(headings: tuple[str, ...]) -> list[str]:
    """The same heading can have other numbers above one finding than above the next."""
    return [heading.replace("~", "") for heading in headings]
