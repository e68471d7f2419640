"""Words that the terminal's report and the page's share."""

from ..text.display import count
from .holdout import Comparison
from .summary import Report

MODEL_COLUMNS = ["model", "agents", "tokens", "est. cost", "est. re-reading"]


def size(number: int) -> str:
    return f"{number / 1e6:.1f} MB" if number >= 1e6 else f"{number / 1e3:.1f} kB"


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def short(number: int) -> str:
    for least, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= least * 0.99995:
            return f"{number / least:.1f}{unit}"
    return str(number)


def spent(report: Report) -> list[str]:
    """Return a figure, and then what explains it. So do `reread` and `holdout`."""
    spend, agents = report.spend, count(report.agents, "agent")
    if not spend.models:
        return ["Unknown", f"No token counts are recorded for the {agents}."]
    if not spend.usd:
        return [f"{short(spend.unpriced_tokens)} tokens", f"For {agents}. No price is known."]
    lines = [money(spend.usd), f"For {agents}, at list prices of {spend.prices_date}."]
    if spend.unpriced_tokens:
        lines.append(f"Plus {short(spend.unpriced_tokens)} tokens with no known price.")
    return lines


def reread(report: Report) -> list[str]:
    spend, what = report.spend, "went on files that an earlier agent had read."
    if not spend.models:
        return ["Unknown"]
    tokens = f"{short(spend.unpriced_reread_tokens)} tokens"
    if not spend.usd:
        return [
            tokens,
            f"{spend.unpriced_reread_tokens / spend.unpriced_tokens:.1%} of them {what}",
        ]
    lines = [money(spend.reread_usd), f"{spend.reread_usd / spend.usd:.1%} of the cost {what}"]
    return lines + [f"Plus {tokens} with no known price."] * bool(spend.unpriced_reread_tokens)


def models(report: Report) -> list[list[str]]:
    return [
        [
            model.model or "not recorded",
            f"{model.agents:,}",
            short(model.tokens),
            "no price" if model.usd is None else money(model.usd),
            f"{short(model.reread_tokens)} tokens"
            if model.reread_usd is None
            else money(model.reread_usd),
        ]
        for model in report.spend.models
    ]


def prices(report: Report) -> str:
    return (
        f"Estimated from recorded tokens and API prices in US dollars ({report.spend.prices_source}"
        f", taken {report.spend.prices_date}). It is not your bill, and not all re-reading can be "
        "avoided."
    )


def resuming(report: Report) -> str:
    always, routed = report.policies["always_resume"], report.policies["routed"]
    if not (always.resumes or routed.resumes):
        return "Resuming (estimate): no task had an earlier agent to resume."
    return (
        f"Resuming (estimate): {always.total_cost_change:+.1%} in cost if always done, "
        f"{routed.total_cost_change:+.1%} if only when advised."
    )


def scope(report: Report) -> str:
    agents, projects = count(report.agents, "agent"), count(report.projects, "project")
    return (
        f"{agents} in {projects} read {size(report.bytes_read)} of file text. "
        f"{report.same_file_share:.1%} came from a file that an earlier agent had read, and "
        f"{report.identical_share:.1%} was the very same lines."
    )


def briefings(report: Report) -> str:
    found = report.briefings
    if not found.tasks:
        return "In a replay of this history, no task would have been briefed."
    return (
        f"In a replay, an estimated {found.share:.0%} of tasks ({found.tasks}) would have been "
        f"briefed, with {found.mean_chars:,} characters of advice on average."
    )


def holdout(report: Report) -> list[str]:
    trial = report.holdout
    lines = [f"{trial.briefed} briefed, {trial.withheld} withheld. {trial.verdict}"]
    measures = {"Tokens": trial.tokens, "Turns": trial.turns}
    lines += [_compared(name, found) for name, found in measures.items() if found]
    return [_headline(trial.tokens), *lines]


def _headline(tokens: Comparison | None) -> str:
    if tokens is None:
        return "Not known yet"
    low, high = tokens.interval
    if low <= 0 <= high:
        return "No clear difference"
    return (
        f"{abs(tokens.difference) / tokens.withheld:.0%} {'fewer' if high < 0 else 'more'} tokens"
    )


def _compared(name: str, found: Comparison) -> str:
    low, high = found.interval
    return (
        f"{name} a task: {found.briefed:,.1f} briefed, {found.withheld:,.1f} withheld; difference "
        f"{found.difference:+,.1f} (95% interval {low:+,.1f} to {high:+,.1f})."
    )
