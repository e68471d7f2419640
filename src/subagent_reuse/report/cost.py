"""Estimate the cost of API requests, and the part of that cost due to some text in the context."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from ..config import Prices
from ..text.display import CHARS_PER_TOKEN
from ..transcripts.events import Turn
from ..transcripts.trace import Reading
from . import price_list
from .history import Conversation
from .price_list import Rates

_NUMBER_CHARS = 7  # the line-number prefix on each line of a Read result


class Cost(Struct, frozen=True):
    """A cost in tokens and dollars. A token is counted once for every request that includes it.

    A model that has no list price adds nothing to `usd`. Its cost can still be compared in
    input-token equivalents: tokens weighted by the SUBAGENT_PRICE variables, with an uncached input
    token as 1.
    """

    tokens: float = 0.0
    usd: float = 0.0
    priced_equivalents: float = 0.0
    unpriced_tokens: float = 0.0
    unpriced_equivalents: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return total([self, other])

    def times(self, factor: float) -> "Cost":
        return Cost(*(value * factor for value in structs.astuple(self)))

    def share_of(self, whole: "Cost") -> float:
        """Return this cost as a fraction of `whole`.

        Models without a list price are valued at the average rate of the priced models in `whole`.
        """
        rate = whole.usd / whole.priced_equivalents if whole.priced_equivalents else 1
        return share(*(cost.usd + cost.unpriced_equivalents * rate for cost in (self, whole)))


class Amount(Struct):
    """A cost as the report gives it. `usd` leaves out the `unpriced_tokens`."""

    tokens: int
    usd: float
    unpriced_tokens: int
    share: float  # of the whole bill

    @classmethod
    def of(cls, cost: Cost, whole: Cost) -> "Amount":
        tokens, unpriced = round(cost.tokens), round(cost.unpriced_tokens)
        return cls(tokens, round(cost.usd, 6), unpriced, cost.share_of(whole))


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*map(structs.astuple, costs), strict=True)))


def by_model(costs: Iterable[tuple[str, Cost]]) -> dict[str, Cost]:
    grouped = defaultdict(list)
    for model, cost in costs:
        grouped[model].append(cost)
    return {model: total(parts) for model, parts in grouped.items()}


def share(part: float, whole: float) -> float:
    return round(part / whole, 6) if whole else 0.0


def tokens_in(readings: Iterable[Reading]) -> float:
    return sum(r.size + _NUMBER_CHARS * (r.end - r.start) for r in readings) / CHARS_PER_TOKEN


def of_requests(conversation: Conversation, prices: Prices) -> Iterator[tuple[str, Cost]]:
    """Yield the model and the cost of each request that the conversation paid for."""
    for index, turn in enumerate(conversation.trace.turns):
        if turn.context and index not in conversation.copied:
            yield price_list.plain_name(turn.model), of_request(turn, prices)


def of_held_text(
    conversation: Conversation, held: Iterable[float], prices: Prices
) -> Iterator[tuple[str, Cost]]:
    """Like `of_requests`, but price only some text in the context.

    `held` gives the text's size in tokens in each request. The text is priced as new input in the
    first request that includes it. After that it gets the same cache hit rate as the rest of the
    context.
    """
    held_before = context_before = 0.0
    for index, (turn, tokens) in enumerate(zip(conversation.trace.turns, held, strict=True)):
        if not turn.context:
            continue
        tokens = min(tokens, turn.context)
        if tokens and index not in conversation.copied:
            cached_share = min(turn.cache_read / context_before, 1) if context_before else 0
            cached = min(held_before, tokens) * cached_share
            yield (
                price_list.plain_name(turn.model),
                of_tokens(turn, prices, cached, tokens - cached),
            )
        held_before, context_before = tokens, turn.context


def of_request(turn: Turn, prices: Prices) -> Cost:
    return of_tokens(turn, prices, turn.cache_read, turn.context - turn.cache_read, turn.output)


def of_tokens(
    turn: Turn, prices: Prices, cached: float = 0, new: float = 0, output: float = 0
) -> Cost:
    """Price some of a request's tokens: those from the cache, new ones, and its output."""

    def at(rates: Rates) -> float:
        return cached * rates.cache_read + new * _new_rate(turn, rates) + output * rates.output

    tokens = cached + new + output
    equivalents = at(
        Rates(0, 1, prices.cache_read, prices.cache_write, prices.long_cache_write, prices.output)
    )
    if rates := price_list.rates(turn.model, turn.context):
        return Cost(tokens, at(rates) / 1e6, equivalents)
    return Cost(tokens, unpriced_tokens=tokens, unpriced_equivalents=equivalents)


def _new_rate(turn: Turn, rates: Rates) -> float:
    """Return the mean price of the tokens that a request did not read from the cache."""
    long = min(turn.long_cache_write, turn.cache_write)
    written = (turn.cache_write - long) * rates.cache_write + long * rates.long_cache_write
    new = turn.uncached + turn.cache_write
    return (turn.uncached * rates.input + written) / new if new else rates.cache_read
