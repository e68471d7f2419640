"""Erase runs for good."""

import glob
import os

from msgspec import Struct

from ..base.config import Config
from ..model.runs import TEAM_ID, Run
from ..store.index import Index
from ..store.journal import Erasure
from ..store.runs import Store
from . import history


class Forgotten(Struct, omit_defaults=True):
    agent_ids: list[str]
    still_in: list[str]  # files that may still hold their text
    withdraws: bool = False  # at the next sync


def forget(config: Config, index: Index, agent_id: str | None, *, all_projects: bool) -> Forgotten:
    """Erase one agent, or with None all. Scanning first keeps unseen ones from appearing later."""
    keys = {project.key for project, _ in history.scan(config, index, all_projects=all_projects)}
    if all_projects:
        keys |= index.projects()
    erased = []
    has_synced = os.path.exists(os.path.join(config.data_dir, "team.json"))
    for key in keys:
        store = index.store(key)
        runs = _meant(store, agent_id)
        calls = store.ledger.call_ids() if agent_id is None else set()
        ids = _ids(runs) | calls | (_shared_ids(index, key, runs) if has_synced else set())
        if _means_team(store, agent_id) and store.findings.has_received():
            ids.add(TEAM_ID)
        index.journal.erase(Erasure(key, ids), everything=agent_id is None)
        erased += runs
    # Outside git, a subfolder's agents are also indexed under the folders above it.
    for key in index.projects() - keys:
        store = index.store(key)
        if copies := [run for run in erased if run.transcripts and store.key(run.id)]:
            shared = _shared_ids(index, key, copies) if has_synced else set()
            index.journal.erase(Erasure(key, _ids(copies) | shared))
    still_in = [] if index.wipe_free_space() else ["index.db-wal"]
    still_in += glob.glob("index.damaged-*", root_dir=config.data_dir)
    agent_ids = [run.id for run in erased if run.role == "agent"]
    return Forgotten(
        agent_ids or ([agent_id] if agent_id else []),
        [os.path.join(config.data_dir, name) for name in still_in],
        has_synced and any(run.role != "main" for run in erased),
    )


def _meant(store: Store, agent_id: str | None) -> list[Run]:
    if agent_id is None:
        return [*store.everyone(), *store.everyone("main"), *store.everyone("notes")]
    if _means_team(store, agent_id):
        return []
    if agent_id in ("main", "notes") and not store.key(agent_id):
        return store.everyone("main" if agent_id == "main" else "notes")
    return [store.resolve(agent_id)]


def _ids(runs: list[Run]) -> set[str]:
    return {identifier for run in runs for identifier in (run.id, run.delegation.call_id)} - {""}


def _means_team(store: Store, agent_id: str | None) -> bool:
    return agent_id is None or (agent_id == "team" and not store.key(agent_id))


def _shared_ids(index: Index, project: str, runs: list[Run]) -> set[str]:
    """Return the keys that a team may have from these runs, to withdraw even from a new index."""
    shares, ids = index.shares(project), set[str]()
    for run in (run for run in runs if run.role != "main"):
        ids.update(shares.sent(run.id))
        ids.update(f.id for f in shares.store.findings.of_run(shares.store.key(run.id)))
    return ids
