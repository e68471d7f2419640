"""The total cost, the subagents' share, and how much subagent-reuse added and saved."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from ..config import Prices
from ..text.display import timestamp
from . import cost, overhead, saving
from .cost import Amount, Cost
from .history import Conversation
from .holdout import Holdout

MAIN_TYPE = "main conversation"


class Row(Struct):
    agent_type: str
    model: str
    conversations: int
    cost: Amount


class Added(Struct):
    total: Amount
    briefings: Amount
    standing_text: Amount
    tools: Amount


class Bill(Struct):
    first: str | None  # the time of the first request
    last: str | None
    clients: list[str]
    main_conversations: int
    subagents: int
    total: Amount
    subagent_cost: Amount
    subagent_share: float
    added: Added
    saving: saving.Saving
    by_type_and_model: list[Row]


def of(
    conversations: list[Conversation], advice: Mapping[str, str], holdout: Holdout, prices: Prices
) -> Bill:
    """Work out the bill. `advice` maps each briefed agent's id to the name of its advice."""
    mains: list[Cost] = []
    subagents: list[Cost] = []
    briefed = []
    rows: dict[tuple[str, str], list[Cost]] = defaultdict(list)  # a cost for each conversation
    for conversation in conversations:
        agent = conversation.agent
        by_model = cost.by_model(cost.of_requests(conversation, prices))
        if not by_model:
            continue
        paid = cost.total(by_model.values())
        (mains if agent.role == "main" else subagents).append(paid)
        if agent.briefing_hash:
            briefed.append(saving.BriefedTask(advice.get(agent.id, ""), paid))
        for model, part in by_model.items():
            rows[MAIN_TYPE if agent.role == "main" else agent.type, model].append(part)
    whole = cost.total([*mains, *subagents])
    subagent_cost = Amount.of(cost.total(subagents), whole)
    added = [
        part(conversations, prices)
        for part in (overhead.briefings, overhead.standing_text, overhead.tools)
    ]
    times = [turn.at for one in conversations for turn in one.trace.turns if turn.at]
    listed = [
        Row(agent_type, model, len(costs), Amount.of(cost.total(costs), whole))
        for (agent_type, model), costs in rows.items()
    ]
    return Bill(
        first=timestamp(min(times)) if times else None,
        last=timestamp(max(times)) if times else None,
        clients=sorted({conversation.agent.client for conversation in conversations}),
        main_conversations=len(mains),
        subagents=len(subagents),
        total=Amount.of(whole, whole),
        subagent_cost=subagent_cost,
        subagent_share=subagent_cost.share,
        added=Added(*(Amount.of(part, whole) for part in (cost.total(added), *added))),
        saving=saving.of(briefed, holdout, cost.total(added), whole),
        by_type_and_model=sorted(listed, key=lambda row: -row.cost.share),
    )
