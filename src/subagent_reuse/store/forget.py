"""Erase agents for good."""

import os

from msgspec import Struct

from ..config import Config
from ..model import Agent
from .database import Index
from .hook_log import HookLog
from .journal import TEAM_ID, Erasure
from .scan import scan
from .shares import Shares
from .store import Store


class Forgotten(Struct, omit_defaults=True):
    agent_ids: list[str]
    still_in: list[str]  # files that may still hold their text
    withdraws: bool = False  # whether the next sync may withdraw their findings from the team


def forget(config: Config, index: Index, agent_id: str | None, *, all_projects: bool) -> Forgotten:
    """Erase one agent, or all agents if `agent_id` is None.

    A scan runs first, so that agents not yet indexed are erased too and do not appear later.
    """
    histories = scan(config, index, all_projects=all_projects)
    projects = {history.opened.store.project for history in histories}
    projects.update(index.projects() if all_projects else ())
    erased = []
    for store in map(index.store, projects):
        agents = _meant(store, agent_id)
        more = set(store.sources.call_ids()) if agent_id is None else set()
        if _means_team(store, agent_id) and Shares(store).has_received():
            more.add(TEAM_ID)
        _erase(index, store, agents, more, everything=agent_id is None)
        erased += agents
    # Outside git, a subfolder's agents are also indexed under the folders above it.
    for store in map(index.store, set(index.projects()) - projects):
        copies = ((agent, store.agent(agent.id)) for agent in erased)
        if same := [a for a, copy in copies if copy and set(a.transcripts) & set(copy.transcripts)]:
            _erase(index, store, same, set(), everything=False)
    index.wipe_if_due()
    wal = os.path.join(config.data_dir, "index.db-wal")
    has_synced = os.path.exists(os.path.join(config.data_dir, "team.json"))
    return Forgotten(
        [agent.id for agent in erased if agent.role == "agent"] or list(filter(None, [agent_id])),
        [wal] if os.path.exists(wal) and os.path.getsize(wal) else [],
        has_synced and any(agent.role != "main" for agent in erased),
    )


def _erase(
    index: Index, store: Store, agents: list[Agent], ids: set[str], *, everything: bool
) -> None:
    for agent in agents:
        ids |= {agent.id, agent.delegation.call_id} - {""}
        # Later notes reuse this agent id, so record each note's id for a sync to withdraw.
        if agent.role == "notes":
            ids.update(section.id for section in store.sections_of(agent.id))
    HookLog(index.folder, store.project).erase(
        lambda entry: (
            everything or not ids.isdisjoint([entry.call_id, entry.agent_id, *entry.agent_ids])
        )
    )
    index.journal.erase(Erasure(store.project, ids))


def _meant(store: Store, agent_id: str | None) -> list[Agent]:
    if agent_id is None:
        return [*store.with_role("agent"), *store.with_role("main"), *store.with_role("notes")]
    if _means_team(store, agent_id):
        return []
    if agent_id in ("main", "notes") and not store.key(agent_id):
        return store.with_role("main" if agent_id == "main" else "notes")
    return [store.resolve(agent_id)]


def _means_team(store: Store, agent_id: str | None) -> bool:
    return agent_id is None or (agent_id == "team" and not store.key(agent_id))
