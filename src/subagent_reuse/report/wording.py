"""Text shared by the terminal report and the HTML page."""

from typing import NamedTuple

from ..text.display import count, listing
from .bill import Bill
from .cost import Amount
from .holdout import LEAST_TASKS, Comparison
from .summary import Report

QUESTION = "Is subagent-reuse worth having?"
COLUMNS = ["agent type", "model", "runs", "tokens", "cost", "share"]


class Figure(NamedTuple):
    title: str
    basis: str  # "measured", "estimate" or "unknown"
    value: str
    detail: str


def answer(report: Report) -> tuple[str, str]:
    """Return the short answer to `QUESTION`, and its reason."""
    saving, measured = report.bill.saving, report.holdout.tokens
    if report.disabled and not report.bill.total.tokens:
        return "Not known.", "It is disabled here. `subagent-reuse enable` turns it on again."
    if not saving.briefed_tasks:
        remedy = "If one should have, run `subagent-reuse doctor`."
        return "Not known yet.", f"No subagent in these conversations got a briefing. {remedy}"
    if saving.net is None:
        return "Not known yet.", "No trial has measured the briefings that these subagents got."
    if measured and not measured.is_clear:
        return "Not clear.", "Your holdout shows no clear difference so far."
    is_gain = saving.net.share > 0
    more = "more" if is_gain else "less"
    reason = f"It saved {more} than it added, by an estimated {_of_bill(saving.net)}."
    if measured:
        return "Yes." if is_gain else "No.", reason
    if not is_gain and saving.counted_tasks < saving.briefed_tasks:
        return "Not clear.", f"{reason} The saving on some tasks is unknown."
    return "Probably." if is_gain else "Probably not.", reason


def scope(report: Report) -> str:
    bill, text = report.bill, "No token counts are recorded here. Try --all-projects."
    if bill.total.tokens:
        days = " to ".join(dict.fromkeys(time[:10] for time in (bill.first, bill.last) if time))
        mains = count(bill.main_conversations, "main conversation")
        text = f"{days or 'No dates'}: {mains} and {count(bill.subagents, 'subagent')}."
    if report.disabled:
        left_out = f"Left out, because it is disabled: {listing(report.disabled, 3)}."
        text = f"{text} {left_out}" if bill.total.tokens else left_out
    return text


def figures(report: Report) -> list[Figure]:
    bill = report.bill
    if not bill.total.tokens:
        return []
    share = percent(bill.subagent_share)
    return [
        Figure("Whole bill", "estimate", amount_text(bill.total), _total(report)),
        Figure(
            "Subagents' share", "estimate", share, f"That is {amount_text(bill.subagent_cost)}."
        ),
        Figure("Added by this tool", "estimate", tokens(bill.added.total), _added(bill)),
        _saving(report),
    ]


def rows(report: Report) -> list[list[str]]:
    return [
        [
            row.agent_type,
            row.model or "not recorded",
            f"{row.conversations:,}",
            short(row.cost.tokens),
            "no price" if row.cost.unpriced_tokens else money(row.cost.usd),
            percent(row.cost.share),
        ]
        for row in report.bill.by_type_and_model
    ]


def prices(report: Report) -> str:
    return (
        f"Costs are recorded tokens at API list prices in US dollars ({report.spend.prices_source}"
        f", {report.spend.prices_date}). Your plan may charge otherwise. The client's own "
        "requests, such as for compaction, are left out."
    )


def holdout(report: Report) -> list[str]:
    found = report.holdout
    lines = [f"{found.briefed:,} briefed, {found.withheld:,} withheld. {found.verdict}"]
    measures = {"Tokens": found.tokens, "Turns": found.turns}
    return lines + [_compared(name, measure) for name, measure in measures.items() if measure]


def rereading(report: Report) -> str:
    text = (
        f"Subagents read {file_size(report.bytes_read)} of file text. "
        f"{percent(report.same_file_share)} came from a file that an earlier one had read, and "
        f"{percent(report.identical_share)} was the very same lines."
    )
    cost = f" Re-reading cost an estimated {money(report.spend.reread_usd)}; not all is avoidable."
    return text + cost if report.spend.reread_usd else text


def amount_text(amount: Amount) -> str:
    """Format an amount in dollars, plus a token count for any models that have no list price."""
    unpriced = f"{short(amount.unpriced_tokens)} tokens"
    if not amount.unpriced_tokens:
        return money(amount.usd)
    return f"{money(amount.usd)} + {unpriced}" if amount.usd else unpriced


def tokens(amount: Amount) -> str:
    return f"{short(amount.tokens)} tokens"


def file_size(number: int) -> str:
    return f"{number / 1e6:.1f} MB" if number >= 1e6 else f"{number / 1e3:.1f} kB"


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def short(number: int) -> str:
    for least, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= least * 0.99995:
            return f"{number / least:.1f}{unit}"
    return str(number)


def _of_bill(amount: Amount) -> str:
    text = f"{percent(abs(amount.share))} of the bill"
    return text if amount.unpriced_tokens else f"{text} ({money(abs(amount.usd))})"


def _total(report: Report) -> str:
    total = report.bill.total
    text = f"{tokens(total)} in all."
    if total.unpriced_tokens:
        return f"{text} No price is known for {short(total.unpriced_tokens)} of them."
    return text


def _added(bill: Bill) -> str:
    added = bill.added
    text = "These conversations show no sign of it."
    if added.total.tokens:
        text = (
            f"Briefings {short(added.briefings.tokens)}, its text in every request "
            f"{short(added.standing_text.tokens)}, its tools {short(added.tools.tokens)}, counted "
            f"again on each later turn. That is {_of_bill(added.total)}."
        )
    if bill.clients != ["claude"]:
        text += " Its tools are counted only in Claude Code."
    return text


def _saving(report: Report) -> Figure:
    saving, holdout = report.bill.saving, report.holdout
    to_measure = (
        f"To measure it, withhold some briefings with SUBAGENT_HOLDOUT=0.5 until there are "
        f"{LEAST_TASKS} tasks of each kind."
    )
    if measured := holdout.tokens:
        change = percent(abs(measured.difference) / measured.withheld)
        value = f"{change} {'fewer' if measured.difference < 0 else 'more'} tokens"
        detail = f"{holdout.briefed:,} briefed tasks against {holdout.withheld:,} withheld."
        shown = value if measured.is_clear else "No clear difference"
        return Figure("Saving", "measured", shown, f"{detail} {holdout.verdict}")
    if saving.gross is None:
        detail = to_measure if saving.briefed_tasks else "The saving comes from briefings."
        return Figure("Saving", "unknown", "Not known", detail)
    detail = f"If {count(saving.counted_tasks, 'briefed task')} saved as much as in our trial."
    if others := saving.briefed_tasks - saving.counted_tasks:
        detail += f" For {others:,} more it is unknown."
    return Figure("Saving", "estimate", amount_text(saving.gross), f"{detail} {to_measure}")


def _compared(name: str, found: Comparison) -> str:
    low, high = found.interval
    return (
        f"{name} a task: {found.briefed:,.1f} briefed, {found.withheld:,.1f} withheld; difference "
        f"{found.difference:+,.1f} (95% interval {low:+,.1f} to {high:+,.1f})."
    )
