"""The `mark_done` tool."""

from typing import Annotated

from ..model import Json
from ..store.journal import Addition
from ..store.workspace import Workspace
from .arguments import AgentId, Arguments, about


class MarkDone(Arguments):
    """Stop routing tasks to an agent. recall still finds its words."""

    agent_id: AgentId
    done: Annotated[bool, about("Default: true. False undoes it")] = True


def mark_done(workspace: Workspace, given: MarkDone) -> Json:
    agent = workspace.store.resolve(given.agent_id)
    workspace.opened.index.journal.add(Addition(workspace.store.project, agent.id, done=given.done))
    return {"agent_id": agent.id, "done": given.done}
