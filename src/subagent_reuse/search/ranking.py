"""The ranking shared by `recall`, `get_context`, routing and briefings.

FTS5 proposes candidate sections. They are scored here with BM25 over their text and headings, and
boosted if their agent's task has the query's terms too. A finding's status plays no part.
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
_K1, _B = 1.6, 0.5  # BM25's term-frequency saturation and length normalisation
_USUAL_TERMS = 80  # the average section length that BM25 assumes, in terms
_TASK_WEIGHT = 0.3
_KIND_WEIGHTS = {"note": 1.3, "learning": 0.5, "compaction": 0.5}
_UNKNOWN_WEIGHT = 0.5  # the weight of a query term that is not in the index
# A query word that no section contains is the best sign that nothing answers the query. Each one
# adds this much to the query's weight in `is_answered`, which raises the bar for a hit.
_UNKNOWN_WORD_DOUBT = 2.5
_MIN_ANSWER = 0.55  # see `is_answered`


class Hit(NamedTuple):
    section: Section
    agent: Agent
    score: float
    weight: float = 0.0  # the total weight of the query terms that the section contains
    matched: int = 0  # the number of those terms
    key: int = 0  # the section's key in the store


class AgentHit(NamedTuple):
    agent: Agent
    coverage: float  # the share of the query's total term weight that the agent matches


class Ranking:
    def __init__(self, workspace: Workspace, query: str) -> None:
        self.terms = query_terms(workspace.without_root(query))
        self._workspace = workspace
        self._store = workspace.store
        self._table = workspace.store.sections.terms
        self._task_share = cache(self._find_task_share)

    @cached_property
    def weights(self) -> dict[str, float]:
        """Each query term's inverse document frequency over sections."""
        return _weights(self.terms, self._table, self._store.sections.count())

    @cached_property
    def task_weights(self) -> dict[str, float]:
        """Each query term's inverse document frequency over agents' tasks."""
        return _weights(self.terms, self._store.agent_terms, self._store.count())

    @cached_property
    def known_weight(self) -> float:
        """The total weight of the query terms that occur in at least one section."""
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
        # Chinese and similar scripts are indexed as character pairs. Many pairs straddle two words,
        # so an unknown pair counts for little.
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
        if section is not stored.section:  # Part of it was retracted, so count only the rest.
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
    """Return each term's inverse document frequency, scaled so that a term in one row weighs 1."""
    counts = {term: table.count(term) for term in terms}
    return {
        term: math.log(2 + rows / count, 2 + rows) if count else _UNKNOWN_WEIGHT
        for term, count in counts.items()
    }


def _counts(document: Document, wanted: Iterable[str]) -> tuple[dict[str, int], int]:
    """Return each wanted term's count, and the text's length in terms.

    A term in the headings adds 1 to its count, however often it occurs there.
    """
    text = document.text.split()
    counts = Counter([*text, *set(document.heading.split())])
    return {term: counts[term] for term in wanted if term in counts}, len(text)
