"""The report, in a terminal."""

from ..report import wording
from ..report.summary import Report
from .terminal import Part, heading, line, say, table


def show(report: Report, page: str | None) -> None:
    if report.agents:
        _replay(report)
    else:
        say("No subagent transcripts here to replay. Try --all-projects.")
    heading("What briefings save (measured)")
    say("\n".join(wording.holdout(report)), indent=2)
    if page:
        line(f"\nWrote {page}")


def _replay(report: Report) -> None:
    say(("Re-reading (measured)", "bold"))
    say(wording.scope(report), indent=2)
    say(
        (f"{report.same_file_share:.1%}", "cyan"),
        " came from a file that an earlier agent had read.",
        indent=2,
    )
    say((f"{report.identical_share:.1%}", "cyan"), " was the very same lines.", indent=2)
    if report.most_reread:
        heading("Most re-read files")
        rows: list[list[Part]] = [
            [wording.size(file.bytes_reread), str(file.agents), file.path]
            for file in report.most_reread[:8]
        ]
        table(["re-read", "agents", "file"], rows, indent=2, numbers=["re-read", "agents"])
    heading("Cost of resuming (estimated)")
    rows = [
        [
            wording.POLICIES[name],
            str(policy.resumes),
            str(policy.cheaper),
            f"{policy.cost_ratio:.2f}x" if policy.resumes else "-",
            f"{policy.total_cost_change:+.2%}",
        ]
        for name, policy in report.policies.items()
    ]
    headers = ["policy", "resumes", "cheaper", "vs fresh", "total cost"]
    table(headers, rows, indent=2, numbers=headers[1:])
    say((wording.model(report), "dim"), indent=2)
    heading("Briefings (estimated)")
    say(wording.briefings(report), indent=2)
