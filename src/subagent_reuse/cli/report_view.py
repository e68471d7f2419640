"""The report, in a terminal."""

from ..report import wording
from ..report.summary import Report
from .terminal import Part, heading, line, say, table

_MOST_FILES = 8


def show(report: Report, page: str | None) -> None:
    if report.agents:
        cost(report)
    else:
        say("No subagent transcripts here to replay. Try --all-projects.")
    print()
    _figure("What briefings save (measured)", *wording.holdout(report))
    if report.agents:
        _replay(report)
    if page:
        line(f"\nWrote {page}")
        say("It holds agents' words and your paths. Read it before you share it.")


def cost(report: Report) -> None:
    _figure("Subagents cost (estimate)", *wording.spent(report))
    _figure("Re-reading cost (estimate)", *wording.reread(report))
    if rows := wording.models(report):
        print()
        cells: list[list[Part]] = [[*row] for row in rows]
        table(wording.MODEL_COLUMNS, cells, indent=2, numbers=wording.MODEL_COLUMNS[1:])
        say((wording.prices(report), "dim"), indent=2)


def _figure(title: str, figure: str, *lines: str) -> None:
    say((f"{title}: ", "bold"), (figure, "bold cyan"))
    for text in lines:
        say(text, indent=2)


def _replay(report: Report) -> None:
    heading("What was re-read (measured)")
    say(wording.scope(report), indent=2)
    for file in report.most_reread[:_MOST_FILES]:
        # Not a table, which would fold a long path in the middle of a name.
        line((f"{wording.size(file.bytes_reread):>10} {file.agents:>4} agents  ", "dim"), file.path)
    heading("Briefings (estimate)")
    say(wording.briefings(report), indent=2)
    say("\n", wording.resuming(report))
