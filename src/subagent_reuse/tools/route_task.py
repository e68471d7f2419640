"""The `route_task` tool: get a decision from `search.routing`, and format it for the model."""

from typing import Annotated

from msgspec import json, structs

from .. import limits
from ..briefing.policy import is_review
from ..model import DEFAULT_TYPE, Agent, Json
from ..project import targets
from ..search import roster
from ..search.ranking import Ranking
from ..search.routing import THRESHOLD, Decision, Match, Request, Router
from ..store.workspace import Workspace, cut_list
from ..text import prose
from ..text.display import count, duration, one_line
from ..transcripts import registry
from . import budget
from .arguments import Arguments, Directory, Id, Paths, Text, about

_MAX_CHECKED = 10  # how many of an agent's latest findings are checked for a current one
_EXISTING_AGENTS = 4
_MIN_COVERAGE = 0.5  # the share of a task's terms that an agent must match to be on topic


class RouteTask(Arguments):
    """Says whether an earlier subagent already knows a task's files (REUSE or CREATE_NEW), which
    of them have changed since, and the cheapest next_step."""

    task: Annotated[Text, about("What is to be done")]
    files: Annotated[Paths, about("Its files. Default: the paths in task")] = ()
    directory: Directory = ""
    agent_type: Annotated[Id, about("Default: general-purpose")] = ""


def route_task(workspace: Workspace, given: RouteTask) -> Json:
    workspace.use_worktree_of(given.files or prose.paths_in(given.task)[: limits.LIST_ITEMS])
    wanted = workspace.resolve(given.files)
    if not given.files:
        wanted = targets.written_in(given.task, workspace.project, workspace.checkout)
    place = workspace.resolve([given.directory] if given.directory.strip() else [])
    request = Request(
        files=wanted.files,
        directories=(*wanted.folders, *place.folders, *place.files),
        agent_type=given.agent_type.strip() or DEFAULT_TYPE,
        caller=workspace.caller,
        checkout=workspace.checkout.root,
    )
    if is_review(request.agent_type):
        return {
            "action": "CREATE_NEW",
            "reason": "The value of a review, audit or verification is its independence.",
            "next_step": "Start a new agent, without earlier findings. It gets no briefing.",
            "existing_agents": [],
        }
    router = Router(request, roster.current(workspace.store), workspace.checkout, workspace.now)
    if decision := router.decide():
        return _reuse(workspace, request, router, decision)
    return _new(workspace, request, router, given.task)


def _reuse(workspace: Workspace, request: Request, router: Router, decision: Decision) -> Json:
    match, agent = decision.match, decision.match.agent
    stale = _stale(workspace, agent, request)
    fresh = sum(file.path not in stale for file in match.known)
    verdict = "Resuming is cheap" if decision.resume else "Not resumed"
    result = {
        "action": "REUSE",
        "agent_id": agent.id,
        "description": one_line(agent.description, 100),
        "score": match.score,
        "breakdown": structs.asdict(match.breakdown),
        "via": "resume" if decision.resume else "brief",
        "reason": (
            f"It knows {len(match.known)} of {count(len(router.requested), 'requested file')} "
            f"({fresh} fresh). {verdict}: {decision.why}."
        ),
        "next_step": _next_step(workspace, decision),
        **_stale_files(workspace, stale, 500),
    }
    if stale:
        requested = sum(path in stale for path in request.files)
        result["stale_warning"] = (
            f"{count(len(stale), 'file')} known to this agent ({requested} requested) changed or "
            "cannot be verified. Re-read before relying on what it said of stale_files."
        )
    return result


def _next_step(workspace: Workspace, decision: Decision) -> str:
    agent = decision.match.agent
    otherwise = "start a new agent: none of this one's findings is current."
    if _has_current_finding(workspace, agent):
        otherwise = (
            f"call get_context({{agent_id: {json.encode(agent.id).decode()}, files}}). If its "
            "current findings answer the task, start no agent; otherwise start a new one with them "
            "in its prompt."
        )
    if not decision.resume:
        return otherwise[0].upper() + otherwise[1:]
    call = registry.clients(workspace.config)[agent.client].resume_call(workspace.caller, agent)
    return f"Call {call}. Name any stale_files in the task. If resuming fails, {otherwise}"


def _has_current_finding(workspace: Workspace, agent: Agent) -> bool:
    findings = [section for section in workspace.store.sections_of(agent.id) if section.is_finding]
    visible = filter(
        None, (workspace.visible(section, agent) for section in findings[-_MAX_CHECKED:])
    )
    return any(workspace.verdict(section, agent).status == "current" for section in visible)


def _subjects(workspace: Workspace, task: str) -> dict[str, float]:
    """Return how well each agent's task or findings fit a task's words, from 0 to 1."""
    ranking = Ranking(workspace, task)
    total = sum(ranking.weights.values())
    fits = [(0.8 * hit.weight / total, hit.agent.id) for hit in ranking.sections(limit=12)]
    fits += [(hit.coverage, hit.agent.id) for hit in ranking.agents()]
    return {agent_id: fit for fit, agent_id in sorted(fits) if fit >= 0.8 * _MIN_COVERAGE}


def _new(workspace: Workspace, request: Request, router: Router, task: str) -> Json:
    subjects = _subjects(workspace, task)
    nearest = router.nearest(_EXISTING_AGENTS, subjects)
    if not nearest:
        reason = "No earlier agent is available in this project."
    elif not router.requested:
        reason = "No existing file was named, so there is no overlap to score. Pass `files`."
    else:
        reason = (
            f"The best score is {max(match.score for match in nearest):g}; reuse takes {THRESHOLD}."
        )
    advice = " First, if one of existing_agents looks relevant, call get_context on it."
    usable = len(roster.current(workspace.store).with_files) if nearest else 0
    return {
        "action": "CREATE_NEW",
        "reason": reason,
        "next_step": "Start a new agent."
        + advice * any(_has_current_finding(workspace, m.agent) for m in nearest),
        "existing_agents": [_summary(workspace, match, request) for match in nearest],
        **({"existing_agents_omitted": usable - len(nearest)} if usable > len(nearest) else {}),
    }


def _summary(workspace: Workspace, match: Match, request: Request) -> Json:
    agent = match.agent
    return {
        "agent_id": agent.id,
        "description": one_line(agent.description, 80),
        "score": match.score,
        "idle": duration(workspace.now - agent.last_active),
        "file_count": agent.file_count,
        **_stale_files(workspace, _stale(workspace, agent, request), 130),
    }


def _stale(workspace: Workspace, agent: Agent, request: Request) -> list[str]:
    """Return the files that an agent knows and that are not fresh, the requested ones first."""
    files = workspace.store.files(agent.id).values()
    stale = [f.path for f in files if workspace.checkout.status(f.path, f.view) != "fresh"]
    return sorted(stale, key=lambda path: path not in request.files)


def _stale_files(workspace: Workspace, stale: list[str], room: int) -> Json:
    spelled = list(map(workspace.checkout.spelling, stale))
    return cut_list("stale_files", spelled, len(budget.within(spelled, room)))
