"""The cost model, in input-token equivalents. All that it gives is an estimate."""

from collections.abc import Callable, Iterable

from ..config import Prices
from ..model import Usage
from ..text.display import CHARS_PER_TOKEN
from ..transcripts.events import Turn
from ..transcripts.trace import Reading, Trace

_NUMBER_CHARS = 7  # before each line of a Read result


def can_model(trace: Trace) -> bool:
    return bool(_metered(trace)) and not trace.compacted


def tokens(readings: Iterable[Reading]) -> float:
    return sum(r.size + _NUMBER_CHARS * len(r.checksums) for r in readings) / CHARS_PER_TOKEN


def recorded(trace: Trace, prices: Prices) -> float:
    return sum(_recorded(turn, prices) for turn in trace.turns)


def fresh(trace: Trace, prices: Prices) -> float:
    """Each turn reads the context so far from the cache, and writes what is new to it."""
    first, *rest = _metered(trace)
    total, cached = _recorded(first, prices), first.context
    for turn in rest:
        total += _turn(turn, cached, turn.context, prices.cache_read, prices)
        cached = turn.context
    return total


def resumed(
    trace: Trace, old: Usage, idle: float, knew: Callable[[Reading], bool], prices: Prices
) -> float:
    """Run the same turns on top of an old agent's context, without the reads that it `knew`."""
    turns = _metered(trace)
    readings = dict(zip(map(id, trace.turns), trace.readings, strict=True))
    # The old context stands in for the system prompt; only the task's words are added to it.
    extra = old.context + len(trace.prompt) / CHARS_PER_TOKEN - turns[0].context
    carry = prices.cache_read if idle <= old.cache_seconds else _write_price(turns[0], prices)
    total, cached = 0.0, float(old.context)
    for turn, following in zip(turns, [*turns[1:], turns[-1]], strict=True):
        spared = [reading for reading in readings[id(turn)] if knew(reading)]
        growth = max(following.context - turn.context, 0)
        if spared and len(spared) >= turn.calls and turn is not following:
            extra -= growth
            continue
        total += _turn(turn, cached, turn.context + extra, carry, prices)
        cached, carry = turn.context + extra, prices.cache_read
        extra -= min(tokens(spared), growth)
    return total


def _turn(turn: Turn, cached: float, context: float, carry: float, prices: Prices) -> float:
    carried = min(cached, context)
    return (
        carried * carry
        + (context - carried) * _write_price(turn, prices)
        + turn.output * prices.output
    )


def _recorded(turn: Turn, prices: Prices) -> float:
    cache = turn.cache_read * prices.cache_read + turn.cache_write * _write_price(turn, prices)
    return turn.uncached + cache + turn.output * prices.output


def _write_price(turn: Turn, prices: Prices) -> float:
    long = turn.long_cache_write / turn.cache_write if turn.cache_write else 0
    return long * prices.long_cache_write + (1 - long) * prices.cache_write


def _metered(trace: Trace) -> list[Turn]:
    return [turn for turn in trace.turns if turn.context]
