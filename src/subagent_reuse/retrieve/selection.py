"""Choose what a task is told: a section for each of its questions, and its likely files."""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from ..base import markdown
from ..code.check import Standing
from ..code.targets import Targets
from ..learn import passages
from .library import Judged, Library
from .query import questions
from .ranking import Ranked, Ranking

S = {"file": 0.45, "rel": 0.35, "files": 6, "cover": 0.4, "matched": 3, "tries": 4}
_LEAST_CURRENT = 0.5  # of a section's characters
_REPORTED = ("summary", "report", "note")
_PATH_OR_MARKUP = re.compile(
    r"(?<!\S)(?=\S*?[/.]\w)\S++|\(?\d++ lines\)?|(?i:lines?) \d++|[\W_\d]++"
)
_NO_FACTS = re.compile(
    r"(?i)\b(?:recommend\w*+|suggest\w*+|propos\w++|next steps?|plan|to-?do|"
    r"should|would need|implementation (?:steps|order|approach|strategy)|option \w\b|"
    r"critical files|rekomendasi|saran|rencana)"
)
_ADVICE = re.compile(
    r"(?i)[\W\d_]*+(?:i (?:would|recommend|suggest)|i'd|(?:you|we) (?:should|could|might|need)"
    r"|recommend|suggest|consider\b|next step|let me know|would you|shall i|want me|todo\b"
    r"|sebaiknya)"
)


class Selection(Struct):
    sections: list[Judged]  # best first
    files: dict[str, float]


def select(
    library: Library, task: str, wanted: Targets, asker: str = "", told: Collection[str] = ()
) -> Selection:
    """`asker` is the agent that is delegating the task, whose own words are no prior work.

    `told` holds the gists of findings that the reader has already.
    """
    whole = Ranking(library, task)
    asked = [Ranking(library, question) for question in questions(task)]
    ranked = [(ranking, ranking.sections()) for ranking in asked if ranking.query.concepts]
    overall = whole.sections()
    scores = whole.files(wanted.files, overall)
    least = max(S["file"], S["rel"] * max(scores.values(), default=0))
    files = {
        path: score for path, score in scores.items() if score >= least or path in wanted.files
    }
    files = dict(list(files.items())[: max(int(S["files"]), len(wanted.files))])
    chooser = _Chooser(library, files, asker, told)
    for ranking, candidates in ranked:
        chooser.answer(ranking, candidates)
    for path in wanted.files[:8]:
        chooser.introduce(path, whole)
    return Selection([section for _, section in sorted(chooser.chosen, key=lambda p: -p[0])], files)


class _Chooser:
    def __init__(
        self, library: Library, files: dict[str, float], asker: str, told: Collection[str]
    ) -> None:
        self.chosen: list[tuple[float, Judged]] = []
        self._library = library
        self._files = files
        self._asker = asker
        self._told = told
        self._gists: set[str] = set()

    def answer(self, ranking: Ranking, candidates: list[Ranked]) -> None:
        def worth(found: Ranked) -> float:
            about = found.about.paths
            share = sum(path in self._files for path in about) / len(about) if about else 0
            return found.cover * (0.6 + 0.4 * share + 0.2 * bool(share))

        least = min(S["matched"], len(ranking.query.concepts))
        fitting = [f for f in candidates if f.matched >= least and worth(f) >= S["cover"]]
        fitting.sort(key=lambda found: -worth(found) * found.score / found.cover)
        self._take_first((worth(found), found.key) for found in fitting if self._is_report(found))

    def introduce(self, path: str, whole: Ranking) -> None:
        """A task that says little beside a file's name asks what is known of that file."""
        if len(whole.query.concepts) <= 12 + 3 * len(self._files):
            keys = self._library.store.findings.about(path, 30)
            for _ in range(2):
                found = (f for f in whole.sections(among=keys) if self._is_report(f))
                taken = {section.key for _, section in self.chosen}
                self._take_first((0.3, f.key) for f in found if f.key not in taken)

    def _is_report(self, found: Ranked) -> bool:
        about = found.about
        return about.run_id != self._asker and (about.kind in _REPORTED or about.role == "main")

    def _take_first(self, candidates: Iterable[tuple[float, int]]) -> None:
        for (worth, key), _ in zip(candidates, range(int(S["tries"])), strict=False):
            if any(key == section.key for _, section in self.chosen):
                return
            section = self._library.judged(key)
            parts = [part for part in section.parts if not _is_chatter(part)]
            parts = [part for part in parts if part.finding.gist not in self._told]
            current = [part for part in parts if _is_current_here(part)]
            new = [part for part in current if part.finding.gist not in self._gists]
            if section.run.added.done or not any(map(_says_something, new)):
                continue
            if _chars(new) >= _LEAST_CURRENT * _chars(parts) or _chars(new) > 600 or len(parts) < 5:
                self._gists.update(part.finding.gist for part in new)
                kept = [p for p in parts if p.verdict != "current" or _is_current_here(p)]
                self.chosen.append((worth, Judged(key, section.run, [*kept])))
                return


def _chars(parts: list[Standing]) -> int:
    return sum(len(part.finding.text) for part in parts)


def _is_current_here(part: Standing) -> bool:
    return part.verdict == "current" and not any(place.worktree for place in part.places)


def _is_chatter(part: Standing) -> bool:
    finding = part.finding
    is_plan = finding.kind != "note" and any(_NO_FACTS.search(h) for h in finding.headings)
    return is_plan or bool(_ADVICE.match(finding.text)) or finding.text.endswith("?")


def _says_something(part: Standing) -> bool:
    """Tell a finding from a heading, a label, a lead-in or a bare path in a list of files."""
    text = part.finding.text
    is_label = text.rstrip("*").endswith((":", "\uff1a")) or passages.is_heading(text)
    if is_label or (markdown.is_code(text) and part.finding.loose):
        return False
    words = _PATH_OR_MARKUP.sub("", text[:400])
    return len(words) >= (8 if words.isascii() else 3)
