"""Sum a replay up."""

from collections import defaultdict
from statistics import fmean

from msgspec import Struct

from ..config import Prices
from ..project.project import Project
from ..store.database import Index
from ..store.scan import Meter, scan
from ..text.paths import is_absolute
from ..tools.service import Service
from ..transcripts import registry
from ..transcripts.contract import size_of
from . import history, holdout, spend
from .replay import Outcome, replay

ESTIMATE = (
    "Costs are estimates: `spend` in US dollars at list prices, `policies` in input-token "
    "equivalents. Answer quality is not modelled. The bytes read and the holdout are measured."
)
_MOST_FILES = 15


class Policy(Struct):
    resumes: int
    cheaper: int
    cost_ratio: float
    total_cost_change: float
    estimated_cost: int


class RereadFile(Struct):
    project: str
    path: str
    agents: int = 0
    bytes_read: int = 0
    bytes_reread: int = 0


class Briefings(Struct):
    """What the hook would have done."""

    tasks: int
    share: float
    mean_chars: int
    files_pointed_to: int
    share_then_read: float


class Report(Struct):
    agents: int
    projects: int
    bytes_read: int
    same_file_share: float
    identical_share: float
    most_reread: list[RereadFile]
    policies: dict[str, Policy]
    modelled_agents: int
    model_to_recorded: float
    prices: Prices
    briefings: Briefings
    holdout: holdout.Holdout
    spend: spend.Spend
    note: str = ESTIMATE


def build(
    service: Service, *, all_projects: bool, meter: Meter
) -> tuple[Report, dict[str, list[Outcome]], list[Project]]:
    """Return the report, the replayed tasks by project, and all the projects looked at."""
    config, clients = service.config, registry.clients(service.config)

    def work(index: Index) -> tuple[Report, dict[str, list[Outcome]], list[Project]]:
        histories = scan(config, index, all_projects=all_projects, meter=meter)
        progress = meter(sum(size_of(found.transcripts) for found in histories))
        outcomes, pairs = {}, []
        for found in histories:
            project, past = found.opened.project, history.read(found, clients, progress)
            if past.agents:
                outcomes[project.key] = list(replay(project, past, config, clients))
            pairs += holdout.groups(found.opened.log.entries(), found.opened.store.everyone())
        report = _sum_up(outcomes, config.prices, holdout.compare(pairs))
        return report, outcomes, [found.opened.project for found in histories]

    return service.database.attempt(work)


def _sum_up(by_project: dict[str, list[Outcome]], prices: Prices, trial: holdout.Holdout) -> Report:
    outcomes = [outcome for found in by_project.values() for outcome in found]
    readings = [reading for outcome in outcomes for reading in outcome.read.values()]
    total = sum(reading.total for reading in readings)
    modelled = [(o, o.fresh_cost) for o in outcomes if o.fresh_cost is not None]
    all_cost = sum(o.recorded_cost if o.fresh_cost is None else o.fresh_cost for o in outcomes)
    return Report(
        agents=len(outcomes),
        projects=len(by_project),
        bytes_read=total,
        same_file_share=_share(sum(reading.same_file for reading in readings), total),
        identical_share=_share(sum(reading.identical for reading in readings), total),
        most_reread=most_reread(by_project, _MOST_FILES),
        policies={
            "never_resume": _policy([], all_cost),
            "always_resume": _policy([(f, o.always_resume_cost) for o, f in modelled], all_cost),
            "routed": _policy([(f, o.routed_cost) for o, f in modelled], all_cost),
        },
        modelled_agents=len(modelled),
        model_to_recorded=_share(
            sum(f for _, f in modelled), sum(o.recorded_cost for o, _ in modelled)
        ),
        prices=prices,
        briefings=_briefings(outcomes),
        holdout=trial,
        spend=spend.total(part for outcome in outcomes for part in outcome.spent),
    )


def most_reread(by_project: dict[str, list[Outcome]], most: int) -> list[RereadFile]:
    files: dict[tuple[str, str], RereadFile] = defaultdict(lambda: RereadFile("", ""))
    for project, outcomes in by_project.items():
        for path, reading in (item for outcome in outcomes for item in outcome.read.items()):
            file = files[project, path]
            file.project, file.path = project, path
            file.agents += 1
            file.bytes_read += reading.total
            file.bytes_reread += reading.same_file
    reread = (file for file in files.values() if file.bytes_reread and not is_absolute(file.path))
    return sorted(reread, key=lambda file: -file.bytes_reread)[:most]


def _policy(costs: list[tuple[float, float | None]], all_cost: float) -> Policy:
    pairs = [(fresh, resumed) for fresh, resumed in costs if resumed is not None]
    fresh, resumed = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
    return Policy(
        resumes=len(pairs),
        cheaper=sum(resumed < fresh for fresh, resumed in pairs),
        cost_ratio=_share(resumed, fresh) if fresh else 1.0,
        total_cost_change=_share(resumed - fresh, all_cost),
        estimated_cost=round(all_cost + resumed - fresh),
    )


def _briefings(outcomes: list[Outcome]) -> Briefings:
    sizes = [outcome.briefing_chars for outcome in outcomes if outcome.briefing_chars]
    return Briefings(
        len(sizes), _share(len(sizes), len(outcomes)), round(fmean(sizes or [0])), 0, 0.0
    )


def _share(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0
