"""Put each past task to the live routing and briefing code, with only what was known then."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct, structs

from ..briefing import advice, compose, policy
from ..config import Config
from ..model import Agent, Caller, KnownFile
from ..project import targets
from ..project.project import Project
from ..search.roster import Roster
from ..search.routing import THRESHOLD, Request, Router
from ..transcripts.claude.hook import ClaudeHook
from ..transcripts.contract import Client
from ..transcripts.hooks import Task
from ..transcripts.trace import Reading
from . import cost, spend
from .history import Replayed, Traced
from .past import Past


class FileReading(Struct):
    """Bytes of one file that one agent read."""

    total: int = 0
    same_file: int = 0  # an earlier agent had read the file
    identical: int = 0  # one earlier agent had read all those very lines


class Outcome(Struct):
    """One task, replayed. A cost is None where it does not apply or cannot be modelled."""

    agent: Agent
    read: dict[str, FileReading]
    recorded_cost: float
    fresh_cost: float | None = None
    always_resume_cost: float | None = None
    routed_cost: float | None = None
    briefing_chars: int = 0
    spent: list[spend.ModelSpend] = []


def replay(
    project: Project, history: Replayed, config: Config, clients: Mapping[str, Client]
) -> Iterator[Outcome]:
    state = _State(project, history, config, clients)
    running = sorted(history.agents, key=lambda traced: traced.agent.last_turn, reverse=True)
    for traced in history.agents:
        while running and running[-1].agent.last_turn < traced.agent.started:
            state.finish(running.pop())
        yield state.start(traced)


class _State:
    def __init__(
        self,
        project: Project,
        history: Replayed,
        config: Config,
        clients: Mapping[str, Client],
    ) -> None:
        self._project = project
        self._config = config
        self._prices = config.prices
        self._clients = clients
        self._past = Past(traced.trace for traced in (*history.mains, *history.agents))
        self._finished: dict[str, Traced] = {}
        self._holders: dict[str, dict[str, KnownFile]] = defaultdict(dict)
        self._readings: dict[str, dict[str, list[Reading]]] = defaultdict(dict)  # by path, agent

    def finish(self, traced: Traced) -> None:
        self._finished[traced.agent.id] = traced
        for path, file in traced.knowledge.files.items():
            self._holders[path][traced.agent.id] = file
        for reading in traced.trace.all_readings:
            self._readings[reading.path].setdefault(traced.agent.id, []).append(reading)

    def start(self, traced: Traced) -> Outcome:
        agent, prompt, kind = traced.agent, traced.trace.prompt, traced.agent.type
        self._past.advance(agent.started - 0.001)
        wanted = targets.written_in(prompt, self._project, self._past)
        caller = Caller(agent.client, agent.session, "", traced.nested, agent.version)
        caller = structs.replace(caller, can_resume=self._clients[agent.client].can_resume(caller))
        request = Request(wanted.files, wanted.folders, kind, caller, agent.checkout)
        roster = Roster((old.agent for old in self._finished.values()), self._holders.__getitem__)
        router = Router(request, roster, self._past, agent.started)
        outcome = Outcome(agent, self._rereading(traced), cost.recorded(traced.trace, self._prices))
        task = Task(description=agent.delegation.description, prompt=prompt)
        if not policy.refusal(task, kind, self._config, ClaudeHook.built_in_types):
            may_edit = kind.lower() not in ClaudeHook.read_only_types
            name = advice.name_for(self._config.advice, may_edit=may_edit)
            outcome.briefing_chars = len(compose.briefing(name, []))
        if cost.can_model(traced.trace):
            outcome.fresh_cost = cost.fresh(traced.trace, self._prices)
            for best in router.best(1, at_least=THRESHOLD):
                outcome.always_resume_cost = self._resumed(traced, best.agent)
            decision = None if policy.is_review(kind) else router.decide()
            if decision and decision.resume:
                outcome.routed_cost = self._resumed(traced, decision.match.agent)
        outcome.spent = spend.of_agent(traced.trace, self._is_reread)
        return outcome

    def _resumed(self, traced: Traced, old: Agent) -> float | None:
        if not old.usage.context:
            return None
        compacted = self._finished[old.id].trace.compacted

        def knew(reading: Reading) -> bool:
            earlier = self._readings[reading.path].get(old.id, [])
            return not (compacted or reading.after_own_change) and _holds(earlier, reading)

        idle = traced.agent.started - old.last_turn
        return cost.resumed(traced.trace, old.usage, idle, knew, self._prices)

    def _rereading(self, traced: Traced) -> dict[str, FileReading]:
        read: dict[str, FileReading] = defaultdict(FileReading)
        for reading in traced.trace.all_readings:
            entry, earlier = read[reading.path], self._readings[reading.path]
            entry.total += reading.size
            if self._is_reread(reading):
                entry.same_file += reading.size
                if any(_holds(readings, reading) for readings in reversed(earlier.values())):
                    entry.identical += reading.size
        return read

    def _is_reread(self, reading: Reading) -> bool:
        return bool(self._readings[reading.path]) and not reading.after_own_change


def _holds(earlier: list[Reading], reading: Reading) -> bool:
    """Tell whether earlier readings showed every line of this one, with the same number."""
    return all(
        any(
            old.start <= number < old.start + len(old.checksums)
            and old.checksums[number - old.start] == line
            for old in earlier
        )
        for number, line in enumerate(reading.checksums, reading.start)
    )
