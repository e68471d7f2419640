"""The `get_context` tool."""

from itertools import groupby
from typing import Annotated, NamedTuple

from ..model import TASK_KINDS, Agent, FileStatus, Json, KnownFile, Section
from ..project import line_ranges
from ..project.status import Verdict
from ..project.targets import Targets
from ..search.query import query_terms
from ..search.ranking import Ranking
from ..search.results import is_about
from ..store.workspace import Workspace
from ..text.display import CHARS_PER_TOKEN, clip, listing, timestamp
from . import budget
from .arguments import AgentId, Arguments, Paths, Query, Tokens, about

# The result field for each kind of section, in order of priority for the size budget.
_FIELDS = {
    "note": "notes",
    "summary": "summary",
    "report": "learnings",
    "compaction": "compact_summaries",
    "learning": "learnings",
}
_CAUTION = "What is marked in [brackets] is not known to hold now: read its files again."
_DENIED = "Its words are withheld: it saw a file that a `deny` rule now covers."
_UNCHECKED = "This agent opened no file, so what it says could not be checked."
_CAUTION_CHARS = 220
_RESERVED = 90  # bytes, for `omitted` and the name of `caution`
_MIN_TEXT = 80
_MAX_CHECKED = 500


class GetContext(Arguments):
    """What an earlier agent found, with anything outdated marked, and its files' status."""

    agent_id: AgentId
    files: Annotated[Paths, about("Lead with what concerns these")] = ()
    max_tokens: Annotated[Tokens, about("Default: 1500")] = 1500
    query: Annotated[Query, about("Lead with what is about this")] = ""


class _Shown(NamedTuple):
    section: Section
    mark: str
    text: str
    reason: str


def get_context(workspace: Workspace, given: GetContext) -> Json:
    workspace.use_worktree_of(given.files)
    store, checkout = workspace.store, workspace.checkout
    agent = store.resolve(given.agent_id)
    wanted, known = workspace.resolve(given.files), store.files(agent.id)
    room = min(given.max_tokens * CHARS_PER_TOKEN, workspace.max_result_size)
    visible = (workspace.visible(section, agent) for section in store.sections_of(agent.id))
    sections = [section for section in visible if section]
    task = "\n\n".join(section.text for section in sections if section.kind in TASK_KINDS)
    order = sorted(known, key=lambda path: (not is_about([path], wanted), not known[path].modified))
    statuses = {path: checkout.status(path, known[path].view) for path in order}
    stale = [checkout.spelling(path) for path in order if statuses[path] != "fresh"]
    result: Json = {
        "agent_id": agent.id,
        "agent_type": agent.type,
        "description": clip(agent.description, 100),
        "last_active": timestamp(agent.last_active),
        "done": agent.added.done,
        "task": budget.clipped(task or agent.description, room // 10),
        "summary": "",
        "learnings": [],
        "compact_summaries": [],
        "notes": [],
        "files": budget.within((_file(workspace, known[p], statuses[p]) for p in order), room // 4),
        "stale_files": budget.within(stale, room // 10),
    }
    said = [section for section in sections if section.kind in _FIELDS]
    caution_room = min(max(room // 10, len(_CAUTION) + 4), _CAUTION_CHARS)
    room -= budget.size(result) + caution_room + _RESERVED
    shown = _choose(workspace, agent, said, wanted, given.query, room)
    omitted = {"files": len(known) - len(result["files"])}
    omitted["stale_files"] = len(stale) - len(result["stale_files"])
    for field in dict.fromkeys(_FIELDS.values()):
        own = [one for one in shown if _FIELDS[one.section.kind] == field]
        texts = [_joined(list(message)) for _, message in groupby(own, lambda s: s.section.moment)]
        result[field] = "\n\n".join(texts) if field == "summary" else texts
        whole = sum(one.text == one.section.text for one in own)
        omitted[field] = sum(_FIELDS[section.kind] == field for section in said) - whole
    if caution := _caution(workspace, agent, shown):
        result["caution"] = budget.clipped(caution, caution_room)
    if any(omitted.values()):
        result["omitted"] = {field: number for field, number in omitted.items() if number}
    return result


def _choose(
    workspace: Workspace, agent: Agent, said: list[Section], wanted: Targets, query: str, room: int
) -> list[_Shown]:
    """Return the sections that fit in `room` bytes, the most relevant first.

    Among equally relevant sections, stale ones and those that are not findings are dropped first.
    """
    scores: dict[str, float] = {}
    if query.strip():
        keys = workspace.store.sections.keys_of_agent(workspace.store.key(agent.id))
        scores = {hit.section.id: hit.score for hit in Ranking(workspace, query).sections(keys)}
    kinds = list(_FIELDS)
    # Later messages supersede earlier ones, so they come first. The sort is stable, which keeps the
    # sections of one message in order.
    first = sorted(said, key=lambda s: (-scores.get(s.id, 0), kinds.index(s.kind), -s.moment))
    verdicts = {s.id: workspace.verdict(s, agent) for s in first[:_MAX_CHECKED]}
    relevance = {i: scores.get(i, 0) + is_about(v.subjects, wanted) for i, v in verdicts.items()}
    is_tight = sum(budget.size(section.full_text) for section in said) > room
    longest = max(room // min(len(said), 3), _MIN_TEXT) if is_tight and said else room

    def need(section: Section) -> tuple[float, bool]:
        is_stale = is_tight and verdicts[section.id].status == "stale"
        return -relevance[section.id], is_stale or not section.is_finding

    chosen, focus = {}, query_terms(" ".join([query, *wanted.files]))
    for section in sorted(first[:_MAX_CHECKED], key=need):
        mark = _mark(section, verdicts[section.id])
        room -= budget.size("\n\n".join((*section.headings, mark)))
        if room < min(budget.size(section.text), _MIN_TEXT):
            break
        text = budget.excerpt(section.text, focus, min(longest, room))
        chosen[section.id] = _Shown(section, mark, text, verdicts[section.id].reason)
        room -= budget.size(chosen[section.id].text)
    in_order = [chosen[section.id] for section in said if section.id in chosen]
    return sorted(in_order, key=lambda one: -relevance[one.section.id])


def _mark(section: Section, verdict: Verdict) -> str:
    """Return a prefix such as `[stale: a.py]` for a section that is not current, or "".

    A remark, or a report whose agent read no file, is marked only if it is stale.
    """
    is_checked = section.is_finding and (section.snapshot.reads or section.kind == "note")
    if verdict.status == "current" or (verdict.status == "unverified" and not is_checked):
        return ""
    against = [path for path, status in verdict.files.items() if status != "fresh"]
    if verdict.status == "stale":
        against = [path for path in against if path in verdict.subjects]
    names = listing(list(map(verdict.checkout.spelling, against)), 2)
    return f"[{verdict.status}: {names}] " if names else "[may be outdated] "


def _caution(workspace: Workspace, agent: Agent, shown: list[_Shown]) -> str:
    if workspace.is_denied(agent):
        return _DENIED
    if marked := [one for one in shown if one.mark]:
        reasons = dict.fromkeys(one.reason for one in marked)
        return " ".join([_CAUTION, *reasons])
    return _UNCHECKED if shown and not agent.file_count else ""


def _joined(message: list[_Shown]) -> str:
    blocks, above = [], tuple[str, ...]()
    for section, mark, text, _ in message:
        headings = section.headings
        new = [h for at, h in enumerate(headings) if above[: at + 1] != headings[: at + 1]]
        gap = "\n" if mark and text.startswith(("|", "```")) else ""
        blocks.append("\n".join([*new, mark + gap + text]))
        above = headings
    return "\n\n".join(blocks)


def _file(workspace: Workspace, file: KnownFile, status: FileStatus) -> Json:
    optional = {
        "lines": line_ranges.seen(file),
        "changed_lines": status == "stale" and workspace.checkout.changed_lines(file),
        "declared": file.declared,
    }
    entry = {
        "path": workspace.checkout.spelling(file.path),
        "status": status,
        "modified": file.modified,
    }
    entry |= {name: value for name, value in optional.items() if value}
    return entry if file.in_context else entry | {"in_context": False}
