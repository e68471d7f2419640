"""Erase agents for good."""

import glob
import os
import sqlite3

from msgspec import Struct

from ..base.config import Config
from ..model import Agent
from ..store.journal import Erasure, Journal, wipe_free_space
from ..store.ledger import Ledger
from ..store.runs import Store
from . import scans


class Forgotten(Struct):
    agent_ids: list[str]
    still_in: list[str]  # files that may still hold their text


def forget(
    config: Config, connection: sqlite3.Connection, agent_id: str | None, *, all_projects: bool
) -> Forgotten:
    """Erase one agent, or with None all. Scanning first keeps unseen ones from appearing later."""
    keys = {project.key for project, _ in scans.scan(config, connection, all_projects=all_projects)}
    if all_projects:
        keys |= Store.projects(connection)
    journal, erased = Journal(connection, config.data_dir), []
    for key in keys:
        store = Store(connection, key)
        agents = store.everyone() if agent_id is None else [store.resolve(agent_id)]
        calls = Ledger(store).call_ids() if agent_id is None else set()
        journal.erase(Erasure(key, _ids(agents) | calls), everything=agent_id is None)
        erased += agents
    # Outside git, a subfolder's agents are also indexed under the folders above it.
    for key in Store.projects(connection) - keys:
        store = Store(connection, key)
        if copies := [agent for agent in erased if agent.source and store.agent(agent.id)]:
            journal.erase(Erasure(key, _ids(copies)))
    still_in = [] if wipe_free_space(connection) else ["index.db-wal"]
    still_in += glob.glob("index.damaged-*", root_dir=config.data_dir)
    return Forgotten(
        [agent.id for agent in erased], [os.path.join(config.data_dir, name) for name in still_in]
    )


def _ids(agents: list[Agent]) -> set[str]:
    return {identifier for agent in agents for identifier in (agent.id, agent.call_id)} - {""}
