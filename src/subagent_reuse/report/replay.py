"""Put each past task to the live routing and briefing code, with only what was known then."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ..base.config import Prices
from ..clients.claude import versions as clients
from ..code import targets
from ..code.project import Project
from ..learn.trace import Reading
from ..model import DEFAULT_TYPE, Agent, Caller, KnownFile
from ..retrieve import briefing
from ..retrieve.briefing import Briefing
from ..retrieve.roster import Roster
from ..retrieve.routing import THRESHOLD, Request, Router, wants_independence
from . import cost
from .history import History, Run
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
    briefing: Briefing | None = None


def replay(project: Project, history: History, prices: Prices) -> Iterator[Outcome]:
    state = _State(project, history, prices)
    running = sorted(history.runs, key=lambda run: run.agent.last_turn, reverse=True)
    for run in history.runs:
        while running and running[-1].agent.last_turn < run.agent.started:
            state.finish(running.pop())
        yield state.start(run)


class _State:
    def __init__(self, project: Project, history: History, prices: Prices) -> None:
        self._project = project
        self._prices = prices
        self._past = Past([*history.main_threads, *(run.trace for run in history.runs)])
        self._finished: dict[str, Run] = {}
        self._holders: dict[str, dict[str, KnownFile]] = defaultdict(dict)
        self._readings: dict[str, dict[str, list[Reading]]] = defaultdict(dict)  # by path, agent

    def finish(self, run: Run) -> None:
        self._finished[run.agent.id] = run
        for path, file in run.knowledge.files.items():
            self._holders[path][run.agent.id] = file
        for turn in run.trace.turns:
            for reading in turn.readings:
                self._readings[reading.path].setdefault(run.agent.id, []).append(reading)

    def start(self, run: Run) -> Outcome:
        agent = run.agent
        self._past.advance(agent.started - 0.001)
        wanted = targets.written_in(run.trace.prompt, self._project, self._past)
        caller = Caller(
            agent.session, is_subagent=run.nested, resume_tool=clients.resume_tool(agent.version)
        )
        kind = agent.type or DEFAULT_TYPE
        request = Request(wanted.files, wanted.folders, kind, caller, agent.checkout)
        roster = Roster((old.agent for old in self._finished.values()), self._holders.__getitem__)
        router = Router(request, roster, self._past, agent.started)
        outcome = Outcome(agent, self._rereading(run), cost.recorded(run.trace, self._prices))
        if briefing.suits(kind, agent.description) and briefing.OPT_OUT not in run.trace.prompt:
            outcome.briefing = briefing.for_spawn(
                router, lambda old: self._finished[old.id].knowledge, self._past, agent.started
            )
        if cost.can_model(run.trace):
            outcome.fresh_cost = cost.fresh(run.trace, self._prices)
            for best in router.best(1, at_least=THRESHOLD):
                outcome.always_resume_cost = self._resumed(run, best.agent)
            decision = None if wants_independence(kind) else router.decide()
            if decision and decision.resume:
                outcome.routed_cost = self._resumed(run, decision.match.agent)
        return outcome

    def _resumed(self, run: Run, old: Agent) -> float | None:
        if not old.usage.context:
            return None
        compacted = self._finished[old.id].trace.compacted

        def knew(reading: Reading) -> bool:
            earlier = self._readings[reading.path].get(old.id, [])
            return not (compacted or reading.after_own_change) and _holds(earlier, reading)

        idle = run.agent.started - old.last_turn
        return cost.resumed(run.trace, old.usage, idle, knew, self._prices)

    def _rereading(self, run: Run) -> dict[str, FileReading]:
        read: dict[str, FileReading] = defaultdict(FileReading)
        for reading in (reading for turn in run.trace.turns for reading in turn.readings):
            entry, earlier = read[reading.path], self._readings[reading.path]
            entry.total += reading.size
            if earlier and not reading.after_own_change:
                entry.same_file += reading.size
                if any(_holds(readings, reading) for readings in reversed(earlier.values())):
                    entry.identical += reading.size
        return read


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
