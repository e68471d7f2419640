"""The report, in a terminal."""

from ..report import wording
from ..report.summary import Report
from .terminal import Part, heading, line, say, table

_MOST_FILES = 8


def show(report: Report, page: str | None) -> None:
    cost(report)
    if report.holdout.briefed or report.holdout.withheld:
        heading("Holdout: briefed tasks against those whose briefing was withheld (measured)")
        for text in wording.holdout(report):
            say(text, indent=2)
    if report.bytes_read:
        heading("What was re-read (measured)")
        say(wording.rereading(report), indent=2)
    for file in report.most_reread[:_MOST_FILES]:
        # Not a table, which would fold a long path in the middle of a name.
        figures = f"{wording.file_size(file.bytes_reread):>10} {file.agents:>4} agents  "
        line((figures, "dim"), file.path)
    if page:
        line(f"\nWrote {page}")
        say("It holds agents' words and your paths. Read it before you share it.")


def cost(report: Report) -> None:
    answer, reason = wording.answer(report)
    say((f"{wording.QUESTION} ", "bold"), (answer, "bold cyan"))
    say(reason, indent=2)
    say("\n", wording.scope(report))
    for figure in wording.figures(report):
        say((f"{figure.title} ({figure.basis}): ", "bold"), (figure.value, "bold cyan"))
        say(figure.detail, indent=2)
    if rows := wording.rows(report):
        heading("By agent type and model (estimate)")
        cells: list[list[Part]] = [[*row] for row in rows]
        table(wording.COLUMNS, cells, indent=2, numbers=wording.COLUMNS[2:])
        say((wording.prices(report), "dim"), indent=2)
