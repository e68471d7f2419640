"""Read a project's transcripts in the detail that a replay needs."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from ..clients.claude import spawns
from ..clients.claude.parse import Parsed, parse_agent, parse_session
from ..clients.claude.storage import Transcript, by_conversation
from ..code.project import Project
from ..learn.trace import Trace
from ..model import Agent, Knowledge, Spawn


class Run(Struct):
    knowledge: Knowledge
    trace: Trace
    nested: bool = False  # started by another agent

    @property
    def agent(self) -> Agent:
        return self.knowledge.agent


class History(Struct):
    runs: list[Run]  # in the order in which they began
    main_threads: list[Trace]


def read(
    project: Project, transcripts: list[Transcript], progress: Callable[[int], None]
) -> History:
    runs: dict[str, Run] = {}
    main_threads = []
    calls: dict[str, list[Spawn]] = defaultdict(list)
    nested_calls = set()
    for group in by_conversation(transcripts):
        parsed = _parse(group, project)
        progress(sum(transcript.size for transcript in group))
        for knowledge in parsed.agents:
            agent = knowledge.agent
            knowledge.summarise()
            if agent.id not in runs or agent.last_turn > runs[agent.id].agent.last_turn:
                runs[agent.id] = Run(knowledge, parsed.traces[agent.id])
        if group[0].agent_id:
            nested_calls |= {spawn.call_id for spawn in parsed.spawns}
        elif "" in parsed.traces:
            main_threads.append(parsed.traces[""])
        calls[group[0].session] += parsed.spawns
    by_session: dict[str, list[Agent]] = defaultdict(list)
    for run in runs.values():
        by_session[run.agent.session].append(run.agent)
    for session, agents in by_session.items():
        spawns.link(agents, calls[session])
    for run in runs.values():
        run.nested = run.agent.call_id in nested_calls
    return History(sorted(runs.values(), key=lambda r: (r.agent.started, r.agent.id)), main_threads)


def _parse(group: list[Transcript], project: Project) -> Parsed:
    with suppress(OSError):  # It may have been deleted since the scan.
        if group[0].agent_id:
            return parse_agent(group, project, traced=True)
        return parse_session(group[0], project, traced=True)
    return Parsed()
