"""Find a project's files by their folder, or by the words of their paths."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..base import paths
from ..base.words import terms

_MOST_PATHS = 60  # A word or a folder that more have points to none of them.
_CLEAR_MATCH = 0.7  # about the score of a unique name that is mentioned once
_SEARCH_CHARS = 12_000_000  # of the list of files, over all terms


def in_folders(listing: str, folders: Iterable[str]) -> dict[str, float]:
    """Score the files below some folders, the higher the fewer they are."""
    scores: dict[str, float] = {}
    for folder in folders:
        found = _paths_with(f"\0{folder}/", listing, listing)
        scores |= {path: max(scores.get(path, 0), len(found) ** -0.5) for path in found}
    return scores


def by_words(listing: str, mentions: Mapping[str, int]) -> dict[str, float]:
    """Score files by how rare the terms of their name and folder are, and how often mentioned."""
    lowered = listing.lower()
    lowered = lowered if len(lowered) == len(listing) else listing
    files = lowered.count("\0") + 1
    found: dict[str, dict[str, float]] = defaultdict(dict)
    wanted = sorted((term for term in mentions if len(term) > 2), key=lambda t: -mentions[t])
    for term in wanted[: _SEARCH_CHARS // len(lowered)]:
        holders = _paths_with(term.removesuffix("i"), listing, lowered)
        for path in holders:
            rarity = math.log(files / len(holders), files)
            found[path][term] = rarity * math.log(1 + mentions[term])
    scores = {}
    for path, weights in found.items():
        stem = paths.name(path).partition(".")[0]
        own = [t for t in terms(f"{stem}/{paths.name(paths.parent(path))}") if not t.isdigit()]
        scores[path] = sum(weights.get(term, 0) for term in own) / max(len(own), 1) ** 0.5
    best = max([_CLEAR_MATCH, *scores.values()])
    return {path: score / best for path, score in scores.items()}


def _paths_with(word: str, listing: str, searched: str) -> list[str]:
    """Return the paths that have a word, or none if many do."""
    found = []
    end = 0
    while (at := searched.find(word, end)) >= 0:
        end = searched.index("\0", at + 1)
        found.append(listing[searched.rfind("\0", 0, at + 1) + 1 : end])
        if len(found) > _MOST_PATHS:
            return []
    return found
