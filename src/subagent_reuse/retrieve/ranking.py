"""The one ranking, by subject and by path: of sections, of agents and of files."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec import Struct

from ..code.targets import Targets
from ..store.search import Hit, SectionAbout, Terms
from . import listing
from .library import Library
from .query import Concept, Query

# A conclusion is worth more than a passing remark, or than the question.
_KIND_WEIGHTS = {"learning": 0.8, "compaction": 0.8, "task": 0.6, "registration": 0.8}
# Of a file's score. Rounded from a logistic regression on what real agents went on to read.
_NAMED, _IN_FOLDER, _BY_PATH, _BY_FINDINGS, _BY_LIKE_TASKS = 1.0, 1.5, 0.7, 0.6, 1.0
_LIKE_TASKS = 6
_CANDIDATES = 24
_BEST_ANSWERS = 5
_MOST_FOLDERS = 8


class Ranked(Struct):
    """A section. `cover` is the share of the query's weight that it has."""

    key: int
    about: SectionAbout
    score: float
    cover: float
    matched: int  # concepts
    own: list[float]  # the weight in each finding


class Likeness(Struct):
    """An agent whose description, task or paths have the query's words."""

    key: int
    run_id: str
    cover: float
    matched: int
    is_by_paths: bool  # and not by its task


class Ranking:
    def __init__(self, library: Library, text: str) -> None:
        self.query = Query(text)
        self._library = library
        self._store = library.store

    def fits(self, matched: int, cover: float) -> bool:
        """Tell a match on the subject from one on a stray word."""
        wanted = len(self.query.concepts)
        if 2 * matched > wanted or (matched >= 4 and cover >= 0.35):
            return True
        return 2 * matched == wanted and all(map(self._is_known, self.query.concepts))

    def sections(
        self, most: int = _CANDIDATES, among: Iterable[int] | None = None, at_least: float = 0.001
    ) -> list[Ranked]:
        table = self._store.findings.terms
        keys = self._candidates(table, most) if among is None else among
        hits = [h for h in table.hits(keys) if self._library.with_main or h.about.role != "main"]
        ranked = (found for found in map(self._rank, hits) if found.score >= at_least)
        return sorted(ranked, key=lambda found: (-round(found.score, 3), -found.about.moment))

    def agents(self, most: int = 12) -> list[Likeness]:
        table = self._store.tasks
        weights = self._weights(table, self._store.count())
        total = sum(weights.values())
        found = []
        for hit in table.hits(self._candidates(table, most)):
            label, task, files = (set(line.split()) for line in hit.lines)
            asked = self.query.weight(label | task, weights)
            weight = 0.6 * self.query.weight(label | task | files, weights) + 0.4 * asked
            weight += 0.3 * self.query.weight(label, weights)
            # A long task has many words by chance.
            cover = weight / total / max(len(task) / max(len(self.query.terms), 60), 1) ** 0.25
            matched = self.query.matched(label | task | files)
            is_by_paths = self.query.weight(label | files, weights) > self.query.weight(
                task, weights
            )
            found.append(Likeness(hit.key, hit.about, cover, matched, is_by_paths))
        return sorted(found, key=lambda likeness: (-likeness.cover, -likeness.key))

    def subjects(self) -> dict[str, float]:
        """Return how well each agent's work fits, from 0 to about 1."""
        covers: dict[str, float] = defaultdict(float)
        for agent in self.agents():
            covers[agent.run_id] = agent.cover * self.fits(agent.matched, agent.cover)
        for found in self.sections():
            if found.about.role == "agent" and self.fits(found.matched, found.cover):
                covers[found.about.run_id] = max(covers[found.about.run_id], 0.8 * found.cover)
        return covers

    def files(self, named: Targets, answers: Iterable[list[Ranked]]) -> dict[str, float]:
        """Return the files that a task is likely to read, likeliest first, from 0 to about 3.

        `answers` holds the sections that were found for each of its questions.
        """
        known = self._library.files.listing()
        signals = (
            (_NAMED, dict.fromkeys(named.files, 1.0)),
            (_IN_FOLDER, listing.in_folders(known, named.folders[:_MOST_FOLDERS])),
            (_BY_PATH, listing.by_words(known, self.query.mentions)),
            (_BY_FINDINGS, _by_findings(answers)),
            (_BY_LIKE_TASKS, self._by_like_tasks()),
        )
        scores: dict[str, float] = defaultdict(float)
        for weight, signal in signals:
            for path, value in signal.items():
                scores[path] += weight * value
        best = sorted(scores, key=lambda path: -scores[path])[:40]
        return {path: scores[path] for path in best if self._library.files.exists(path)}

    def _candidates(self, table: Terms[Any], most: int) -> list[int]:
        concepts = self.query.concepts
        wanted = [t for c in concepts for t in (c[-1:] if table.count(c[-1]) else c[:-1] or c)]
        keys = table.with_all(wanted, most) if len(concepts) < 9 else []
        if len(keys) < most and len(self.query.terms) > 1:
            keys += table.with_some(self.query.terms, most)
        return keys

    def _rank(self, hit: Hit[SectionAbout]) -> Ranked:
        weights, total = self._section_weights, sum(self._section_weights.values())
        wanted, total = self._wanted, total or 1
        heading, *lines = (wanted.intersection(line.split()) for line in hit.lines)
        present = heading.union(*lines)
        own = [self.query.weight(line - heading, weights) if line else 0.0 for line in lines]
        cover = self.query.weight(present, weights) / total
        size = sum(line.count(" ") + 1 for line in hit.lines)
        focus = (self.query.weight(heading, weights) * 1.5 + max(own)) / total
        score = (cover + 0.3 * focus) / (1 + 0.06 * math.log(1 + size / 10))
        matched = self.query.matched(present)
        return Ranked(
            hit.key, hit.about, score * _KIND_WEIGHTS.get(hit.about.kind, 1), cover, matched, own
        )

    @cached_property
    def _wanted(self) -> set[str]:
        return set(self.query.terms)

    @cached_property
    def _section_weights(self) -> dict[Concept, float]:
        return self._weights(self._store.findings.terms, self._store.findings.count_sections())

    def _weights(self, table: Terms[Any], rows: int) -> dict[Concept, float]:
        """A word that nobody has used counts, but less than the rarest that somebody has."""
        unknown = 0.6 * math.log(2 + rows)
        return {
            concept: 0.2
            + (table.weight(concept[-1], rows) if table.count(concept[-1]) else unknown)
            for concept in self.query.concepts
        }

    def _is_known(self, concept: Concept) -> bool:
        return bool(self._store.findings.terms.count(concept[-1]))

    def _by_like_tasks(self) -> dict[str, float]:
        scores: dict[str, float] = defaultdict(float)
        agents = self.agents()[:_LIKE_TASKS]
        for agent in agents:
            for path, chars in self._store.reading(agent.key).items():
                scores[path] += agent.cover**2 * bool(chars)
        total = sum(agent.cover**2 for agent in agents) + 0.1  # Faint likenesses stay faint.
        return {path: score / total for path, score in scores.items()}


def _by_findings(answers: Iterable[list[Ranked]]) -> dict[str, float]:
    """Score a file by the best that a section about it does for any one question."""
    scores: dict[str, float] = defaultdict(float)
    for found in (found for ranked in answers for found in ranked[:_BEST_ANSWERS]):
        for path in found.about.paths if found.matched > 1 else ():
            scores[path] = max(scores[path], found.cover / len(found.about.paths) ** 0.3)
    return scores
