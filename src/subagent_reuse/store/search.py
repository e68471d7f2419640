"""Full-text search. A query is only ever terms: none of it reaches FTS5 as syntax."""

import math
import sqlite3
from collections.abc import Collection, Iterable
from typing import Generic, Literal, TypeVar

from msgspec import Struct, json

A = TypeVar("A")

# Ranking costs time for each match, so the commonest terms of a query choose no candidates.
_MOST_RANKED = 1500
_MOST_COUNTED = 5000
_WORTH_REMEMBERING = 300


class SectionAbout(Struct, array_like=True):
    run_id: str
    role: str
    kind: str
    moment: int
    paths: list[str]


class Hit(Struct, Generic[A]):
    key: int
    lines: list[str]  # of terms: for a section, its headings' and then each finding's
    about: A


class Terms(Generic[A]):
    """One of the two search tables, within one project's keys."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        table: Literal["section_terms", "run_terms"],
        about: type[A],
        keys: tuple[int, int],
    ) -> None:
        self.counts: dict[str, int] = {}  # of common terms, which may be kept between calls
        self._connection = connection
        self._table = table
        self._about = about
        self._keys = keys
        self._matching = f"FROM {table} WHERE {table} MATCH ? AND rowid BETWEEN ? AND ?"
        self._rare: dict[str, int] = {}

    def put(self, rows: Iterable[tuple[int, list[list[str]], A]]) -> None:
        values = [
            (key, "\n".join(map(" ".join, lines)), json.encode(about)) for key, lines, about in rows
        ]
        query = f"REPLACE INTO {self._table} (rowid, terms, about) VALUES (?, ?, ?)"
        self._connection.executemany(query, values)

    def remove(self, keys: Iterable[int]) -> None:
        self._connection.executemany(f"DELETE FROM {self._table} WHERE rowid = ?", zip(keys))

    def count(self, term: str) -> int:
        """Return how many rows have a term, or fewer if they are very many."""
        found = self.counts.get(term) or self._rare.get(term)
        if found is None:
            found = self._count(_phrase(term))
            (self.counts if found >= _WORTH_REMEMBERING else self._rare)[term] = found
        return found

    def weight(self, term: str, rows: int) -> float:
        return math.log(1 + (max(rows - self.count(term), 0) + 1) / (self.count(term) + 0.5))

    def with_all(self, terms: Collection[str], most: int) -> list[int]:
        """Return the keys of the best rows that have every term."""
        if not (terms and all(map(self.count, terms))):
            return []
        expression = " AND ".join(map(_phrase, terms))
        if min(map(self.count, terms)) <= _MOST_RANKED or self._count(expression) < _MOST_COUNTED:
            return self._ranked(expression, most)
        query = f"SELECT rowid {self._matching} ORDER BY rowid DESC LIMIT ?"  # They hardly differ.
        return [key for (key,) in self._connection.execute(query, (expression, *self._keys, most))]

    def with_some(self, terms: Iterable[str], most: int) -> list[int]:
        """Return the keys of the best rows that have one of the rarer terms."""
        chosen, room = [], _MOST_RANKED
        for term in sorted(filter(self.count, terms), key=self.count):
            room -= self.count(term)
            if room < 0:
                break
            chosen.append(term)
        if not chosen:
            return self.with_all(sorted(filter(self.count, terms), key=self.count)[:2], most)
        return self._ranked(" OR ".join(map(_phrase, chosen)), most)

    def hits(self, keys: Iterable[int]) -> list[Hit[A]]:
        query = f"SELECT terms, about FROM {self._table} WHERE rowid = ?"
        rows = ((k, self._connection.execute(query, (k,)).fetchone()) for k in dict.fromkeys(keys))
        return [
            Hit(key, row[0].split("\n"), json.decode(row[1], type=self._about))
            for key, row in rows
            if row
        ]

    def _count(self, expression: str) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 {self._matching} LIMIT {_MOST_COUNTED})"
        return int(self._connection.execute(query, (expression, *self._keys)).fetchone()[0])

    def _ranked(self, expression: str, most: int) -> list[int]:
        query = f"SELECT rowid {self._matching} ORDER BY bm25({self._table}), rowid DESC LIMIT ?"
        return [key for (key,) in self._connection.execute(query, (expression, *self._keys, most))]


def _phrase(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
