"""The `list_agents` tool."""

from typing import Annotated

from msgspec import Meta

from ..model import Json
from ..store.workspace import Workspace
from ..text.display import clip, timestamp
from . import budget
from .arguments import Arguments, Limit, about


class ListAgents(Arguments):
    """List this project's earlier agents, newest first."""

    include_done: Annotated[bool, about("Default: false")] = False
    limit: Annotated[Limit, about("Default: 20")] = 20
    offset: Annotated[int, Meta(ge=0, le=10**9, description="How many to skip")] = 0


def list_agents(workspace: Workspace, given: ListAgents) -> Json:
    agents = [
        a for a in workspace.store.with_role("agent") if given.include_done or not a.added.done
    ]
    agents.sort(key=lambda agent: (-agent.last_active, agent.id))
    rows = (
        {
            "agent_id": agent.id,
            "agent_type": agent.type,
            "client": agent.client,
            "description": clip(agent.description, 100),
            "file_count": agent.file_count,
            "last_active": timestamp(agent.last_active),
            "done": agent.added.done,
        }
        for agent in agents[given.offset : given.offset + given.limit]
    )
    page = budget.within(rows, workspace.max_result_size)
    later = len(agents) - given.offset - len(page)
    return {"total": len(agents), "agents": page} | ({"omitted": later} if later > 0 else {})
