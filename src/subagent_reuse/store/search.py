"""Full-text search. A query is only ever words: none of it reaches FTS5 as syntax.

A passage's row has the passage's key. An agent's description and paths are in one more row, under
the negative of the agent's key.
"""

import re
import sqlite3
from collections.abc import Iterable

from msgspec import Struct, json

from ..base.text import split_case
from ..model import Passage

# Scripts without spaces are indexed a character at a time, and searched for in pairs.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED_CHAR = re.compile(f"([{_UNSPACED}])")
_TERM = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by can did do does for from how i in is it of on or that the this "
        "to was we what when where which who why with",
    )
)
_MOST_TERMS = 16
# Ranking costs time for each match, so only this many of the newest are ranked.
_MOST_RANKED = 1000


class Hit(Struct):
    agent_id: str
    passage: Passage | None  # None if it was the agent's description or paths that matched
    relevance: float
    has_every_word: bool


def add(connection: sqlite3.Connection, passages: Iterable[tuple[int, Passage]]) -> None:
    rows = [(key, _indexed(" ".join((*p.headings, p.text)))) for key, p in passages]
    connection.executemany("INSERT INTO search (rowid, words) VALUES (?, ?)", rows)


def describe_agent(connection: sqlite3.Connection, key: int, text: str) -> None:
    connection.execute("REPLACE INTO search (rowid, words) VALUES (?, ?)", (-key, _indexed(text)))


def remove(connection: sqlite3.Connection, keys: list[int]) -> None:
    connection.executemany("DELETE FROM search WHERE rowid = ?", zip(keys))


def words_of(query: str) -> list[str]:
    """Return the words to look for, without the common ones unless that leaves none."""
    words = []
    for match in _TERM.finditer(query):
        if run := match[1]:
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif match[0].strip("_"):
            words.append(match[0])
    telling = [word for word in words if word.lower() not in _STOP_WORDS]
    return list(dict.fromkeys(telling or words))[:_MOST_TERMS]


def find(
    connection: sqlite3.Connection,
    project: str,
    words: list[str],
    most: int,
    among: Iterable[str] | None = None,
) -> list[Hit]:
    """Return the best matches: those with every word, then those with some."""
    terms = [_term(word) for word in words]
    if not terms:
        return []
    agents = None if among is None else json.encode(list(among)).decode()
    found = _ranked(connection, project, " AND ".join(terms), agents)
    complete = set(found)
    if len(found) < most and len(terms) > 1:
        # The newest matches of a common word must not crowd out those of a rare one.
        some = " OR ".join(terms)
        rare = [term for term in terms if _is_rare(connection, term, _MOST_RANKED // 2)]
        if 0 < len(rare) < len(terms):
            some = f"({some}) AND ({' OR '.join(rare)})"
        found = _ranked(connection, project, some, agents) | found
    hits = []
    for key in sorted(found, key=lambda key: (key not in complete, -found[key][1], -key))[:most]:
        row = connection.execute("SELECT body FROM passages WHERE key = ?", (key,)).fetchone()
        passage = json.decode(row[0], type=Passage) if row else None
        hits.append(Hit(found[key][0], passage, found[key][1], key in complete))
    return hits


def _ranked(
    connection: sqlite3.Connection, project: str, expression: str, agents: str | None
) -> dict[int, tuple[str, float]]:
    rows = connection.execute(
        "SELECT search.rowid, agents.id, -bm25(search) FROM search"
        " LEFT JOIN passages ON passages.key = search.rowid"
        " CROSS JOIN agents ON agents.key = coalesce(passages.agent, -search.rowid)"
        " WHERE search MATCH :expression AND +project = :project"
        " AND (:agents IS NULL OR +agents.id IN (SELECT value FROM json_each(:agents)))"
        " ORDER BY search.rowid DESC LIMIT :most",
        {"expression": expression, "project": project, "agents": agents, "most": _MOST_RANKED},
    )
    return {key: (agent_id, relevance) for key, agent_id, relevance in rows}


def _is_rare(connection: sqlite3.Connection, term: str, most: int) -> bool:
    query = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT ?)"
    return bool(0 < connection.execute(query, (term, most)).fetchone()[0] < most)


def _term(word: str) -> str:
    spellings = {_spaced(word), split_case(word), word.replace("_", "")}
    if _UNSPACED_CHAR.match(word):
        spellings = {_spaced(word)}
    return "(" + " OR ".join(f'"{spelling}"' for spelling in sorted(spellings)) + ")"


def _indexed(text: str) -> str:
    """Return text with `refreshToken` both as it is and as two words."""
    if _HUMP.search(text):
        text = " ".join([text, *(split_case(w) for w in text.split() if _HUMP.search(w))])
    return _spaced(text)


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED_CHAR.sub(r" \1 ", text)
