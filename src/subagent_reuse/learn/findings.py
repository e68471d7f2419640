"""Make findings of something that was said, in sections, with anchors in what had been seen."""

from msgspec import Struct

from ..base import lazy, markdown, prose
from ..code.project import Project
from ..model.findings import ASKED_KINDS, Finding, Kind
from . import claims, passages
from .anchors import Anchoring
from .grounds import Ground, Grounder
from .passages import Passage
from .seen import MOST_ALIKE, Seen
from .sheet import Sheet

_SECTION_CHARS = 3000
_GOES_ON = lazy.pattern(
    r"(?i)[\W\d_]*+(?:also,? |and |but |then,? )?(?:its?|they|their|this|these|that|those|both|"
    r"the (?:same|file|function|method|class|module|latter)|ini|itu|dia)\b"
)
_NUMBERED = lazy.pattern(r"(?:\*\*)?\d{1,3}[.)] ")
_LINE_COLUMN = lazy.pattern(r"(?i)\| ?(?:lines?|baris)\b")
_MOST_INHERITED = 12
_LONG_CHARS = 700
_SENTENCE_WORDS = 6  # A lead-in that has so many makes claims of its own.
_RANKING = lazy.pattern(r"\b(?:closest|nearest|largest|biggest|longest) (?:existing|pattern|file)")
_BLANK = Ground()


class _Draft(Struct):
    passage: Passage
    own: Ground
    above: list[Ground]  # of its headings, and of the passage that leads its list
    section: int


class Cutter:
    """For one thing said. `about` are files that it is about, whether or not it names them."""

    def __init__(self, project: Project, seen: Seen, cwd: str, about: list[Sheet]) -> None:
        self._project = project
        self._seen = seen
        self._worktree = project.worktree_of(cwd) if cwd else ""
        self._grounder = Grounder(project, seen, cwd)
        self._about = Ground(files=about)
        self._pinned: set[str] = set()
        self._headings: dict[tuple[str, ...], Ground] = {}

    def cut(self, text: str, kind: Kind, moment: int) -> list[Finding]:
        """Cut text that has already been scrubbed. The findings have no ids yet."""
        found = passages.split(self._with_short_paths(text))
        if kind in ASKED_KINDS:
            return [Finding(kind, moment, p.text, p.headings) for p in found]
        drafts = self._drafts(
            [p for p in found if kind == "note" or not passages.is_narration(p.text)]
        )
        sections: dict[int, list[Ground]] = {}
        for draft in drafts:
            sections.setdefault(draft.section, []).append(draft.own)
        findings = []
        before: list[Ground] = []
        headings: tuple[str, ...] = ()
        for draft in drafts:
            passage = draft.passage
            said = _claims_of(passage)
            around = self._around(draft, said)
            is_free = draft.own.stands_alone or (around and passage.headings != headings)
            headings, goes_on = passage.headings, bool(_GOES_ON.match(passage.text))
            if goes_on and not is_free:
                around = [*around, *(g for g in before if all(g is not h for h in around))]
            # A long paragraph says more than its few citations show.
            loose = len(passage.text) > _LONG_CHARS or _ranks(passage.text)
            loose = loose and not markdown.is_code(passage.text)
            if not (draft.own.has_subject or around):
                section = sections[draft.section]
                around = [
                    g
                    for g in section[: 4 * _MOST_INHERITED]
                    if g.points_to_code and g is not draft.own
                ]
                is_covered = len(section) <= 2 * len(around) <= 2 * _MOST_INHERITED
                # A section on several files does not say which of them a passage is about.
                is_scattered = len({s for g in around for s in g.all_sheets}) > 1
                loose |= is_scattered or not (is_covered and passage.topic)
                around = around[:_MOST_INHERITED]
            findings.append(self._finding(draft, around, said, kind, moment, loose=loose))
            before = [g for g in (draft.own, *around) if g.has_subject][:_MOST_INHERITED]
        return findings

    def _drafts(self, found: list[Passage]) -> list[_Draft]:
        drafts: list[_Draft] = []
        leads: dict[str, Ground] = {}
        carried: list[Sheet] = []
        section = size = 0
        for passage in found:
            last = drafts[-1].passage if drafts else passage
            carried = carried if last.topic == passage.topic else []
            headings = passage.headings
            above = [self._heading(headings[: at + 1]) for at in range(len(headings))]
            above += [leads[passage.lead]] if passage.lead in leads else []
            nearby = _nearby(above) or self._about.files or carried
            has_column = bool(headings and _LINE_COLUMN.search(headings[-1]))
            own = self._grounder.ground(passage.text, nearby, has_line_column=has_column)
            for at, heading in enumerate(headings):  # "Lines 3-9:" leaves the file to the passage.
                if above[at].doubtful and not above[at].has_subject and own.all_sheets:
                    above[at] = self._grounder.ground(heading, own.all_sheets[:1])
            leads[passage.text], carried = own, own.sheets[:MOST_ALIKE] or carried
            if drafts and _starts_section(passage, last, own, above, size):
                section, size = section + 1, 0
            size += len(passage.text)
            drafts.append(_Draft(passage, own, above, section))
        return drafts

    def _heading(self, trail: tuple[str, ...]) -> Ground:
        if trail not in self._headings:
            above = [self._heading(trail[:at]) for at in range(1, len(trail))]
            self._headings[trail] = self._grounder.ground(trail[-1], _nearby(above))
        return self._headings[trail]

    def _around(self, draft: _Draft, said: claims.Claims) -> list[Ground]:
        """Return what it is under, as far out as the first that names code."""
        around: list[Ground] = []
        above = [*reversed(draft.above), self._about]
        if draft.own.stands_alone:  # What it finds missing is missing from its heading's lines.
            above = [ground for ground in above if ground.stands_alone and said.whole_file]
            # The sentence that leads up to it is shown with it, so its citations must hold too.
            lead = draft.passage.headings[-1:]
            if lead and lead[0].count(" ") >= _SENTENCE_WORDS and lead[0].endswith(":"):
                ground = draft.above[len(draft.passage.headings) - 1]
                above += [ground] * (ground.stands_alone and not above)
        for ground in above:
            is_prose = ground is draft.above[-1] if draft.above and draft.passage.lead else False
            if is_prose and draft.own.files and not draft.passage.lead.endswith(":"):
                continue  # The bullet has its own subject.
            if ground.has_subject:
                around.append(ground)
            if ground.files or ground.stands_alone or (ground.extents and not self._about.files):
                break
        return around

    def _finding(
        self,
        draft: _Draft,
        around: list[Ground],
        said: claims.Claims,
        kind: Kind,
        moment: int,
        *,
        loose: bool,
    ) -> Finding:
        text, headings = draft.passage.text, draft.passage.headings
        is_blank = draft.own == _BLANK and all(ground == _BLANK for ground in draft.above)
        if is_blank and not (around or any(said) or self._seen.has_hits):
            return Finding(kind, moment, text, headings, draft.section, loose=loose)
        anchoring = Anchoring(self._seen, text, self._pinned)
        anchoring.rest_on(draft.own, around, said)
        if loose and not (draft.own.has_subject or around):
            anchoring.add_searches()
        loose = loose or (kind != "note" and not anchoring.covers(draft.own))
        anchors, links = anchoring.finish([*draft.above[: len(headings)], draft.own])
        return Finding(
            kind, moment, text, headings, draft.section, anchors, links, loose, anchoring.doubtful
        )

    def _with_short_paths(self, text: str) -> str:
        """Make paths relative: they cost fewer tokens, and point into the reader's checkout."""
        parts: list[str] = []
        done = 0
        for start, end, word in prose.absolute_spots(text):
            if start < done:
                continue
            name, worktree = self._project.relative(word), self._project.worktree_of(word)
            if name and worktree:
                self._pinned.add(worktree)
            if name and worktree == self._worktree:
                parts += (text[done:start], name, "/" * word.endswith("/"))
                done = end
        return "".join(parts) + text[done:]


def _claims_of(passage: Passage) -> claims.Claims:
    text, headings = passage.text, passage.headings
    said = claims.Claims() if markdown.is_code(text) else claims.find(text)
    if any(claims.of_label(heading).latest for heading in headings):
        said = said._replace(latest=True)
    if headings and markdown.is_row(text) and claims.tallies_uses(headings[-1], text):
        return said._replace(nowhere_else=True)
    if markdown.is_bullet(text) or markdown.is_row(text) or markdown.is_code(text):
        labels = (*headings[-2:], passage.lead[-200:] if passage.lead.endswith(":") else "")
        if any(claims.of_label(label).nowhere_else for label in labels):
            return said._replace(nowhere_else=True)
    return said


def _ranks(text: str) -> bool:
    """Tell whether it compares something with all the rest of the project."""
    return "est " in text and bool(_RANKING.search(text))


def _nearby(above: list[Ground]) -> list[Sheet]:
    return next((g.sheets[:MOST_ALIKE] for g in reversed(above) if g.sheets), [])


def _starts_section(
    passage: Passage, last: Passage, own: Ground, above: list[Ground], size: int
) -> bool:
    if passage.topic != last.topic:
        return True
    if markdown.is_code(passage.text) and passage.headings == last.headings:
        return False
    is_item = bool(_NUMBERED.match(passage.text))
    if size > _SECTION_CHARS:
        return not passage.lead or size > 2 * _SECTION_CHARS or passage.headings != last.headings
    if passage.topic and (len(passage.topic) > 1 or not is_item):
        return False
    leading = above if passage.lead.endswith(":") else above[: len(passage.headings)]
    is_led = any(ground.has_subject for ground in leading)
    is_led |= bool(passage.lead) and not own.files and any(g.has_subject for g in above)
    if is_item:
        return not is_led and (passage.text.startswith("**") or own.has_subject)
    return own.has_subject and not is_led and not _GOES_ON.match(passage.text)
