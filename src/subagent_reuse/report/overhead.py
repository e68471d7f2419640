"""Estimate what subagent-reuse itself added to the bill."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..config import Prices
from ..text.display import CHARS_PER_TOKEN
from ..transcripts.trace import Trace
from . import cost
from .cost import Cost
from .history import Conversation

# The server's instructions and its tools' names, which Claude Code puts in every request.
STANDING_CHARS = 526


def briefings(conversations: Iterable[Conversation], prices: Prices) -> Cost:
    return cost.total(
        _held(c, _until_compaction(c.trace, "briefing"), prices) for c in conversations
    )


def standing_text(conversations: list[Conversation], prices: Prices) -> Cost:
    """Return the cost of the text that the server adds to every request (`STANDING_CHARS`).

    A session is charged from the first sign of subagent-reuse in any of its conversations.
    """
    installed: dict[str, float] = defaultdict(lambda: math.inf)
    for conversation in conversations:
        session, turns = conversation.agent.session, conversation.trace.turns
        for text in conversation.trace.own_texts if turns else ():
            # A tool call shows that the request before it already listed our tools.
            first = text.turn - (text.kind == "call")
            installed[session] = min(installed[session], turns[min(first, len(turns) - 1)].at)

    def held(conversation: Conversation) -> Iterator[float]:
        since = installed[conversation.agent.session]
        for turn in conversation.trace.turns:
            yield STANDING_CHARS / CHARS_PER_TOKEN if turn.at >= since else 0

    return cost.total(_held(c, held(c), prices) for c in conversations)


def tools(conversations: Iterable[Conversation], prices: Prices) -> Cost:
    return cost.total(
        _held(c, _until_compaction(c.trace, "call", "result"), prices) + _calling(c, prices)
        for c in conversations
    )


def _calling(conversation: Conversation, prices: Prices) -> Cost:
    """Return the cost of making calls to our tools.

    The calls themselves are output tokens. A reply that calls only our tools also causes one extra
    request, which sends the context again.
    """
    trace, costs = conversation.trace, []
    calls: dict[int, list[int]] = defaultdict(list)
    for text in trace.own_texts:
        if text.kind == "call" and text.turn and text.turn - 1 not in conversation.copied:
            calls[text.turn].append(text.chars)
    for index, sizes in calls.items():
        caller = trace.turns[index - 1]
        if caller.context:
            costs.append(cost.of_tokens(caller, prices, output=sum(sizes) / CHARS_PER_TOKEN))
        if len(sizes) >= caller.calls and index < len(trace.turns):
            following = trace.turns[index]
            again = min(caller.context, following.context)
            cached = min(again, following.cache_read)
            costs.append(cost.of_tokens(following, prices, cached, again - cached))
    return cost.total(costs)


def _until_compaction(trace: Trace, *kinds: str) -> Iterator[float]:
    """Yield the tokens of our text of these `kinds` in each request. Compaction resets the sum."""
    added: Counter[int] = Counter()
    for text in trace.own_texts:
        added[text.turn] += text.chars if text.kind in kinds else 0
    chars = 0
    for index in range(len(trace.turns)):
        chars = added[index] + (0 if index in trace.compactions else chars)
        yield chars / CHARS_PER_TOKEN


def _held(conversation: Conversation, tokens: Iterable[float], prices: Prices) -> Cost:
    return cost.total(part for _, part in cost.of_held_text(conversation, tokens, prices))
