"""Choose what a task is told: a section for each of its questions, and its likely files."""

from collections.abc import Collection

from msgspec import Struct

from ..base import lazy, markdown
from ..code.check import Standing
from ..code.targets import Targets
from ..learn import passages
from .library import Judged, Library
from .query import questions
from .ranking import Ranked, Ranking

_MOST_FILES = 10
_LEAST_SCORE, _ENOUGH_SCORE = 0.5, 1.05  # of a file
_NEAR_BEST = 0.6  # Between those two, it needs this share of the best file's.
_LEAST_WORTH = 0.45
_LEAST_ELSEWHERE = 0.6  # of a question's weight, for a section on none of the likely files
_LEAST_MATCHED = 3  # of a question's words
_CANDIDATES = 12  # sections that are ranked for one question
_TRIES = 4  # sections that are judged for one question
_LEAST_CURRENT = 0.6  # of a section's characters
_SHORT_TASK = 12  # words
_REPORTED = ("summary", "report", "note")
_PATH_OR_MARKUP = lazy.pattern(
    r"(?<!\S)(?=\S*?[/.]\w)\S++|\(?\d++ lines\)?|(?i:lines?) \d++|[\W_\d]++"
)
_NO_FACTS = lazy.pattern(
    r"(?i)\b(?:recommend\w*+|suggest\w*+|propos\w++|next steps?|plan|to-?do|"
    r"should|(?:would|will|we'd|i'd) need|changes? (?:are |is )?(?:needed|required)|option \w\b|"
    r"implementation (?:steps|order|approach|strategy|requirements)|to implement\b|"
    r"critical files|rekomendasi|saran|rencana)"
)
_ADVICE = lazy.pattern(
    r"(?i)[\W\d_]*+(?:i (?:would|recommend|suggest)|i'd|(?:you|we) (?:should|could|might|need)"
    r"|recommend|suggest|consider\b|next step|let me know|would you|shall i|want me|todo\b"
    r"|sebaiknya|[^*\n]{1,100}? should [^*\n]{1,100}+\*\*|if\b.{0,600}? would )"
)


class Selection(Struct):
    sections: list[Judged]  # best first
    files: dict[str, float]
    named: tuple[str, ...]  # the files that the task itself names
    terms: set[str]  # of the task


class Task:
    """A task's words, and the sections that fit each of its questions. It needs no files."""

    def __init__(self, library: Library, text: str) -> None:
        self.library = library
        self.whole = Ranking(library, text)
        asked = (Ranking(library, question) for question in questions(text))
        self.answers = [(one, one.sections(_CANDIDATES)) for one in asked if one.query.concepts]


def select(task: Task, wanted: Targets, asker: str = "", told: Collection[str] = ()) -> Selection:
    """`asker` is the agent that is delegating the task, whose own words are no prior work.

    `told` holds the gists of findings that the reader has already.
    """
    whole, ranked = task.whole, task.answers
    files = _likely(whole.files(wanted, (sections for _, sections in ranked)), wanted.files)
    chooser = _Chooser(task.library, files, asker, told)
    is_short = len(whole.query.concepts) <= _SHORT_TASK + 2 * len(wanted.files)
    for ranking, candidates in ranked:
        chooser.answer(ranking, candidates, in_short_task=is_short)
    for path in wanted.files[:_MOST_FILES] if is_short else ():
        chooser.introduce(path, whole)
    best = [section for _, section in sorted(chooser.chosen, key=lambda pair: -pair[0])]
    return Selection(best, files, wanted.files, set(whole.query.terms))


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

    def answer(self, ranking: Ranking, candidates: list[Ranked], *, in_short_task: bool) -> None:
        def worth(found: Ranked) -> float:
            about = found.about.paths
            share = sum(path in self._files for path in about) / len(about) if about else 0
            return found.cover * (0.6 + 0.4 * share + 0.2 * bool(share))

        def fits(found: Ranked) -> bool:
            if any(path in self._files for path in found.about.paths):
                return found.matched >= least and worth(found) >= _LEAST_WORTH
            return found.matched >= least + (not in_short_task) and found.cover >= _LEAST_ELSEWHERE

        # In a long task, a sentence of few words is mostly about the form of the answer.
        least = (
            min(_LEAST_MATCHED, len(ranking.query.concepts)) if in_short_task else _LEAST_MATCHED
        )
        fitting = list(filter(fits, candidates))
        fitting.sort(key=lambda found: -worth(found) * found.score / found.cover)
        self._take_first([(worth(found), found) for found in fitting if self._is_report(found)])

    def introduce(self, path: str, whole: Ranking) -> None:
        """A task that says little beside a file's name asks what is known of that file."""
        ranked = whole.sections(among=self._library.store.findings.about(path, 30), at_least=0)
        for _ in range(2):
            taken = {section.key for _, section in self.chosen}
            others = (found for found in ranked if found.key not in taken)
            self._take_first([(0.3, found) for found in others if self._is_report(found)])

    def _is_report(self, found: Ranked) -> bool:
        about = found.about
        return about.run_id != self._asker and (about.kind in _REPORTED or about.role == "main")

    def _take_first(self, candidates: list[tuple[float, Ranked]]) -> None:
        for worth, found in candidates[:_TRIES]:
            if any(found.key == section.key for _, section in self.chosen):
                return
            section = self._library.judged(found.key)
            parts = [part for part in section.parts if not _is_chatter(part)]
            parts = [part for part in parts if part.finding.gist not in self._told]
            new = [p for p in parts if _is_current_here(p) and p.finding.gist not in self._gists]
            if section.run.added.done or not any(map(_says_something, new)):
                continue
            weights = zip(section.standings, found.own, strict=False)
            answers = max(weight for part, weight in weights if part in new) >= max(found.own) / 2
            is_whole = _chars(new) >= _LEAST_CURRENT * _chars(parts)
            if answers and (is_whole or len(parts) - len(new) == 1):
                self._gists.update(part.finding.gist for part in new)
                kept = [part for part in parts if part.verdict != "current" or part in new]
                self.chosen.append((worth, Judged(found.key, section.run, [*kept])))
                return


def _likely(scores: dict[str, float], named: Collection[str]) -> dict[str, float]:
    least = min(max(_NEAR_BEST * max(scores.values(), default=0), _LEAST_SCORE), _ENOUGH_SCORE)
    found = [(path, score) for path, score in scores.items() if score >= least or path in named]
    return dict(found[: max(_MOST_FILES, len(named))])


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
