"""Read a project's transcripts in the detail that a replay needs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from ..clients import links
from ..clients.contract import Client, Parsed, Request, by_conversation, size_of, trace_key
from ..learn.trace import Trace
from ..model.runs import Knowledge, Run, Spawn
from ..service.facade import ProjectHistory


class Traced(Struct):
    knowledge: Knowledge
    trace: Trace
    nested: bool = False  # started by another agent

    @property
    def agent(self) -> Run:
        return self.knowledge.run


class Replayed(Struct):
    agents: list[Traced]  # in the order in which they began
    mains: list[Traced]


def read(
    history: ProjectHistory, clients: Mapping[str, Client], progress: Callable[[int], None]
) -> Replayed:
    """Return the agents that the index knows, which leaves out forgotten ones."""
    indexed = {(run.own_id, path): run.id for run in history.agents for path in run.transcripts}
    agents: dict[str, Traced] = {}
    mains = []
    calls: dict[str, list[Spawn]] = defaultdict(list)
    nested_calls = set()
    for group in by_conversation(history.transcripts):
        parsed = Parsed()
        with suppress(OSError):  # It may have been deleted since the scan.
            request = Request(learn=True, traced=True)
            parsed = clients[group[0].client].read(group, history.project, request)
        progress(size_of(group))
        for knowledge in parsed.agents:
            run = knowledge.run
            traced, run_id = (
                Traced(knowledge, parsed.traces[trace_key(run)]),
                indexed.get((run.id, run.transcripts[-1])),
            )
            if run_id:
                run.client_id, run.id = run.id, run_id
                agents[run_id] = traced
        if parsed.main:
            mains.append(Traced(parsed.main, parsed.traces[trace_key(parsed.main.run)]))
        else:
            nested_calls |= {spawn.call_id for spawn in parsed.spawns}
        calls[group[0].session] += parsed.spawns
    by_session: dict[str, list[Run]] = defaultdict(list)
    for traced in agents.values():
        by_session[traced.agent.session].append(traced.agent)
    for session, runs in by_session.items():
        links.link(runs, calls[session])
    for traced in agents.values():
        traced.nested = traced.agent.delegation.call_id in nested_calls
    return Replayed(sorted(agents.values(), key=lambda t: (t.agent.started, t.agent.id)), mains)
