"""Pair agents with the calls that started them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import structs

from ..model import Agent, Spawn
from ..text.display import one_line
from ..text.redact import scrub

# Seconds of tolerance. An agent's last transcript line and the result in its parent's transcript
# are written at about the same time, in either order.
_CLOCK_SLACK = 1.0


def label(value: object) -> str:
    """Make a description, type or name safe to store: redacted, on one line, and short."""
    return one_line(scrub(value[:5000]), 200) if isinstance(value, str) and value else ""


def has_short_id(agent_id: str) -> bool:
    """Tell whether an agent id is short enough that two agents could share it by chance."""
    return bool(re.fullmatch("[0-9a-f]{7,8}", agent_id))


def link(agents: Iterable[Agent], spawns: Iterable[Spawn]) -> list[Agent]:
    """Complete the `delegation` of one session's agents from the calls that started them.

    Only the parent's transcript records those calls. Return the agents that changed.
    """
    by_key: dict[str, list[Spawn]] = defaultdict(list)
    for spawn in sorted(spawns, key=lambda spawn: spawn.at):
        for key in filter(None, (spawn.call_id, spawn.agent_id, spawn.prompt_hash)):
            by_key[key].append(spawn)
    changed = []
    for agent in agents:
        before = agent.delegation
        own = by_key.get(agent.own_id) or by_key.get(before.call_id)
        if not own:
            alike = [s for s in by_key.get(agent.prompt_hash, ()) if not s.agent_id]
            own = sorted(alike, key=lambda spawn: abs(spawn.at - agent.started))[:1]
        if not own:
            continue
        back = own[-1].returned_at
        agent.delegation = structs.replace(
            before,
            type=before.type or own[0].type,
            description=before.description or own[0].description,
            call_id=before.call_id or own[0].call_id,
            returned=before.returned or (back > 0 and back >= agent.last_turn - _CLOCK_SLACK),
        )
        if agent.delegation != before:
            changed.append(agent)
    return changed
