"""Gather the report's figures. `report --json` prints them."""

from statistics import fmean

from msgspec import Struct

from ..briefing import advice, compose, policy
from ..config import Config, Prices
from ..store.database import Index
from ..store.projects import OpenProject
from ..store.scan import History, Meter, scan
from ..tools.service import Service
from ..transcripts import registry
from ..transcripts.claude.hook import ClaudeHook
from ..transcripts.codex.hook import CodexHook
from ..transcripts.contract import size_of
from ..transcripts.hooks import Task
from ..transcripts.opencode.hook import OpenCodeHook
from . import bill, history, holdout, resuming
from .cost import share
from .history import Conversation
from .rereading import RereadFile, Rereading, Spend

ESTIMATE = (
    "Costs are estimates: `bill` and `spend` in US dollars at list prices, `policies` in "
    "input-token equivalents. Answer quality is not modelled. The bytes read and the holdout are "
    "measured."
)

_HOOKS: dict[str, type[CodexHook | OpenCodeHook]] = {"codex": CodexHook, "opencode": OpenCodeHook}


class Briefings(Struct):
    """The advice that the hook would have given to past tasks.

    Advice names no files, so `files_pointed_to` and `share_then_read` are always 0.
    """

    tasks: int
    share: float
    mean_chars: int
    files_pointed_to: int = 0
    share_then_read: float = 0.0


class Report(Struct):
    bill: bill.Bill
    disabled: list[str]  # the projects left out because they are disabled
    agents: int
    projects: int
    bytes_read: int
    same_file_share: float
    identical_share: float
    most_reread: list[RereadFile]
    policies: dict[str, resuming.Policy]
    modelled_agents: int
    model_to_recorded: float
    prices: Prices
    briefings: Briefings
    holdout: holdout.Holdout
    spend: Spend
    note: str = ESTIMATE


def build(
    service: Service, *, all_projects: bool, meter: Meter
) -> tuple[Report, list[OpenProject]]:
    """Return the report, and the projects that it covers."""

    def work(index: Index) -> tuple[Report, list[OpenProject]]:
        histories = scan(service.config, index, all_projects=all_projects, meter=meter)
        return _report(service.config, histories, meter), [found.opened for found in histories]

    return service.database.attempt(work)


def _report(config: Config, histories: list[History], meter: Meter) -> Report:
    clients, prices = registry.clients(config), config.prices
    progress = meter(sum(size_of(found.transcripts) for found in histories))
    tasks: list[resuming.Task] = []
    conversations, pairs, projects = [], [], 0
    rereading = Rereading(prices)
    for found in histories:
        opened, own = found.opened, history.read(found, clients, progress)
        conversations += own
        projects += any(conversation.is_indexed for conversation in own)
        rereading.add(opened.project.key, [one for one in own if one.is_indexed])
        tasks += resuming.replay(opened.project, own, clients, prices)
        pairs += holdout.groups(opened.log.entries(), opened.store.with_role("agent"))
    comparison = holdout.compare(pairs)
    advice_given = {agent.id: entry.advice for entry, agent in pairs if not entry.withheld}
    modelled = [task for task in tasks if task.fresh is not None]
    return Report(
        bill=bill.of(conversations, advice_given, comparison, prices),
        disabled=[found.opened.project.key for found in histories if found.opened.is_disabled],
        agents=len(tasks),
        projects=projects,
        bytes_read=rereading.bytes_read,
        same_file_share=share(rereading.bytes_reread, rereading.bytes_read),
        identical_share=share(rereading.bytes_identical, rereading.bytes_read),
        most_reread=rereading.most_reread(),
        policies=resuming.policies(tasks),
        modelled_agents=len(modelled),
        model_to_recorded=share(
            sum(task.fresh or 0 for task in modelled), sum(task.recorded for task in modelled)
        ),
        prices=prices,
        briefings=_briefings([one for one in conversations if one.is_indexed], config),
        holdout=comparison,
        spend=rereading.spend(),
    )


def _briefings(agents: list[Conversation], config: Config) -> Briefings:
    sizes = []
    for conversation in agents:
        agent = conversation.agent
        task = Task(description=agent.delegation.description, prompt=conversation.trace.prompt)
        hook = _HOOKS.get(agent.client, ClaudeHook)
        may_edit = agent.type.lower() not in hook.read_only_types
        text = compose.briefing(advice.name_for(config.advice, may_edit=may_edit), [])
        if text and not policy.refusal(task, agent.type, config, hook.built_in_types):
            sizes.append(len(text))
    return Briefings(len(sizes), share(len(sizes), len(agents)), round(fmean(sizes or [0])))
