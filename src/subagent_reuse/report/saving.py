"""Work out what briefings saved: by the holdout if it has enough tasks, or else by the trial."""

from typing import Literal

from msgspec import Struct

from . import cost
from .cost import Amount, Cost
from .holdout import Holdout

# By the name of the advice: what a briefed task cost in the trial, over what it cost unbriefed.
# docs/performance.md has the trial.
TRIAL_COST_RATIOS = {"balanced": 0.92, "tight": 0.81, "editing": 0.91}


class BriefedTask(Struct):
    advice: str
    cost: Cost


class Saving(Struct):
    basis: Literal["measured", "estimate", "unknown"]
    briefed_tasks: int
    counted_tasks: int = 0  # the briefed tasks that the amounts cover
    gross: Amount | None = None
    net: Amount | None = None  # after all that the product added


def of(tasks: list[BriefedTask], holdout: Holdout, added: Cost, whole: Cost) -> Saving:
    if measured := holdout.tokens:
        ratios = {task.advice: measured.briefed / measured.withheld for task in tasks}
    else:
        ratios = TRIAL_COST_RATIOS
    counted = [task for task in tasks if task.advice in ratios]
    if not counted:
        return Saving("measured" if measured else "unknown", len(tasks))
    gross = cost.total(task.cost.times(1 / ratios[task.advice] - 1) for task in counted)
    return Saving(
        "measured" if measured else "estimate",
        len(tasks),
        len(counted),
        Amount.of(gross, whole),
        Amount.of(gross + added.times(-1), whole),
    )
