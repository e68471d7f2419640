"""Choose the findings that answer a task.

The thresholds are strict, because an agent that misses a finding is no worse off than without us.
"""

from collections.abc import Collection, Iterator
from itertools import islice

from .. import limits
from ..model import NOTES_ID, Agent, Section
from ..project import targets
from ..project.status import Verdict
from ..search.query import questions
from ..search.ranking import Hit, Ranking
from ..store.workspace import Workspace
from ..text import markdown, prose
from ..text.display import printable
from ..transcripts.hooks import Task
from . import repeats
from .compose import Quote, quote

_MIN_COVERAGE = 0.8  # the share of a question's term weight that a finding must match
# From this many sections on, terms that the index lacks count towards a question's weight. In a
# smaller index, most words are missing by chance.
_MANY_SECTIONS = 200
# The least term weight that a finding must match in a long task. There, a sentence made of common
# words is usually an instruction on the form of the answer, not a question.
_MIN_WEIGHT = 1.8
_MIN_RELEVANCE = 0.8  # a finding's score for the whole task, as a share of the best score
_CANDIDATES = 20
_MAX_FINDINGS = 3
_SHORT_TASK_TERMS = 12


def select(workspace: Workspace, task: Task, told: Collection[str] = ()) -> list[Quote]:
    """Return the findings for a task's briefing.

    Relevant notes come first. Then comes the report of an earlier agent that had the same task, or
    if there is none, other findings that answer the task. `told` has the ids of findings and agents
    to skip, because the recipient already knows them.
    """
    prompt = printable(task.prompt[: limits.TEXT_ARGUMENT_CHARS])
    workspace.use_worktree_of(prose.paths_in(prompt)[: limits.LIST_ITEMS])
    known = {*told, task.parent_id}
    answers = list(_answers(workspace, prompt, known))
    notes = [
        quote(hit.section, hit.agent, workspace.now)
        for hit in answers
        if hit.section.kind == "note"
    ]
    others = [quote(h.section, h.agent, workspace.now) for h in answers if h.section.kind != "note"]
    report = repeats.report_for(workspace, prompt, known)
    notes += islice(_notes_on_named_files(workspace, prompt, known), _MAX_FINDINGS)
    return list(dict.fromkeys(notes))[:_MAX_FINDINGS] + (report or others[:_MAX_FINDINGS])


def _answers(workspace: Workspace, prompt: str, known: set[str]) -> Iterator[Hit]:
    """Yield the best current finding for each of a task's questions, if there is one.

    The finding must also rank high for the task as a whole. Otherwise an instruction such as "Do
    not edit any file" would match any report that happens to have those words.
    """
    whole = Ranking(workspace, prompt)
    hits = [hit for hit in whole.sections(limit=_CANDIDATES) if hit.section.is_finding]
    relevant = [
        hit.key
        for hit in hits
        if hit.score >= _MIN_RELEVANCE * hits[0].score
        and not (hit.agent.added.done or known.intersection([hit.agent.id, hit.section.id]))
    ]
    chosen: dict[str, Hit] = {}
    least = _MIN_WEIGHT if len(whole.terms) > _SHORT_TASK_TERMS else 0
    is_large = workspace.store.sections.count() >= _MANY_SECTIONS
    for question in questions(prompt) if relevant else ():
        ranking = Ranking(workspace, question)
        unknown = sum(ranking.weights.values()) - ranking.known_weight
        needed = max(least, _MIN_COVERAGE * (ranking.known_weight + unknown * is_large))
        for hit in ranking.sections(relevant):
            if hit.weight >= needed and _is_answer(workspace, hit, question, len(ranking.terms)):
                chosen.setdefault(hit.section.text_hash, hit)
                break
    yield from sorted(chosen.values(), key=lambda hit: -hit.weight)


def _is_answer(workspace: Workspace, hit: Hit, question: str, term_count: int) -> bool:
    """Tell whether a hit is current and has at least half of the question's terms.

    If the question names files and the finding is about any files, the two must have one in common.
    """
    named = targets.written_in(question, workspace.project, workspace.checkout).files
    matched = hit.matched + bool(named and hit.matched > 1)  # The right file counts as a term.
    verdict = _current(workspace, hit.section, hit.agent) if 2 * matched >= term_count else None
    return bool(verdict and (not named or set(named).intersection(verdict.subjects or named)))


def _notes_on_named_files(workspace: Workspace, prompt: str, known: set[str]) -> Iterator[Quote]:
    """Yield the current notes on files that the task names, newest first.

    Notes are written deliberately, so they need not match the task's words.
    """
    store = workspace.store
    notes = [s for s in store.sections.of_agent(store.key(NOTES_ID)) if s.section.id not in known]
    named = targets.written_in(prompt, workspace.project, workspace.checkout).files if notes else ()
    for _, agent_id, note in reversed(notes):
        agent = workspace.agent(agent_id)
        is_about = any(path in named for path, _ in note.snapshot.reads)
        if (
            is_about
            and (kept := workspace.visible(note, agent))
            and _current(workspace, kept, agent)
        ):
            yield quote(kept, agent, workspace.now)


def _current(workspace: Workspace, section: Section, agent: Agent) -> Verdict | None:
    """Return a finding's verdict if it has content and is current in the recipient's checkout."""
    if not (section.is_finding and _says_something(section)):
        return None
    verdict = workspace.verdict(section, agent)
    return (
        verdict if verdict.status == "current" and verdict.checkout is workspace.checkout else None
    )


def _says_something(section: Section) -> bool:
    """Tell whether a section is more than headings, bare paths and lead-ins ending in a colon."""
    for start, end in markdown.blocks(section.text):
        block = section.text[start:end]
        is_lead_in = markdown.is_heading(block) or block.rstrip("*").endswith((":", "\uff1a"))
        for path in prose.paths_in(block):
            block = block.replace(path, "")
        if not is_lead_in and sum(map(str.isalpha, block)) >= (9 if block.isascii() else 4):
            return True
    return False
