"""The full-text tables. Every search term is quoted, so FTS5 never parses one as syntax."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..text.terms import terms
from .connection import Connection

# Ranking takes time for each matching row. To bound that, a query's most common terms do not select
# candidates on their own. Counting a term's rows also stops at a limit, beyond which the term is
# too common to say much about relevance.
_MAX_RANKED = 1000
_MAX_COUNTED = 1000
_MAX_TOGETHER = 5000  # of the rows that match the common terms, only this many newest are ranked


class Document(NamedTuple):
    """The search terms of a heading and a text, each as a space-separated string."""

    heading: str
    text: str

    @classmethod
    def of(cls, heading: str, text: str) -> "Document":
        return cls(" ".join(terms(heading)), " ".join(terms(text)))


class FullText:
    """One FTS5 table, with searches restricted to one project's range of keys."""

    def __init__(
        self,
        connection: Connection,
        table: Literal["section_terms", "agent_terms"],
        keys: tuple[int, int],
    ) -> None:
        self._connection = connection
        self._table = table
        self._keys = keys
        self._matching = f"FROM {table} WHERE {table} MATCH ? AND rowid BETWEEN ? AND ?"
        self._counts: dict[str, int] = {}

    def put(self, documents: Iterable[tuple[int, Document]]) -> None:
        query = f"REPLACE INTO {self._table} (rowid, heading, text) VALUES (?, ?, ?)"
        self._connection.executemany(query, ((key, *document) for key, document in documents))

    def remove(self, keys: Iterable[int]) -> None:
        self._connection.executemany(f"DELETE FROM {self._table} WHERE rowid = ?", zip(keys))

    def get(self, key: int) -> Document:
        rows = self._connection.rows(
            f"SELECT heading, text FROM {self._table} WHERE rowid = ?", key
        )
        return Document(*rows[0]) if rows else Document("", "")

    def count(self, term: str) -> int:
        """Return how many rows have a term, up to a limit."""
        if term not in self._counts:
            query = f"SELECT count(*) FROM (SELECT 1 {self._matching} LIMIT {_MAX_COUNTED})"
            self._counts[term] = self._connection.value(query, _quoted(term), *self._keys)
        return self._counts[term]

    def candidates(self, wanted: Iterable[str], limit: int) -> list[int]:
        """Return the keys of the rows that FTS5's BM25 ranks highest for some terms."""
        present = sorted(filter(self.count, set(wanted)), key=lambda t: (self.count(t), t))
        room, rare = _MAX_RANKED, []
        for term in present:
            room -= self.count(term)
            rare += [term] if room > 0 else []
        found = self._best(" OR ".join(map(_quoted, rare)), limit) if rare else []
        if len(rare) < len(present):  # Common terms still count where they occur together.
            limit -= len(found) // 2
            found += self._best(" AND ".join(map(_quoted, present[len(rare) :][:4])), limit)
        return list(dict.fromkeys(found))

    def _best(self, expression: str, limit: int) -> list[int]:
        rows = f"SELECT rowid, bm25({self._table}, 2) AS score {self._matching}"
        newest = f"{rows} ORDER BY rowid DESC LIMIT {_MAX_TOGETHER}"
        query = f"SELECT rowid FROM ({newest}) ORDER BY score, rowid DESC LIMIT ?"
        return self._connection.column(query, expression, *self._keys, limit)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
