"""Take a task or a query apart: into its questions, and those into what they are about."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping

from ..base import lazy, markdown, prose
from ..base.words import concepts, terms

Concept = tuple[str, ...]  # a word's terms

_MOST_CONCEPTS = 120
_MOST_QUESTIONS = 14
_MOST_CHARS = 12_000
_SENTENCE_END = lazy.pattern(r"(?<=[.?!])\s++(?=[A-Z`*])")
_ITEM = lazy.pattern(r"\s*+(?:\*\*)?(?:\(?\d{1,2}[.)]|[-*+•]|#{1,6}) ")
# Words with which any task is put.
_FILLER = frozenset(
    terms(
        """actual already anything based brief check code codebase complete concise context current
        currently describe detail detailed e.g eg else etc everything exact exactly exist existing
        explain explore file files find focus full g get give handle help implement implementation
        include including investigate just key know like line lines list locate look make me near
        need new no not note number only other overview path paths please project quote read related
        relevant repo report repository return search see show snippet specific specifically src
        summarize summary tell thing thorough thoroughly understand use using want way word work
        ada berapa bisa cara cari cek jangan jelaskan kalau lain laporkan lengkap mau perlu semua
        seperti tidak tolong"""
    )
)


class Query:
    """`concepts` leaves out filler, unless that is all there is."""

    def __init__(self, text: str) -> None:
        self._said = Counter(concepts(_without_folders(text[:_MOST_CHARS])))
        found = list(self._said)
        telling = [concept for concept in found if len(concept) > 1 or _is_telling(concept[0])]
        self.concepts = (telling or found)[:_MOST_CONCEPTS]
        self._by_term: dict[str, list[Concept]] = {}
        for concept in self.concepts:
            for term in concept:
                self._by_term.setdefault(term, []).append(concept)
        self.terms = list(self._by_term)

    @property
    def mentions(self) -> dict[str, int]:
        """Return how often each term occurs."""
        return {term: sum(map(self._said.__getitem__, own)) for term, own in self._by_term.items()}

    def shares(self, present: Collection[str]) -> dict[Concept, float]:
        """Return how far each concept is among some terms, if it is at all."""
        touched = (c for term in self._by_term.keys() & present for c in self._by_term[term])
        return {c: 1.0 if c[-1] in present else _share_of_parts(c[:-1], present) for c in touched}

    def matched(self, present: Collection[str]) -> int:
        return sum(share > 0.5 for share in self.shares(present).values())

    def weight(self, present: Collection[str], weights: Mapping[Concept, float]) -> float:
        return math.fsum(weights[c] * share for c, share in self.shares(present).items())


def questions(task: str) -> list[str]:
    """Return a task's items, or its sentences if it has no list."""
    items: list[str] = []
    rest: list[str] = []
    is_open = False
    for line in task[:_MOST_CHARS].split("\n"):
        is_nested = is_open and line[:1] in (" ", "\t")
        if _ITEM.match(line) and not is_nested:
            items.append(line)
        elif is_open and line.strip() and (is_nested or not markdown.is_code(line)):
            items[-1] += " " + line.strip()
        elif line.strip():
            rest += _SENTENCE_END.split(line.strip())
            continue
        is_open = bool(line.strip()) and bool(items)
    return [*items, *rest][:_MOST_QUESTIONS]


def _is_telling(term: str) -> bool:
    return term not in _FILLER and not (term.isascii() and (len(term) < 2 or term.isdigit()))


def _share_of_parts(parts: Concept, present: Collection[str]) -> float:
    share = sum(part in present for part in parts) / len(parts)
    return 0.8 if share == 1 else share * 0.3


def _without_folders(text: str) -> str:
    """Keep only the end of a long path: the rest would match every file beside it."""
    parts: list[str] = []
    done = 0
    for start, end, word in prose.spots(text) if "/" in text or "\\" in text else ():
        segments = re.split(r"[/\\]", word)
        if start >= done and len(segments) > 2 and (prose.has_file_type(word) or word[0] == "/"):
            parts += (text[done:start], " ".join(segments[-2:]).rpartition(".")[0])
            done = end
    return "".join(parts) + text[done:]
