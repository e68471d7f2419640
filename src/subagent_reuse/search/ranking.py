"""The one ranking, for `recall`, `get_context`, routing and briefings.

FTS5 proposes candidates. They are scored here with BM25 over a section's text and headings, and
raised if their agent's task has the query's terms too. Status is not looked at.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from ..model import Agent, Section
from ..store.fulltext import Document, FullText
from ..store.workspace import Workspace
from .query import query_terms

_CANDIDATES = 60
_K1, _B = 1.6, 0.5  # BM25's constants, for repeats of a term and for length
_USUAL_TERMS = 80  # in a section
_TASK_WEIGHT = 0.3
_KIND_WEIGHTS = {"note": 1.3, "learning": 0.5, "compaction": 0.5}
_UNKNOWN_WEIGHT = 0.5  # of a term that nobody has used
_UNKNOWN_WORD_DOUBT = 2.5  # Such a word is the best sign that nothing answers a question.
_MIN_ANSWER = 0.55  # see `is_answered`


class Hit(NamedTuple):
    section: Section
    agent: Agent
    score: float
    weight: float = 0.0  # of the query's terms that the section has
    matched: int = 0  # the number of those terms
    key: int = 0  # of the section


class AgentHit(NamedTuple):
    agent: Agent
    coverage: float  # the share of the query's weight that it has


class Ranking:
    def __init__(self, workspace: Workspace, query: str) -> None:
        self.terms = query_terms(workspace.without_root(query))
        self._workspace = workspace
        self._store = workspace.store
        self._table = workspace.store.sections.terms
        self._task_share = cache(self._find_task_share)

    @cached_property
    def weights(self) -> dict[str, float]:
        """Each term's weight among sections."""
        return _weights(self.terms, self._table, self._store.sections.count())

    @cached_property
    def task_weights(self) -> dict[str, float]:
        """Each term's weight among agents' tasks."""
        return _weights(self.terms, self._store.agent_terms, self._store.count())

    @cached_property
    def known_weight(self) -> float:
        """The weight of the terms that some section has."""
        return sum(weight for term, weight in self.weights.items() if self._table.count(term))

    def sections(self, among: Iterable[int] | None = None, limit: int = _CANDIDATES) -> list[Hit]:
        """Return the sections that may be shown and have any of the terms, best first."""
        keys = self._table.candidates(self.terms, limit) if among is None else among
        hits = filter(None, map(self._hit, keys))
        return sorted(hits, key=lambda hit: (-round(hit.score, 6), -hit.section.moment))

    def is_answered(self, hits: list[Hit]) -> bool:
        """Tell whether one of the best hits has enough of the query's weight.

        A longer query needs a smaller share, since an answer seldom repeats all of a question.
        """
        unknown = [term for term in self.terms if not self._table.count(term)]
        # Where terms are pairs of characters, many straddle two words and so prove nothing.
        doubt = sum(_UNKNOWN_WORD_DOUBT if t.isascii() or len(t) > 2 else 0.5 for t in unknown)
        needed = _MIN_ANSWER * (self.known_weight + doubt) / math.sqrt(len(self.terms) or 1)
        return any(hit.weight >= needed for hit in hits[:3])

    def agents(self, limit: int = 12) -> list[AgentHit]:
        """Return the agents whose description, task or paths have the terms, best first."""
        table, weights, hits = self._store.agent_terms, self.task_weights, []
        for key in table.candidates(self.terms, limit):
            if agent := self._store.agent_at(key):
                counts, _ = _counts(table.get(key), weights)
                share = sum(map(weights.__getitem__, counts)) / sum(weights.values())
                hits.append(AgentHit(agent, share))
        return sorted(hits, key=lambda hit: -round(hit.coverage, 1))

    def _hit(self, key: int) -> Hit | None:
        weights = self.weights
        counts, length = _counts(self._table.get(key), weights)
        if not (counts and (stored := self._store.sections.get(key))):
            return None
        agent = self._workspace.agent(stored.agent_id)
        if (section := self._workspace.visible(stored.section, agent)) is None:
            return None
        if section is not stored.section:  # Its retracted part must not count.
            counts, length = _counts(Document.of(" ".join(section.headings), section.text), weights)
        norm = _K1 * (1 - _B + _B * length / _USUAL_TERMS)
        score = sum(weights[term] * n / (n + norm) for term, n in counts.items())
        score *= _KIND_WEIGHTS.get(section.kind, 1) * (
            1 + _TASK_WEIGHT * self._task_share(agent.id)
        )
        weight = sum(map(weights.__getitem__, counts))
        return Hit(section, agent, score, weight, len(counts), key) if counts else None

    def _find_task_share(self, agent_id: str) -> float:
        document = self._store.agent_terms.get(self._store.key(agent_id))
        present = {*document.heading.split(), *document.text.split()}
        return len(present.intersection(self.terms)) / len(self.terms)


def _weights(terms: list[str], table: FullText, rows: int) -> dict[str, float]:
    """Return each term's inverse document frequency, where a term of a single row weighs 1."""
    counts = {term: table.count(term) for term in terms}
    return {
        term: math.log(2 + rows / count, 2 + rows) if count else _UNKNOWN_WEIGHT
        for term, count in counts.items()
    }


def _counts(document: Document, wanted: Iterable[str]) -> tuple[dict[str, int], int]:
    """Return how often each wanted term occurs, in headings at most once, and the text's length."""
    text = document.text.split()
    counts = Counter([*text, *set(document.heading.split())])
    return {term: counts[term] for term in wanted if term in counts}, len(text)
