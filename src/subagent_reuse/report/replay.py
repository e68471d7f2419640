"""Put each past task to the live routing and briefing code, with only what was known then."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing

from msgspec import Struct, structs

from ..base.config import Config
from ..clients.contract import Client, HookCall
from ..code import targets
from ..code.project import Project
from ..learn.trace import Reading
from ..model.runs import Caller, KnownFile, Run
from ..retrieve import briefing
from ..retrieve.briefing import Briefing
from ..retrieve.independence import wants_independence
from ..retrieve.library import Library
from ..retrieve.roster import Roster
from ..retrieve.routing import THRESHOLD, Request, Router
from ..retrieve.selection import Task, select
from ..service.drafting import refusal
from ..store.index import Index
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

    agent: Run
    read: dict[str, FileReading]
    recorded_cost: float
    fresh_cost: float | None = None
    always_resume_cost: float | None = None
    routed_cost: float | None = None
    briefing: Briefing | None = None
    spent: list[spend.ModelSpend] = []


def replay(
    project: Project, history: Replayed, config: Config, clients: Mapping[str, Client]
) -> Iterator[Outcome]:
    with closing(Index.in_memory()) as index:
        state = _State(project, history, config, clients, index)
        running = sorted(history.agents, key=lambda run: run.agent.last_turn, reverse=True)
        for run in history.agents:
            while running and running[-1].agent.last_turn < run.agent.started:
                state.finish(running.pop())
            yield state.start(run)


class _State:
    def __init__(
        self,
        project: Project,
        history: Replayed,
        config: Config,
        clients: Mapping[str, Client],
        index: Index,
    ) -> None:
        self._project = project
        self._config = config
        self._prices = config.prices
        self._clients = clients
        self._store = index.store(project.key)
        self._past = Past(run.trace for run in (*history.mains, *history.agents))
        self._finished: dict[str, Traced] = {}
        self._holders: dict[str, dict[str, KnownFile]] = defaultdict(dict)
        self._readings: dict[str, dict[str, list[Reading]]] = defaultdict(dict)  # by path, agent

    def finish(self, run: Traced) -> None:
        self._finished[run.agent.id] = run
        with self._store.transaction(write=True):
            self._store.save(run.knowledge)
        for path, file in run.knowledge.files.items():
            self._holders[path][run.agent.id] = file
        for reading in run.trace.all_readings:
            self._readings[reading.path].setdefault(run.agent.id, []).append(reading)

    def start(self, run: Traced) -> Outcome:
        agent, prompt, kind = run.agent, run.trace.prompt, run.agent.type
        self._past.advance(agent.started - 0.001)
        wanted = targets.written_in(prompt, self._project, self._past)
        caller = Caller(agent.client, agent.session, "", run.nested, agent.version)
        caller = structs.replace(caller, can_resume=self._clients[agent.client].can_resume(caller))
        request = Request(wanted.files, wanted.folders, kind, caller, agent.checkout)
        roster = Roster((old.agent for old in self._finished.values()), self._holders.__getitem__)
        router = Router(request, roster, self._past, agent.started)
        outcome = Outcome(agent, self._rereading(run), cost.recorded(run.trace, self._prices))
        description = agent.delegation.description
        if not refusal(
            HookCall("spawn", caller, "", prompt, kind, description, is_fork=kind == "fork")
        ):
            store = self._store.afresh()
            task = Task(Library(store, self._past, roster), f"{description}\n\n{prompt}")
            chosen = select(task, wanted)
            most = self._config.brief_chars
            outcome.briefing = briefing.for_spawn(chosen, [], self._past, agent.started, most)
        if cost.can_model(run.trace):
            outcome.fresh_cost = cost.fresh(run.trace, self._prices)
            for best in router.best(1, at_least=THRESHOLD):
                outcome.always_resume_cost = self._resumed(run, best.agent)
            decision = None if wants_independence(kind) else router.decide()
            if decision and decision.resume:
                outcome.routed_cost = self._resumed(run, decision.match.agent)
        outcome.spent = spend.of_agent(run.trace, self._is_reread)
        return outcome

    def _resumed(self, run: Traced, old: Run) -> float | None:
        if not old.usage.context:
            return None
        compacted = self._finished[old.id].trace.compacted

        def knew(reading: Reading) -> bool:
            earlier = self._readings[reading.path].get(old.id, [])
            return not (compacted or reading.after_own_change) and _holds(earlier, reading)

        idle = run.agent.started - old.last_turn
        return cost.resumed(run.trace, old.usage, idle, knew, self._prices)

    def _rereading(self, run: Traced) -> dict[str, FileReading]:
        read: dict[str, FileReading] = defaultdict(FileReading)
        for reading in run.trace.all_readings:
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
