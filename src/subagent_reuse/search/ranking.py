"""The one ranking, for `recall`, `get_context`, routing and briefings.

FTS5 proposes candidates. They are scored here with BM25 over three fields: a section's text, its
headings, and its agent's task. Status is not looked at.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..model import Agent, Section
from ..store.fulltext import Document, FullText
from ..store.workspace import Workspace
from .query import query_terms

_CANDIDATES = 60
_K1, _B = 1.2, 0.6  # BM25's usual constants, for repeats of a term and for length
_USUAL_TERMS = 80  # in a section
_HEADING_WEIGHT = 2.0
_TASK_WEIGHT = 0.3
_UNKNOWN_WEIGHT = 0.6  # of a term that nobody has used, against the rarest that somebody has
_KIND_WEIGHTS = {"note": 1.3, "learning": 0.5, "compaction": 0.5}


class Hit(NamedTuple):
    section: Section
    agent: Agent
    score: float
    coverage: float  # the share of the query's weight that the section has
    known_coverage: float  # the same, without the terms that nobody has used
    matched: int  # terms


class AgentHit(NamedTuple):
    agent: Agent
    coverage: float


class Ranking:
    def __init__(self, workspace: Workspace, query: str) -> None:
        self.terms = query_terms(workspace.without_root(query))
        self._workspace = workspace
        self._store = workspace.store
        self._task_share = cache(self._find_task_share)

    def sections(self, among: Iterable[int] | None = None, limit: int = _CANDIDATES) -> list[Hit]:
        """Return the sections that may be shown and have any of the terms, best first."""
        table = self._store.sections.terms
        weights = self.weights(table, self._store.sections.count())
        total, hits = sum(weights.values()), []
        for key in table.candidates(self.terms, limit) if among is None else among:
            document = table.get(key)
            counts, length = _counts(document, weights)
            if not (counts and (stored := self._store.sections.get(key))):
                continue
            agent = self._workspace.agent(stored.agent_id)
            if (section := self._workspace.visible(stored.section, agent)) is None:
                continue
            if section is not stored.section:  # Its retracted part must not count.
                counts, length = _counts(
                    Document.of(" ".join(section.headings), section.text), weights
                )
            norm = _K1 * (1 - _B + _B * length / _USUAL_TERMS)
            bm25 = sum(weights[term] * n / (n + norm) for term, n in counts.items()) / total
            coverage = sum(map(weights.__getitem__, counts)) / total
            score = bm25 * (1 + _TASK_WEIGHT * self._task_share(agent.id))
            score *= _KIND_WEIGHTS.get(section.kind, 1)
            known = coverage * total / sum(w for term, w in weights.items() if table.count(term))
            hits += [Hit(section, agent, score, coverage, known, len(counts))] if counts else []
        return sorted(hits, key=lambda hit: (-round(hit.score, 6), -hit.section.moment))

    def agents(self, limit: int = 12) -> list[AgentHit]:
        """Return the agents whose description, task or paths have the terms, best first."""
        table = self._store.agent_terms
        weights = self.weights(table, self._store.count())
        hits = []
        for key in table.candidates(self.terms, limit):
            if agent := self._store.agent_at(key):
                counts, _ = _counts(table.get(key), weights)
                share = sum(map(weights.__getitem__, counts)) / sum(weights.values())
                hits.append(AgentHit(agent, share))
        return sorted(hits, key=lambda hit: -round(hit.coverage, 1))

    def weights(self, table: FullText, rows: int) -> dict[str, float]:
        """Return each term's inverse document frequency."""
        rarest = math.log(2 + rows)
        return {
            term: math.log(2 + rows / found)
            if (found := table.count(term))
            else _UNKNOWN_WEIGHT * rarest
            for term in self.terms
        }

    def _find_task_share(self, agent_id: str) -> float:
        document = self._store.agent_terms.get(self._store.key(agent_id))
        present = {*document.heading.split(), *document.text.split()}
        return len(present.intersection(self.terms)) / len(self.terms)


def _counts(document: Document, wanted: Iterable[str]) -> tuple[dict[str, float], int]:
    """Return how often each wanted term occurs, with headings weighted, and the text's length."""
    text, heading = document.text.split(), document.heading.split()
    in_text = Counter(text)
    counts = {term: in_text[term] + _HEADING_WEIGHT * (term in heading) for term in wanted}
    return {term: count for term, count in counts.items() if count}, len(text)
