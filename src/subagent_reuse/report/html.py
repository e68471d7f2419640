"""The report as one page, with no script and nothing to fetch."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

from ..base.errors import ReuseError
from ..base.text import clip, printable
from . import wording
from .replay import FileReading, Outcome
from .summary import Report, most_reread

_GRID_PROJECTS = 4
_GRID_FILES = 25
_GRID_AGENTS = 70
_LEGEND = {
    "same": "the very same lines as before",
    "file": "a file read before",
    "new": "first read of the file",
}


def write(path: str, report: Report, outcomes: dict[str, list[Outcome]]) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(printable(page(report, outcomes)))
    except OSError as error:
        raise ReuseError(f"The page {path} cannot be written: {error.strerror}.") from error


def page(report: Report, outcomes: dict[str, list[Outcome]]) -> str:
    busiest = sorted(
        outcomes, key=lambda key: -sum(r.same_file for o in outcomes[key] for r in o.read.values())
    )
    grids = "".join(_grid(key, outcomes[key]) for key in busiest[:_GRID_PROJECTS])
    sections = [
        _section("Re-reading", "measured", _paragraph(wording.scope(report)) + _shares(report)),
        _section(
            "Cost of resuming", "estimated", _policies(report) + _paragraph(wording.model(report))
        ),
        _section("Most re-read files", "measured", _files(report)),
        _section("Agents against files", "measured", grids and _legend() + grids),
        _section("Briefings", "estimated", _paragraph(wording.briefings(report))),
        _section(
            "What briefings save", "measured", "".join(map(_paragraph, wording.holdout(report)))
        ),
    ]
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    return template.replace("<!-- sections -->", "\n".join(sections))


def _section(title: str, basis: str, body: str) -> str:
    return (
        body and f'<section><h2>{title} <small class="{basis}">{basis}</small></h2>{body}</section>'
    )


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _legend() -> str:
    keys = "".join(f'<span><i class="{name}"></i>{text}</span>' for name, text in _LEGEND.items())
    return f'<p class="legend">{keys}</p>'


def _shares(report: Report) -> str:
    same, file = report.identical_share, report.same_file_share
    if not report.bytes_read:
        return ""
    return (
        '<div class="figures">'
        f"<p><b>{file:.0%}</b>came from a file that an earlier agent had read</p>"
        f"<p><b>{same:.0%}</b>was the very same lines</p></div>"
        + _bar([("same", same), ("file", file - same), ("new", 1 - file)], height=28)
        + _legend()
    )


def _policies(report: Report) -> str:
    most = max(policy.estimated_cost for policy in report.policies.values()) or 1
    return _bars(
        (
            wording.POLICIES[name],
            _bar(
                [
                    (
                        "same" if policy.total_cost_change > 0.005 else "new",
                        policy.estimated_cost / most,
                    )
                ]
            ),
            f"{policy.total_cost_change:+.2%}; {policy.cheaper} of {policy.resumes} resumes cheaper"
            if policy.resumes
            else "no resumes",
        )
        for name, policy in report.policies.items()
    )


def _files(report: Report) -> str:
    most = max((file.bytes_read for file in report.most_reread), default=1)
    return _bars(
        (
            file.path,
            _bar(
                [
                    ("file", file.bytes_reread / most),
                    ("new", (file.bytes_read - file.bytes_reread) / most),
                ]
            ),
            f"{wording.size(file.bytes_reread)} re-read, {file.agents} agents",
        )
        for file in report.most_reread
    )


def _bars(rows: Iterable[tuple[str, str, str]]) -> str:
    cells = "".join(
        f"<span>{escape(name)}</span>{bar}<span>{escape(value)}</span>" for name, bar, value in rows
    )
    return cells and f'<div class="bars">{cells}</div>'


def _bar(parts: list[tuple[str, float]], height: int = 16) -> str:
    shapes, left = [], 0.0
    for name, share in parts:
        shapes.append(f'<rect class="{name}" x="{left:.2%}" width="{share:.2%}" height="100%"/>')
        left += share
    return f'<svg width="100%" height="{height}" aria-hidden="true">{"".join(shapes)}</svg>'


def _grid(project: str, outcomes: list[Outcome]) -> str:
    """Draw a row for each often re-read file, and a column for each agent that read one."""
    paths = [file.path for file in most_reread({project: outcomes}, _GRID_FILES)]
    agents = [outcome for outcome in outcomes if outcome.read.keys() & paths][-_GRID_AGENTS:]
    if not paths:
        return ""
    margin, step = 270, min(630 // len(agents), 18)
    shapes = []
    for row, path in enumerate(paths):
        top = row * 16
        name = path if len(path) <= 40 else "…" + path[-39:]
        shapes.append(f'<text x="{margin - 8}" y="{top + 11}">{escape(name)}</text>')
        for column, outcome in enumerate(agents):
            reading = outcome.read.get(path)
            title = (
                f"<title>{escape(clip(outcome.agent.label, 80))}: {escape(path)}</title>"
                if reading
                else ""
            )
            place = f'x="{margin + column * step}" y="{top}" width="{step - 1}" height="15"'
            shapes.append(f'<rect class="{_shade(reading)}" {place}>{title}</rect>')
    caption = (
        f"{len(agents)} of {len(outcomes)} agents, oldest first. Point at a cell for its task."
    )
    return (
        f'<h3>{escape(project)}</h3><div class="grid"><svg viewBox="0 0 900 {len(paths) * 16}" '
        f'role="img" aria-label="Which agent read which file">{"".join(shapes)}</svg></div>'
        + _paragraph(caption)
    )


def _shade(reading: FileReading | None) -> str:
    if reading is None:
        return "none"
    if reading.identical * 2 > reading.total:
        return "same"
    return "file" if reading.same_file else "new"
