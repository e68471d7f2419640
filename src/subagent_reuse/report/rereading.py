"""Measure how much subagents re-read files that earlier subagents had read, and what that cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from ..config import Prices
from ..text.paths import is_absolute
from ..transcripts.trace import Reading, Trace
from . import cost, price_list
from .cost import Cost
from .history import Conversation, in_order

_MOST_FILES = 15


class RereadFile(Struct):
    project: str
    path: str
    agents: int = 0
    bytes_read: int = 0
    bytes_reread: int = 0


class ModelSpend(Struct):
    """Dollars are None if the model has no known price."""

    model: str
    agents: int
    tokens: int
    reread_tokens: int
    usd: float | None
    reread_usd: float | None


class Spend(Struct):
    """What subagents cost. The dollars cover only the models that have a price."""

    usd: float
    reread_usd: float
    unpriced_tokens: int
    unpriced_reread_tokens: int
    models: list[ModelSpend]
    prices_date: str
    prices_source: str


class Rereading:
    """Re-reading totals, accumulated over the projects passed to `add`."""

    def __init__(self, prices: Prices) -> None:
        self.bytes_identical = 0  # re-reads of lines that one earlier agent had seen, all unchanged
        self._prices = prices
        self._files: dict[tuple[str, str], RereadFile] = {}
        self._paid: dict[str, list[Cost]] = defaultdict(list)  # by model, a cost for each agent
        self._reread: dict[str, Cost] = defaultdict(Cost)

    def add(self, project: str, agents: list[Conversation]) -> None:
        # For each path, each earlier agent's readings. Agents with equal readings share an entry.
        earlier: dict[str, dict[object, list[Reading]]] = defaultdict(dict)
        for finished, starting in in_order(agents):
            for agent in finished:
                for path, readings in by_path(agent.trace).items():
                    earlier[path][tuple((r.start, r.checksums) for r in readings)] = readings
            reread = [
                [r for r in readings if earlier[r.path] and not r.after_own_change]
                for readings in starting.trace.readings
            ]
            self._add_costs(starting, reread)
            for path, readings in by_path(starting.trace).items():
                file = self._files.setdefault((project, path), RereadFile(project, path))
                file.agents += 1
                file.bytes_read += sum(reading.size for reading in readings)
            for reading in (reading for readings in reread for reading in readings):
                self._files[project, reading.path].bytes_reread += reading.size
                if any(covers(old, reading) for old in reversed(earlier[reading.path].values())):
                    self.bytes_identical += reading.size

    @property
    def bytes_read(self) -> int:
        return sum(file.bytes_read for file in self._files.values())

    @property
    def bytes_reread(self) -> int:
        return sum(file.bytes_reread for file in self._files.values())

    def most_reread(self) -> list[RereadFile]:
        files = (f for f in self._files.values() if f.bytes_reread and not is_absolute(f.path))
        return sorted(files, key=lambda file: -file.bytes_reread)[:_MOST_FILES]

    def spend(self) -> Spend:
        models = [_model_spend(m, paid, self._reread[m]) for m, paid in self._paid.items()]
        paid = cost.total(part for parts in self._paid.values() for part in parts)
        reread, prices = cost.total(self._reread.values()), price_list.load()
        return Spend(
            usd=round(paid.usd, 6),
            reread_usd=round(reread.usd, 6),
            unpriced_tokens=round(paid.unpriced_tokens),
            unpriced_reread_tokens=round(reread.unpriced_tokens),
            models=sorted(models, key=lambda model: (-(model.usd or 0), -model.tokens)),
            prices_date=prices.date,
            prices_source=prices.source,
        )

    def _add_costs(self, agent: Conversation, reread: list[list[Reading]]) -> None:
        for model, paid in cost.by_model(cost.of_requests(agent, self._prices)).items():
            self._paid[model].append(paid)
        costs = cost.of_held_text(agent, _held(agent.trace, reread), self._prices)
        for model, paid in cost.by_model(costs).items():
            self._reread[model] += paid


def by_path(trace: Trace) -> dict[str, list[Reading]]:
    found = defaultdict(list)
    for reading in sorted(trace.all_readings, key=attrgetter("start")):
        found[reading.path].append(reading)
    return found


def covers(earlier: Iterable[Reading], reading: Reading) -> bool:
    """Tell whether earlier readings, in order of their start, showed every line of this one."""
    reached = reading.start
    for old in earlier:
        if old.start <= reached < old.end and old.agrees_with(reading):
            reached = old.end
    return reached >= reading.end


def _held(trace: Trace, reread: list[list[Reading]]) -> Iterator[float]:
    """Yield how many re-read tokens each request includes.

    When the context shrinks, the re-read tokens are assumed to be dropped first.
    """
    held = waiting = 0.0
    before = 0
    for turn, readings in zip(trace.turns, reread, strict=True):
        if turn.context:
            growth = turn.context - before
            held = max(held + min(waiting, growth), 0)
            before, waiting = turn.context, 0
        yield held
        waiting += cost.tokens_in(readings)


def _model_spend(model: str, by_agent: list[Cost], reread: Cost) -> ModelSpend:
    paid = cost.total(by_agent)
    usd = (None, None) if paid.unpriced_tokens else (round(paid.usd, 6), round(reread.usd, 6))
    return ModelSpend(model, len(by_agent), round(paid.tokens), round(reread.tokens), *usd)
