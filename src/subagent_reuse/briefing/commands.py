"""The `brief` command, which previews a briefing, and `briefings`, which lists past ones."""

from ..model import DEFAULT_TYPE, Agent, Json
from ..store.hook_log import Entry
from ..store.workspace import Workspace
from ..transcripts.claude.hook import ClaudeHook
from ..transcripts.hooks import Task
from . import advice, compose, policy
from .selection import select


def brief(workspace: Workspace, prompt: str, description: str = "", agent_type: str = "") -> Json:
    config, agent_type = workspace.config, agent_type.strip() or DEFAULT_TYPE
    task = Task(description=description, prompt=prompt)
    if workspace.opened.is_disabled:
        return {"text": "", "reason": "subagent-reuse is disabled for this project"}
    if reason := policy.refusal(task, agent_type, config, ClaudeHook.built_in_types):
        return {"text": "", "reason": reason}
    name = advice.name_for(
        config.advice, may_edit=agent_type.lower() not in ClaudeHook.read_only_types
    )
    text, quotes = compose.limited_briefing(
        name, select(workspace, task), config.brief_chars, ClaudeHook.size_encoding
    )
    if not text:
        return {"text": "", "reason": compose.why_empty(name, config.brief_chars)}
    told = filter(None, (workspace.store.sections.with_id(q.finding_id) for q in quotes))
    files = (path for stored in told for path in workspace.checker.check(stored.section).subjects)
    return {"text": text, "summary": compose.summary(quotes), "files": list(dict.fromkeys(files))}


def briefings(workspace: Workspace, limit: int) -> Json:
    entries = workspace.opened.log.entries()
    made = [entry for entry in entries if entry.briefing_hash]
    others = [entry for entry in entries if not entry.briefing_hash]
    return {
        "total": len(made),
        "briefings": [_briefed(workspace, entry) for entry in made[:limit]],
        "unbriefed_total": len(others),
        "unbriefed": [_spawn(entry, _agent_of(workspace, entry)) for entry in others[:limit]],
    }


def started_by(entry: Entry, agents: list[Agent]) -> Agent | None:
    """Return the agent that a hook log entry is about. `agents` are those of the entry's session.

    Match by agent id or call id, or else by the prompt's hash if exactly one agent fits.
    """
    own = (
        a
        for a in agents
        if entry.agent_id == a.own_id or entry.call_id == (a.delegation.call_id or None)
    )
    alike = [a for a in agents if a.prompt_hash == entry.prompt_hash and not a.delegation.call_id]
    return next(own, alike[0] if len(alike) == 1 else None)


def _agent_of(workspace: Workspace, entry: Entry) -> Agent | None:
    return started_by(entry, workspace.store.in_session(entry.session))


def _spawn(entry: Entry, agent: Agent | None) -> Json:
    fields = ("call_id", "at", "session", "description", "agent_type", "reason", "client")
    listed = {field: getattr(entry, field) for field in fields}
    if agent and entry.kind == "briefing" and agent.delegation.description:
        # The hook cannot tell apart agents that start together, but their transcripts can.
        listed |= {"description": agent.delegation.description}
    return listed


def _briefed(workspace: Workspace, entry: Entry) -> Json:
    agent = _agent_of(workspace, entry)
    delivered = None  # unknown
    if entry.withheld or entry.reason:
        delivered = False
    elif agent and entry.kind == "briefing" and (agent.briefing_hash or agent.answered):
        delivered = bool(agent.briefing_hash)
    is_missing = delivered is False and not entry.withheld
    return _spawn(entry, agent) | {
        "prompt_key": entry.prompt_hash,
        "kind": entry.kind,
        "agent_ids": [workspace.agent(agent_id).public_id for agent_id in entry.agent_ids],
        "finding_ids": entry.finding_ids,
        "text": _text(workspace, entry),
        "withheld": entry.withheld,
        "holdout": entry.holdout,
        "via": entry.via,
        "delivered": delivered,
        "reason": entry.reason or "its agent's transcript does not show it" * is_missing,
    }


def _text(workspace: Workspace, entry: Entry) -> str:
    """Rebuild a logged briefing's text, leaving out findings retracted or erased since."""
    if entry.kind == "resume_notice":
        return compose.resume_notice(entry.changed_files, is_late=entry.via == "stop")
    quotes = []
    for stored in filter(None, map(workspace.store.sections.with_id, entry.finding_ids)):
        agent = workspace.agent(stored.agent_id)
        if section := workspace.visible(stored.section, agent):
            is_repeat = agent.id == entry.repeated_id
            quotes.append(compose.quote(section, agent, entry.at, is_repeat=is_repeat))
    return compose.briefing(entry.advice, quotes)
