"""Tell from the log and the transcripts which briefings arrived."""

from ..base import prior_work
from ..model.runs import UNKNOWN_BRIEFING, Run
from ..store.hook_log import Entry
from .scope import Scope
from .tools import Json

AMBIGUOUS = "several agents of its type were starting at once, and could not be told apart"


def briefings(scope: Scope, limit: int = 10) -> Json:
    """The `briefings` command."""
    entries = scope.store.hook_log.entries()
    made = [entry for entry in entries if entry.text]
    listed = [_listed(scope, entry) for entry in made[:limit]]
    others = [entry for entry in entries if not entry.text]
    fields = ("call_id", "at", "session", "description", "agent_type", "reason", "client")
    unbriefed = [{field: getattr(e, field) for field in fields} for e in others[:limit]]
    return {
        "total": len(made),
        "briefings": listed,
        "unbriefed_total": len(others),
        "unbriefed": unbriefed,
    }


def started_by(entry: Entry, runs: list[Run]) -> Run | None:
    """Return the agent that an entry's call started, among those of its session."""
    own = (r for r in runs if r.delegation.call_id == entry.call_id)
    by_start = (r for r in runs if r.own_id == entry.started and entry.reason != AMBIGUOUS)
    alike = [r for r in runs if r.prompt_key == entry.prompt_key and not r.delegation.call_id]
    return next(own, None) or next(by_start, None) or (alike[0] if len(alike) == 1 else None)


def was_delivered(entry: Entry, run: Run | None) -> bool | None:
    """Tell whether an agent's transcript shows the briefing. None means that it cannot be told."""
    if entry.withheld or entry.reason or (entry.waits and not entry.started):
        return False
    if run is None or entry.kind != "briefing":
        return None
    if run.briefing_key in (prior_work.briefing_key(entry.text), UNKNOWN_BRIEFING):
        return True
    # Old clients do not record what a hook adds at an agent's start.
    return None if entry.waits and not run.briefing_key else bool(run.briefing_key)


def _listed(scope: Scope, entry: Entry) -> Json:
    run = started_by(entry, scope.store.in_session(entry.session))
    delivered, reason = was_delivered(entry, run), entry.reason
    if delivered is False and not (reason or entry.withheld):
        waited = f"{entry.waits}, and no start of its agent was seen"
        reason = waited if entry.waits else "its agent's transcript does not show it"
    released = ("call_id", "prompt_key", "at", "kind", "session", "description", "agent_ids")
    listed = {field: getattr(entry, field) for field in (*released, "text", "withheld", "holdout")}
    listed["agent_ids"] = [scope.library.run(run_id).public_id for run_id in entry.agent_ids]
    return listed | {
        "via": "start" if entry.waits or entry.started else "prompt",
        "client": entry.client,
        "delivered": delivered,
        "reason": reason,
    }
