"""Compare the recorded usage of briefed agents with that of agents whose briefing was withheld.

These figures are measured, not modelled.
"""

import random
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from msgspec import Struct

from ..briefing.commands import started_by
from ..model import Agent
from ..store.hook_log import Entry

LEAST_TASKS = 10  # in each group

_RESAMPLES = 2000


class Comparison(Struct):
    """Means per task. `difference` is briefed minus withheld; `interval` is its 95% interval."""

    briefed: float
    withheld: float
    difference: float
    interval: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]


class Holdout(Struct):
    briefed: int
    withheld: int
    verdict: str
    tokens: Comparison | None = None
    turns: Comparison | None = None


def groups(entries: Iterable[Entry], agents: Iterable[Agent]) -> list[tuple[Entry, Agent]]:
    """Pair each briefing, given or withheld, with the agent that its call started."""
    by_session, by_call = defaultdict(list), {}
    for agent in agents:
        if agent.answered and agent.usage.total:
            by_session[agent.session].append(agent)
            by_call[agent.delegation.call_id or agent.id] = agent
    pairs = {}
    for entry in entries:
        found = by_call.get(entry.call_id) or started_by(entry, by_session[entry.session])
        if found and entry.kind == "briefing" and entry.briefing_hash and not entry.reason:
            pairs[found.id] = (entry, found)
    return list(pairs.values())


def compare(pairs: list[tuple[Entry, Agent]]) -> Holdout:
    # Prefer tasks that were assigned to a group at random. The others would bias the comparison.
    drawn = [(entry, agent) for entry, agent in pairs if 0 < entry.holdout < 1]
    pairs = drawn or pairs
    briefed = [agent.usage for entry, agent in pairs if not entry.withheld]
    withheld = [agent.usage for entry, agent in pairs if entry.withheld]
    if min(len(briefed), len(withheld)) < LEAST_TASKS:
        advice = "" if drawn else " Set SUBAGENT_HOLDOUT=0.5 to withhold half of the briefings."
        verdict = f"Too few tasks to compare: it takes {LEAST_TASKS} in each group.{advice}"
        return Holdout(len(briefed), len(withheld), verdict)
    tokens = _compare([u.total for u in briefed], [u.total for u in withheld])
    turns = _compare([u.turns for u in briefed], [u.turns for u in withheld])
    verdict = "No difference in tokens is shown: the interval includes zero."
    if tokens.is_clear:
        verdict = f"Briefed agents used {'fewer' if tokens.difference < 0 else 'more'} tokens."
    if not drawn:
        verdict += " The groups were not drawn at random, so the cause may lie elsewhere."
    return Holdout(len(briefed), len(withheld), verdict, tokens, turns)


def _compare(briefed: list[int], withheld: list[int]) -> Comparison:
    """Compare means by a percentile bootstrap, as token counts are not normally distributed."""
    dice = random.Random(0)

    def resampled(values: list[int]) -> float:
        return fmean(dice.choices(values, k=len(values)))

    differences = sorted(resampled(briefed) - resampled(withheld) for _ in range(_RESAMPLES))
    tail = _RESAMPLES // 40
    interval = (round(differences[tail], 1), round(differences[-1 - tail], 1))
    means = fmean(briefed), fmean(withheld)
    return Comparison(
        round(means[0], 1), round(means[1], 1), round(means[0] - means[1], 1), interval
    )
