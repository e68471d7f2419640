"""Find the report of an earlier agent that had the same task, even if worded differently."""

import math
from collections.abc import Collection

from ..model import Agent, Section
from ..project import targets
from ..search.ranking import Ranking
from ..store.workspace import Workspace
from ..text.terms import terms
from .compose import Quote, quote

_CANDIDATES = 3
# Cosine similarity of two tasks' terms. In real histories, different tasks stay below this
# threshold, and rewordings of one task reach it.
_MIN_COSINE = 0.5
_MIN_SUBJECT = 0.65
_LEFT_OUT = "[A part is left out here, because it could not be checked.]"


def report_for(workspace: Workspace, prompt: str, known: Collection[str]) -> list[Quote]:
    """Return the report on an earlier run of this task, if most of its sections are current.

    `known` has the ids of findings and agents to skip, because the recipient already knows them.
    """
    ranking = Ranking(workspace, prompt)
    for agent, coverage in ranking.agents(_CANDIDATES):
        if coverage < _MIN_COSINE or agent.added.done or agent.id in known:
            continue
        visible = (workspace.visible(s, agent) for s in workspace.store.sections_of(agent.id))
        sections = [section for section in visible if section and section.id not in known]
        report = [section for section in sections if section.kind == "summary"]
        task = " ".join(section.text for section in sections if section.kind == "task")
        is_same = _has_same_words(ranking, Ranking(workspace, task), report)
        if is_same and _names_same_files(workspace, prompt, task):
            parts = [_checked(workspace, section, agent) for section in report]
            if 2 * sum(part.left_out for part in parts) < len(parts):
                return parts
    return []


def _has_same_words(task: Ranking, earlier: Ranking, report: list[Section]) -> bool:
    """Tell whether two tasks match, both overall and in their subject.

    The subject is the terms of the earlier task that also occur in its report. Without that second
    test, two tasks written from one template would match whatever their subjects.
    """
    new, old = task.task_weights, earlier.task_weights
    shared = sum(new[term] ** 2 for term in new.keys() & old.keys())
    if not shared or shared < _MIN_COSINE * math.hypot(*new.values()) * math.hypot(*old.values()):
        return False
    subject = old.keys() & {term for section in report for term in terms(section.full_text)}
    return sum(old[term] for term in subject & new.keys()) >= _MIN_SUBJECT * sum(
        old[term] for term in subject
    )


def _names_same_files(workspace: Workspace, task: str, earlier: str) -> bool:
    new, old = (
        set(targets.written_in(text, workspace.project, workspace.checkout).files)
        for text in (task, earlier)
    )
    return not (new and old) or 2 * len(new & old) > len(new)


def _checked(workspace: Workspace, section: Section, agent: Agent) -> Quote:
    """Quote a section of the report if it is current, or else return a placeholder.

    A file that the agent saw only in search results counts as read here, because few reports name
    only files that were read.
    """
    found = quote(section, agent, workspace.now, is_repeat=True)
    verdict = workspace.verdict(section, agent, counts_searches=True)
    if verdict.status == "current" and verdict.checkout is workspace.checkout:
        return found
    return Quote("", agent.id, found.source, _LEFT_OUT, is_repeat=True, left_out=True)
