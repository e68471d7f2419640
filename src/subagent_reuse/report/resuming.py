"""Estimate what resuming earlier agents would have cost, by replaying each task's routing.

Costs here are in input-token equivalents.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping

from msgspec import Struct, structs

from ..briefing.policy import is_review
from ..config import Prices
from ..model import Caller
from ..project import targets
from ..project.project import Project
from ..search.roster import Roster
from ..search.routing import THRESHOLD, Request, Router
from ..text.display import CHARS_PER_TOKEN
from ..transcripts.contract import Client
from ..transcripts.events import Turn
from ..transcripts.trace import Trace
from . import cost, rereading
from .history import Conversation, in_order
from .past import Past

# For each file, only its latest readers are candidates. With all of them the replay is quadratic.
_CANDIDATES = 20


class Task(Struct):
    """One task's cost as recorded, and as modelled for a fresh agent and for each resume policy.

    A cost is None if the policy would not resume an agent, or if the task cannot be modelled.
    """

    recorded: float
    fresh: float | None = None
    always_resume: float | None = None
    routed: float | None = None


class Policy(Struct):
    resumes: int
    cheaper: int
    cost_ratio: float
    total_cost_change: float
    estimated_cost: int


def replay(
    project: Project,
    conversations: list[Conversation],
    clients: Mapping[str, Client],
    prices: Prices,
) -> Iterator[Task]:
    past = Past(conversation.trace for conversation in conversations)
    agents = {one.agent.id: one for one in conversations if one.is_indexed}
    readers: dict[str, deque[Conversation]] = defaultdict(lambda: deque(maxlen=_CANDIDATES))
    for finished, starting in in_order(list(agents.values())):
        for old in finished:
            for path in old.files:
                readers[path].append(old)
        task = Task(sum(_recorded(turn, prices) for turn in starting.trace.turns))
        if _metered(starting.trace) and not starting.trace.compactions:
            task.fresh = fresh(starting.trace, prices)
            router = _router(project, starting, readers, past, clients[starting.agent.client])
            for best in router.best(1, at_least=THRESHOLD):
                task.always_resume = resumed(starting, agents[best.agent.id], prices)
            decision = None if is_review(starting.agent.type) else router.decide()
            if decision and decision.resume:
                task.routed = resumed(starting, agents[decision.match.agent.id], prices)
        yield task


def policies(tasks: list[Task]) -> dict[str, Policy]:
    total = sum(task.recorded if task.fresh is None else task.fresh for task in tasks)
    return {
        "never_resume": _policy([], total),
        "always_resume": _policy([(task.fresh, task.always_resume) for task in tasks], total),
        "routed": _policy([(task.fresh, task.routed) for task in tasks], total),
    }


def fresh(trace: Trace, prices: Prices) -> float:
    """Model a task's cost on a new agent.

    Each turn after the first reads the previous context from the cache, and writes the rest to it.
    """
    first, *rest = _metered(trace)
    total, cached = _recorded(first, prices), first.context
    for turn in rest:
        total += _modelled(turn, cached, turn.context, prices.cache_read, prices)
        cached = turn.context
    return total


def resumed(task: Conversation, old: Conversation, prices: Prices) -> float | None:
    """Model a task's cost if the agent `old` had been resumed for it.

    The same turns run on top of the old agent's context, minus the reads that it had already made.
    """
    usage, trace = old.agent.usage, task.trace
    if not usage.context:
        return None
    known = {} if old.trace.compactions else rereading.by_path(old.trace)
    turns = _metered(trace)
    readings = [
        read for turn, read in zip(trace.turns, trace.readings, strict=True) if turn.context
    ]
    # The old context already has a system prompt, so only the task's prompt is added to it.
    extra = usage.context + len(trace.prompt) / CHARS_PER_TOKEN - turns[0].context
    is_cached = task.agent.started - old.agent.last_turn <= usage.cache_seconds
    carry_price = prices.cache_read if is_cached else _write_price(turns[0], prices)
    total, cached = 0.0, float(usage.context)
    for turn, read, following in zip(turns, readings, [*turns[1:], turns[-1]], strict=True):
        spared = [
            r for r in read if not r.after_own_change and rereading.covers(known.get(r.path, ()), r)
        ]
        growth = max(following.context - turn.context, 0)
        if spared and len(spared) >= turn.calls and turn is not following:
            extra -= growth
            continue
        total += _modelled(turn, cached, turn.context + extra, carry_price, prices)
        cached, carry_price = turn.context + extra, prices.cache_read
        extra -= min(cost.tokens_in(spared), growth)
    return total


def _router(
    project: Project,
    task: Conversation,
    readers: Mapping[str, deque[Conversation]],
    past: Past,
    client: Client,
) -> Router:
    """Return the router that `route_task` uses, given only what was known when the task started."""
    agent = task.agent
    past.advance(agent.started - 0.001)
    wanted = targets.written_in(task.trace.prompt, project, past)
    caller = Caller(agent.client, agent.session, "", task.is_nested, agent.version)
    caller = structs.replace(caller, can_resume=client.can_resume(caller))
    candidates = {old.agent.id: old for path in wanted.files for old in readers[path]}.values()
    roster = Roster(
        (old.agent for old in candidates),
        lambda path: {old.agent.id: old.files[path] for old in candidates if path in old.files},
    )
    request = Request(wanted.files, wanted.folders, agent.type, caller, agent.checkout)
    return Router(request, roster, past, agent.started)


def _policy(costs: list[tuple[float | None, float | None]], total: float) -> Policy:
    pairs = [(fresh, resumed) for fresh, resumed in costs if fresh and resumed is not None]
    before, after = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
    return Policy(
        resumes=len(pairs),
        cheaper=sum(resumed < fresh for fresh, resumed in pairs),
        cost_ratio=cost.share(after, before) if before else 1.0,
        total_cost_change=cost.share(after - before, total),
        estimated_cost=round(total + after - before),
    )


def _modelled(
    turn: Turn, cached: float, context: float, carry_price: float, prices: Prices
) -> float:
    carried = min(cached, context)
    written = (context - carried) * _write_price(turn, prices)
    return carried * carry_price + written + turn.output * prices.output


def _recorded(turn: Turn, prices: Prices) -> float:
    paid = cost.of_request(turn, prices)
    return paid.priced_equivalents + paid.unpriced_equivalents


def _write_price(turn: Turn, prices: Prices) -> float:
    long = turn.long_cache_write / turn.cache_write if turn.cache_write else 0
    return long * prices.long_cache_write + (1 - long) * prices.cache_write


def _metered(trace: Trace) -> list[Turn]:
    return [turn for turn in trace.turns if turn.context]
