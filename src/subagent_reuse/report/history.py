"""Read a project's transcripts in the detail that a replay needs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from ..model import Agent, Knowledge, Spawn
from ..store.scan import History
from ..transcripts import links
from ..transcripts.contract import Client, Parsed, Request, by_conversation, size_of, trace_key
from ..transcripts.trace import Trace


class Traced(Struct):
    knowledge: Knowledge
    trace: Trace
    nested: bool = False  # started by another agent

    @property
    def agent(self) -> Agent:
        return self.knowledge.agent


class Replayed(Struct):
    agents: list[Traced]  # in the order in which they began
    mains: list[Traced]


def read(
    history: History, clients: Mapping[str, Client], progress: Callable[[int], None]
) -> Replayed:
    """Return the agents that the index knows, which leaves out forgotten ones."""
    store = history.opened.store
    scanned = {source.path for source in store.sources.all() if source.ours and not source.skipped}
    transcripts = [transcript for transcript in history.transcripts if transcript.path in scanned]
    indexed = {
        (agent.own_id, path): agent.id for agent in store.everyone() for path in agent.transcripts
    }
    agents: dict[str, Traced] = {}
    mains = []
    calls: dict[str, list[Spawn]] = defaultdict(list)
    nested_calls = set()
    for group in by_conversation(transcripts):
        parsed = Parsed()
        with suppress(OSError):  # It may have been deleted since the scan.
            request = Request(learn=True, traced=True)
            parsed = clients[group[0].client].read(group, history.opened.project, request)
        progress(size_of(group))
        for knowledge in parsed.agents:
            agent = knowledge.agent
            traced, agent_id = (
                Traced(knowledge, parsed.traces[trace_key(agent)]),
                indexed.get((agent.id, agent.transcripts[-1])),
            )
            if agent_id:
                agent.client_id, agent.id = agent.id, agent_id
                agents[agent_id] = traced
        if parsed.main:
            mains.append(Traced(parsed.main, parsed.traces[trace_key(parsed.main.agent)]))
        else:
            nested_calls |= {spawn.call_id for spawn in parsed.spawns}
        calls[group[0].session] += parsed.spawns
    by_session: dict[str, list[Agent]] = defaultdict(list)
    for traced in agents.values():
        by_session[traced.agent.session].append(traced.agent)
    for session, members in by_session.items():
        links.link(members, calls[session])
    for traced in agents.values():
        traced.nested = traced.agent.delegation.call_id in nested_calls
    return Replayed(sorted(agents.values(), key=lambda t: (t.agent.started, t.agent.id)), mains)
