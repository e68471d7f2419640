"""`route_task`: ask routing, and word its answer."""

from collections.abc import Sequence

from msgspec import json, structs

from ..base import limits, prose
from ..base.text import count, duration, one_line
from ..code import targets
from ..code.check import not_fresh
from ..model.findings import ASKED_KINDS
from ..model.runs import DEFAULT_TYPE, Run, Status
from ..retrieve.independence import wants_independence
from ..retrieve.ranking import Ranking
from ..retrieve.routing import THRESHOLD, Decision, Match, Request, Router
from .scope import Scope, cut
from .tools import Json

_MOST_JUDGED = 40  # of an agent's sections, to find a current one
_EXISTING_AGENTS = 4


def route_task(
    scope: Scope, task: str, files: Sequence[str] = (), directory: str = "", agent_type: str = ""
) -> Json:
    scope.follow(files or prose.paths_in(task)[: limits.LIST_ITEMS])
    wanted = scope.resolve(files) if files else targets.written_in(task, scope.project, scope.disk)
    place = scope.resolve([directory] if directory.strip() else [])
    request = Request(
        files=wanted.files,
        directories=(*wanted.folders, *place.folders, *place.files),
        agent_type=agent_type.strip() or DEFAULT_TYPE,
        caller=scope.caller,
        checkout=scope.disk.root,
    )
    if wants_independence(request.agent_type):
        return {
            "action": "CREATE_NEW",
            "reason": "The value of a review, audit or verification is its independence.",
            "next_step": "Start a new agent, without earlier findings. It gets no briefing.",
            "existing_agents": [],
        }
    router = Router(request, scope.roster, scope.disk, scope.now)
    decision = router.decide()
    return (
        _reuse(scope, request, router, decision) if decision else _new(scope, request, router, task)
    )


def _reuse(scope: Scope, request: Request, router: Router, decision: Decision) -> Json:
    match, agent = decision.match, decision.match.agent
    stale = _stale(scope, agent, request)
    fresh = sum(file.path not in stale for file in match.known)
    verdict = "Resuming is cheap" if decision.resume else "Not resumed"
    result = {
        "action": "REUSE",
        "agent_id": agent.id,
        "description": one_line(agent.label, 100),
        "score": match.score,
        "breakdown": structs.asdict(match.breakdown),
        "via": "resume" if decision.resume else "brief",
        "reason": (
            f"It knows {len(match.known)} of {count(len(router.requested), 'requested file')} "
            f"({fresh} fresh). {verdict}: {decision.why}."
        ),
        "next_step": _next_step(scope, decision),
        **_stale_files(scope, stale, 500),
    }
    if stale:
        requested = sum(path in stale for path in request.files)
        result["stale_warning"] = (
            f"{count(len(stale), 'file')} known to this agent ({requested} requested) changed or "
            "cannot be verified. Re-read before relying on what it said of stale_files."
        )
    return result


def _next_step(scope: Scope, decision: Decision) -> str:
    agent = decision.match.agent
    otherwise = "start a new agent: none of this one's findings is current."
    if _has_current_finding(scope, agent):
        otherwise = (
            f"call get_context({{agent_id: {json.encode(agent.id).decode()}, files}}). If its "
            "current findings answer the task, start no agent; otherwise start a new one with them "
            "in its prompt."
        )
    if not decision.resume:
        return otherwise[0].upper() + otherwise[1:]
    call = scope.clients[agent.client].resume_call(scope.caller, agent)
    return f"Call {call}. Name any stale_files in the task. If resuming fails, {otherwise}"


def _has_current_finding(scope: Scope, agent: Run) -> bool:
    library = scope.library
    for key in scope.store.findings.keys(scope.store.key(agent.id))[:_MOST_JUDGED]:
        said = (f for f in library.section(key).findings if f.kind not in ASKED_KINDS)
        for finding in library.visible(said, agent):
            if library.judge.standing(finding, agent.id).verdict == "current":
                return True
    return False


def _new(scope: Scope, request: Request, router: Router, task: str) -> Json:
    subjects = Ranking(scope.library, scope.without_root(task)).subjects()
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
    usable = len(scope.roster.with_files) if nearest else 0
    return {
        "action": "CREATE_NEW",
        "reason": reason,
        "next_step": "Start a new agent."
        + advice * any(_has_current_finding(scope, m.agent) for m in nearest),
        "existing_agents": [_summary(scope, match, request) for match in nearest],
        **({"existing_agents_omitted": usable - len(nearest)} if usable > len(nearest) else {}),
    }


def _summary(scope: Scope, match: Match, request: Request) -> Json:
    agent = match.agent
    return {
        "agent_id": agent.id,
        "description": one_line(agent.label, 80),
        "score": match.score,
        "idle": duration(scope.now - agent.last_active),
        "file_count": agent.footprint.file_count,
        **_stale_files(scope, _stale(scope, agent, request), 130),
    }


def _stale(scope: Scope, agent: Run, request: Request) -> dict[str, Status]:
    stale = not_fresh(scope.store.files(agent.id), scope.disk)
    return {path: stale[path] for path in request.files if path in stale} | stale


def _stale_files(scope: Scope, stale: dict[str, Status], most_chars: int) -> Json:
    shown = 0
    for path in stale:
        most_chars -= len(path) + 3
        if most_chars < 0 and shown:
            break
        shown += 1
    return cut("stale_files", scope.spelled(stale), shown)
