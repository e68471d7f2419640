"""Estimate in money what agents' recorded tokens cost, and how much of it was re-reading."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from ..transcripts.events import Turn
from ..transcripts.trace import Reading, Trace
from . import cost, price_list
from .price_list import Rates


class ModelSpend(Struct):
    """Dollars are None if the model has no known price. Tokens count once for each request."""

    model: str
    agents: int = 0
    tokens: int = 0
    reread_tokens: int = 0
    usd: float | None = None
    reread_usd: float | None = None


class Spend(Struct):
    """The dollars cover only the models that have a price."""

    usd: float
    reread_usd: float
    unpriced_tokens: int
    unpriced_reread_tokens: int
    models: list[ModelSpend]
    prices_date: str
    prices_source: str


def of_agent(trace: Trace, is_reread: Callable[[Reading], bool]) -> list[ModelSpend]:
    models: dict[str, ModelSpend] = {}
    for turn, cached, anew in _reread_tokens(trace, is_reread):
        part = ModelSpend(turn.model, 0, turn.context + turn.output, round(cached + anew))
        if rates := price_list.rates(turn.model, turn.context):
            uncached = turn.uncached + turn.cache_write
            anew_rate = _uncached_cost(turn, rates) / uncached if uncached else rates.cache_read
            rest = turn.cache_read * rates.cache_read + turn.output * rates.output
            part.usd = (_uncached_cost(turn, rates) + rest) / 1e6
            part.reread_usd = (cached * rates.cache_read + anew * anew_rate) / 1e6
        name = price_list.plain_name(turn.model)
        _add(models.setdefault(name, ModelSpend(name, agents=1)), part)
    return list(models.values())


def total(parts: Iterable[ModelSpend]) -> Spend:
    by_name: dict[str, ModelSpend] = {}
    for part in parts:
        _add(by_name.setdefault(part.model, ModelSpend(part.model)), part)
    models = sorted(by_name.values(), key=lambda model: (-(model.usd or 0), -model.tokens))
    for model in models:
        if model.usd is not None:
            model.usd, model.reread_usd = round(model.usd, 6), round(model.reread_usd or 0, 6)
    unpriced, prices = [model for model in models if model.usd is None], price_list.load()
    return Spend(
        usd=round(sum(model.usd or 0 for model in models), 6),
        reread_usd=round(sum(model.reread_usd or 0 for model in models), 6),
        unpriced_tokens=sum(model.tokens for model in unpriced),
        unpriced_reread_tokens=sum(model.reread_tokens for model in unpriced),
        models=models,
        prices_date=prices.date,
        prices_source=prices.source,
    )


def _reread_tokens(
    trace: Trace, is_reread: Callable[[Reading], bool]
) -> Iterator[tuple[Turn, float, float]]:
    """Yield each request with its re-read tokens: those from the cache, and those sent anew.

    Text is paid for in every request after its read. When the context shrinks, it goes first.
    """
    held = waiting = 0.0
    before = 0
    for turn, readings in zip(trace.turns, trace.readings, strict=True):
        if turn.context:
            growth = turn.context - before
            held = max(held + min(growth, 0), 0)
            cached = held * min(turn.cache_read / before, 1) if before else 0
            held += min(waiting, max(growth, 0))
            yield turn, cached, held - cached
            before, waiting = turn.context, 0
        waiting += cost.tokens(filter(is_reread, readings))


def _uncached_cost(turn: Turn, rates: Rates) -> float:
    long = min(turn.long_cache_write, turn.cache_write)
    written = (turn.cache_write - long) * rates.cache_write + long * rates.long_cache_write
    return turn.uncached * rates.input + written


def _add(whole: ModelSpend, part: ModelSpend) -> None:
    whole.agents += part.agents
    whole.tokens += part.tokens
    whole.reread_tokens += part.reread_tokens
    if part.usd is not None:
        whole.usd = (whole.usd or 0) + part.usd
        whole.reread_usd = (whole.reread_usd or 0) + (part.reread_usd or 0)
