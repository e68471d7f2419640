"""`recall`: search earlier agents' words, and say which still hold."""

from collections.abc import Sequence
from functools import cache

from ..base.paths import ancestors
from ..base.text import clip, one_line, split_case
from ..code.check import Judge
from ..code.targets import Targets
from ..model import Passage
from ..store import search
from ..store.search import Hit
from .scope import Scope, timestamp
from .tools import Json

# A conclusion is worth more than a passing remark, or than the question.
_WEIGHTS = {"learning": 0.7, "compaction": 0.8, "task": 0.6, "registration": 0.8, "paths": 0.5}
_TEXT_CHARS = 600
_MOST_FILES = 8
_MOST_CHARS = 30_000


def recall(scope: Scope, query: str, files: Sequence[str] = (), limit: int = 5) -> Json:
    words = search.words_of(query)
    wanted = scope.resolve(files)
    hits = _search(scope, words, 4 * limit + 20, wanted if files else None)
    hits.sort(
        key=lambda hit: (
            not hit.has_every_word,
            not _mentions(hit, wanted),
            -hit.relevance * _WEIGHTS.get(hit.passage.kind if hit.passage else "paths", 1),
        )
    )
    distinct: dict[tuple[str, str], Hit] = {}
    for hit in hits:
        distinct.setdefault((hit.agent_id, hit.passage.text if hit.passage else ""), hit)
    known = cache(scope.store.files)
    results = []
    room = _MOST_CHARS
    for hit in list(distinct.values())[:limit]:
        agent = scope.roster.agents[hit.agent_id]
        passage = hit.passage or _about(agent.label, list(known(agent.id)), words)
        standing = Judge(known(agent.id), scope.disk).standing(passage)
        statuses = sorted(standing.files.items(), key=lambda pair: pair[1] == "fresh")
        result: Json = {
            "agent_id": agent.id,
            "kind": hit.passage.kind if hit.passage else "files",
            "last_active": timestamp(agent.last_active),
            "status": standing.verdict,
            "text": _excerpt(passage, words),
            "files": [
                {"path": scope.disk.spelling(p), "status": s} for p, s in statuses[:_MOST_FILES]
            ],
        }
        if len(statuses) > _MOST_FILES:
            result["files_omitted"] = len(statuses) - _MOST_FILES
        room -= len(str(result))
        if room < 0:
            break
        results.append(result)
    more = len(distinct) - len(results)
    return {"results": results} | ({"omitted_at_least": more} if more else {})


def _search(scope: Scope, words: list[str], most: int, wanted: Targets | None) -> list[Hit]:
    connection, project = scope.store.connection, scope.store.project
    hits = search.find(connection, project, words, most)
    if wanted is None:
        return hits
    agents = {agent_id for path in wanted.files for agent_id in scope.roster.holders(path)}
    for folder in wanted.folders:
        agents |= {
            agent.id
            for agent in scope.roster.newest
            if not folder or any(folder in ancestors(own) for own in agent.folders)
        }
    mentioning = [hit for hit in hits if _mentions(hit, wanted)]
    return [*mentioning, *search.find(connection, project, words, most, among=agents)]


def _mentions(hit: Hit, wanted: Targets) -> bool:
    return hit.passage is not None and any(path in wanted.files for path in hit.passage.files)


def _about(label: str, paths: list[str], words: list[str]) -> Passage:
    """Stand in for a passage when it was an agent's description or paths that matched."""
    parts = [part.lower() for word in words for part in split_case(word).replace("_", " ").split()]
    matches = {path: sum(part in path.lower() for part in parts) for path in paths}
    best = max(matches.values(), default=0)
    named = tuple(path for path in paths if best and matches[path] == best)
    return Passage("task", 0, label, files=named)


def _excerpt(passage: Passage, words: list[str]) -> str:
    """Return a passage under its nearest heading, cut down to the part that matched."""
    text = passage.text
    if len(text) > _TEXT_CHARS:
        lowered = text.lower()
        places = [at for word in words if (at := lowered.find(word.lower())) >= 0]
        start = min(places, default=0) - _TEXT_CHARS // 4
        text = clip("…" + text[start:] if start > _TEXT_CHARS // 4 else text, _TEXT_CHARS)
    headings = [
        one_line(heading.replace("**", "").strip("#: "), 100) for heading in passage.headings
    ]
    return f"{' > '.join(headings[-2:])}:\n{text}" if headings else text
