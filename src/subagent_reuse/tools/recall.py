"""The `recall` tool."""

from collections.abc import Iterator
from typing import Annotated

from ..model import TASK_KINDS, Json
from ..project.status import Verdict
from ..project.targets import Targets
from ..search import results
from ..search.ranking import Hit, Ranking
from ..store.workspace import Workspace
from ..text.display import CHARS_PER_TOKEN
from ..text.terms import terms
from . import budget
from .arguments import Arguments, Limit, Paths, Query, Tokens, about

_MIN_SCORE = 0.3  # the lowest score shown, as a fraction of the best hit's
_MIN_TASK_COVERAGE = 0.8
_STATUS_WEIGHTS = {"current": 1.25, "unverified": 1.0, "stale": 1.0}
_MAX_AMONG = 2000
_MAX_FILES = 4
_MIN_TEXT = 500  # After the first result, stop if fewer bytes than this are left for a longer text.
_SHARED_BY = 3  # This many results share the budget, so that one long answer cannot use it all.


class Recall(Arguments):
    """Search what earlier agents concluded. A current result may save starting an agent."""

    query: Annotated[Query, about("A question, or words to look for")]
    files: Annotated[Paths, about("Only from agents that dealt with these")] = ()
    limit: Annotated[Limit, about("Default: 5")] = 5
    max_tokens: Annotated[Tokens, about("Default: 2000")] = 2000


def recall(workspace: Workspace, given: Recall) -> Json:
    workspace.use_worktree_of(given.files)
    ranking = Ranking(workspace, given.query)
    among = _sections_about(workspace, workspace.resolve(given.files)) if given.files else None
    hits = ranking.sections(among, 20 + 2 * given.limit)
    hits = hits if ranking.is_answered(hits) else []
    hits = [hit for hit in hits if hit.score >= _MIN_SCORE * hits[0].score]
    found = _ordered(workspace, hits, given.limit)
    if len(found) < given.limit and among is None:
        told = {hit.agent.id for hit in hits}
        found += (pair for pair in _tasks(workspace, ranking) if pair[0].agent.id not in told)
    room = min(given.max_tokens * CHARS_PER_TOKEN, workspace.max_result_size) - 50
    shown: list[Json] = []
    for hit, verdict in found[: given.limit]:
        result = results.described(hit.section, hit.agent, verdict, _MAX_FILES)
        if not hit.matched:  # Only its agent's description or paths have the query's words.
            result |= {"finding_id": "", "kind": "files"}
        left = room - budget.size(result | {"text": ""})
        if shown and left < min(_MIN_TEXT, budget.size(result["text"])):
            break
        sharers = max(min(_SHARED_BY, given.limit, len(found)) - len(shown), 1)
        title = result["text"].removesuffix(hit.section.text)
        share = max(left - room + room // sharers - budget.size(title), 80)
        result["text"] = title + budget.excerpt(hit.section.text, ranking.terms, share)
        shown.append(result)
        room -= budget.size(result) + 1
    more = len(found) - len(shown)
    return {"results": shown} | ({"omitted_at_least": more} if more else {})


def _ordered(workspace: Workspace, hits: list[Hit], limit: int) -> list[tuple[Hit, Verdict]]:
    """Put findings before remarks, then sort by score, with a boost for current findings."""
    hits.sort(key=lambda hit: not hit.section.is_finding)
    checked: list[tuple[tuple[bool, float], Hit, Verdict]] = []
    for hit in hits:
        best_case = (not hit.section.is_finding, -hit.score * _STATUS_WEIGHTS["current"])
        distinct = {other.section.text_hash for rank, other, _ in checked if rank <= best_case}
        if len(distinct) > limit:  # Status checks are slow, and later hits cannot make the cut.
            break
        verdict = workspace.verdict(hit.section, hit.agent)
        checked.append(((best_case[0], -hit.score * _STATUS_WEIGHTS[verdict.status]), hit, verdict))
    first: dict[str, tuple[Hit, Verdict]] = {}
    for _, hit, verdict in sorted(checked, key=lambda one: one[0]):
        first.setdefault(hit.section.text_hash, (hit, verdict))
    return list(first.values())


def _tasks(workspace: Workspace, ranking: Ranking) -> Iterator[tuple[Hit, Verdict]]:
    """Yield the tasks of agents that match by their description, task or paths."""
    for agent, coverage in ranking.agents():
        said = workspace.store.sections_of(agent.id) if coverage >= _MIN_TASK_COVERAGE else ()
        tasks = (
            workspace.visible(section, agent) for section in said if section.kind in TASK_KINDS
        )
        if task := next(filter(None, tasks), None):
            matched = len(set(terms(task.text)).intersection(ranking.terms))
            yield Hit(task, agent, 0, matched=matched), workspace.verdict(task, agent)


def _sections_about(workspace: Workspace, wanted: Targets) -> list[int]:
    """Return the keys of the newest sections whose authors worked on the wanted paths."""
    store, keys = workspace.store, []
    ids = {agent_id for path in wanted.files for agent_id in store.holders(path)}
    for agent in store.with_role("agent"):
        # `is_about` takes files, so each folder gets a dummy one.
        inside = [f"{folder}/-" if folder else "-" for folder in agent.folders]
        if agent.id in ids or results.is_about(inside, wanted):
            keys += store.sections.keys_of_agent(store.key(agent.id))
    # Notes, main conversations and team findings list their files by section, not by agent.
    for agent in (*store.with_role("notes"), *store.with_role("main"), *store.with_role("team")):
        for key, _, section in store.sections.of_agent(store.key(agent.id)):
            keys += [key] * results.is_about([path for path, _ in section.snapshot.reads], wanted)
    return sorted(keys)[-_MAX_AMONG:]
