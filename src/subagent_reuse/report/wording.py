"""Words that the terminal's report and the page's share."""

from ..base.text import count
from .holdout import Comparison
from .summary import Report

POLICIES = {
    "never_resume": "Never resume",
    "always_resume": "Always resume the best agent",
    "routed": "Our routing",
}


def size(number: int) -> str:
    return f"{number / 1e6:.1f} MB" if number >= 1e6 else f"{number / 1e3:.1f} kB"


def scope(report: Report) -> str:
    agents, projects = count(report.agents, "agent"), count(report.projects, "project")
    return f"{agents} in {projects} read {size(report.bytes_read)} of file text."


def model(report: Report) -> str:
    prices = report.prices
    return (
        f"An estimate, in input-token equivalents: cache read {prices.cache_read:g}, cache write "
        f"{prices.cache_write:g}, output {prices.output:g}. It covers {report.modelled_agents} of "
        f"{report.agents} agents, and gives {report.model_to_recorded:.2f} of their recorded cost. "
        "Answer quality is not modelled."
    )


def briefings(report: Report) -> str:
    found = report.briefings
    if not found.tasks:
        return "No task would have been briefed."
    return (
        f"An estimated {found.share:.0%} of tasks ({found.tasks}) would have been briefed, with "
        f"{found.mean_chars:,} characters on average. Their agents went on to read "
        f"{found.share_then_read:.0%} of the files pointed to. What that saves is unknown."
    )


def holdout(report: Report) -> list[str]:
    trial = report.holdout
    lines = [f"{trial.briefed} briefed, {trial.withheld} withheld. {trial.verdict}"]
    measures = {"Tokens": trial.tokens, "Turns": trial.turns}
    return lines + [_compared(name, found) for name, found in measures.items() if found]


def _compared(name: str, found: Comparison) -> str:
    low, high = found.interval
    return (
        f"{name} a task: {found.briefed:,.1f} briefed, {found.withheld:,.1f} withheld; difference "
        f"{found.difference:+,.1f} (95% interval {low:+,.1f} to {high:+,.1f})."
    )
