"""The seven tools as clients see them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..model import Json
from ..store.workspace import Workspace
from .arguments import Arguments
from .get_context import GetContext, get_context
from .list_agents import ListAgents, list_agents
from .log_work import LogWork, log_work
from .mark_done import MarkDone, mark_done
from .recall import Recall, recall
from .register_agent import RegisterAgent, register_agent
from .route_task import RouteTask, route_task

# The client sends this with every request, so every word of it is paid for again and again.
INSTRUCTIONS = (
    "Remembers what earlier subagents found in this project, and checks that it still holds. "
    "Use recall to see whether a question was already answered."
)


class Tool(NamedTuple):
    run: Callable[[Workspace, Any], Json]
    arguments: type[Arguments]
    writes: bool = False

    @property
    def description(self) -> str:
        return " ".join((self.arguments.__doc__ or "").split())


TOOLS = {
    "route_task": Tool(route_task, RouteTask),
    "get_context": Tool(get_context, GetContext),
    "recall": Tool(recall, Recall),
    "list_agents": Tool(list_agents, ListAgents),
    "register_agent": Tool(register_agent, RegisterAgent, writes=True),
    "log_work": Tool(log_work, LogWork, writes=True),
    "mark_done": Tool(mark_done, MarkDone, writes=True),
}
