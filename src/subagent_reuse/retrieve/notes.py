"""Pick the parts of an agent's report that are worth quoting, and lay them out. Pure."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from ..base.text import clip, one_line
from ..code.check import Files, Judge
from ..learn import passages
from ..model import Knowledge, Passage

_REPORTED = ("summary", "report", "note")

_NOTE_CHARS = 520
_PATH_OR_MARKUP = re.compile(r"\S*[/.]\w\S*|\(?\d+ lines\)?|[\W_]+")
_HEADING_MARKUP = re.compile(r"^[#\s]*(?:\d+[.)] )?|\*\*|`|:\W*$")


class Note(Struct):
    """A paragraph with its list, or a list under a heading: alone, a bullet can mislead."""

    place: int
    passages: list[Passage]
    about: set[str]  # the requested files that it mentions

    @property
    def is_code(self) -> bool:
        return all(passages.is_code(passage.text) for passage in self.passages)


def current(knowledge: Knowledge, requested: set[str], files: Files) -> list[Note]:
    """Return what an agent reported about the requested files, as far as it still holds."""
    judge = Judge(knowledge.files, files)
    implied = _implied_subject(knowledge, requested)
    implied = {p for p in implied if files.status(p, knowledge.files[p].view) == "fresh"}
    notes: list[Note] = []
    last: Passage | None = None
    size = 0
    for place, passage in enumerate(knowledge.passages):
        about = requested.intersection(passage.files) or set(implied)
        if not (
            about and passage.kind in _REPORTED and judge.standing(passage).verdict == "current"
        ):
            last = last if last and _goes_on(last, passage) else None
            continue
        # Bullets that each name a file of their own are separate findings.
        if last and _goes_on(last, passage) and not _has_own_subject(passage, about):
            size += len(passage.text)
            if size <= _NOTE_CHARS:
                notes[-1].passages.append(passage)
                notes[-1].about |= about
        else:
            notes.append(Note(place, [passage], about))
            size = len(passage.text)
        last = passage
    return [note for note in notes if any(_says_something(p.text) for p in note.passages)]


def lay_out(notes: Iterable[Note]) -> Iterator[str]:
    """Yield the lines of notes in their first order, each under what says what it is about."""
    shown: list[str] = []
    for note in sorted(notes, key=lambda note: note.place):
        trail = _trail(note)
        if trail != shown:
            is_subtopic = len(trail) > 1 and trail[:1] == shown[:1]
            if shown and not is_subtopic:
                yield ""
            if trail:
                yield " > ".join(trail[is_subtopic:]) + ":"
        shown = trail
        for passage in note.passages:
            text = clip(passage.text, _NOTE_CHARS)
            yield text + "\n```" * (text.count("```") % 2)


def reported_files(knowledge: Knowledge) -> list[str]:
    """Return the files that an agent's reports and notes name, once for each passage."""
    return [path for p in knowledge.passages if p.kind in _REPORTED for path in p.files]


def _implied_subject(knowledge: Knowledge, requested: set[str]) -> set[str]:
    """An agent that read little else may report on the requested files without naming any."""
    named = set(reported_files(knowledge))
    shared = requested.intersection(knowledge.files)
    is_focused = 2 * len(shared) >= len(knowledge.files)
    return shared if is_focused and named.isdisjoint(knowledge.files) else set()


def _goes_on(last: Passage, passage: Passage) -> bool:
    same_place = (last.moment, last.headings) == (passage.moment, passage.headings)
    return same_place and (passages.is_bullet(passage.text) or passages.is_code(passage.text))


def _has_own_subject(passage: Passage, about: set[str]) -> bool:
    return passages.is_bullet(passage.text) and _names_any(passage.text[:120], about)


def _names_any(text: str, paths: set[str]) -> bool:
    return any(path.rpartition("/")[2].lower() in text.lower() for path in paths)


def _says_something(text: str) -> bool:
    """Tell a finding from a bare path in a list of files."""
    words = _PATH_OR_MARKUP.sub("", text)
    is_filler = passages.is_narration(text) or passages.is_file_label(text)
    return len(words) >= (8 if words.isascii() else 3) and not is_filler


def _trail(note: Note) -> list[str]:
    """Return the headings that a reader needs: the one that names the file, and the nearest."""
    first = note.passages[0]
    headings = [one_line(_HEADING_MARKUP.sub("", heading), 110) for heading in first.headings]
    naming = [heading for heading in headings if _names_any(heading, note.about)]
    if naming:
        return list(dict.fromkeys([naming[-1], headings[-1]]))
    if _names_any(first.text, note.about):
        return headings[-1:]
    return headings[-2:] or [clip(", ".join(sorted(note.about)), 200)]
