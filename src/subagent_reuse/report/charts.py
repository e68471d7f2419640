"""The page's charts of what was re-read."""

from html import escape

from ..text.display import clip
from . import markup, wording
from .markup import tag, wrap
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


def rereading(report: Report, outcomes: dict[str, list[Outcome]]) -> str:
    if not report.bytes_read:
        return tag("p", "No subagent has read a file yet.", "note")
    same, file = report.identical_share, report.same_file_share
    shares = _bar([("same", same), ("file", file - same), ("new", 1 - file)], height=20)
    busiest = sorted(
        outcomes, key=lambda key: -sum(r.same_file for o in outcomes[key] for r in o.read.values())
    )
    grids = "".join(_grid(key, outcomes[key]) for key in busiest[:_GRID_PROJECTS])
    return (
        tag("p", wording.scope(report))
        + shares
        + _legend()
        + _files(report)
        + (grids and wrap("details", tag("summary", "Agents against files") + grids))
    )


def _legend() -> str:
    keys = "".join(f'<span><i class="{name}"></i>{text}</span>' for name, text in _LEGEND.items())
    return f'<p class="legend">{keys}</p>'


def _files(report: Report) -> str:
    most = max((file.bytes_read for file in report.most_reread), default=1)
    rows = ""
    for file in report.most_reread:
        again, first = file.bytes_reread / most, (file.bytes_read - file.bytes_reread) / most
        figures = f"{wording.size(file.bytes_reread)} re-read, {file.agents} agents"
        bar = _bar([("file", again), ("new", first)])
        rows += wrap("li", markup.path(file.path) + bar + tag("span", figures, "soft"))
    return rows and tag("h3", "Most re-read files") + wrap("ul", rows, "bars")


def _bar(parts: list[tuple[str, float]], height: int = 10) -> str:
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
                f"<title>{escape(clip(outcome.agent.description, 80))}: {escape(path)}</title>"
                if reading
                else ""
            )
            place = f'x="{margin + column * step}" y="{top}" width="{step - 1}" height="15"'
            shapes.append(f'<rect class="{_shade(reading)}" {place}>{title}</rect>')
    caption = (
        f"{len(agents)} of {len(outcomes)} agents, oldest first. Point at a cell for its task."
    )
    return (
        f'<h3>{markup.path(project)}</h3><div class="grid" tabindex="0">'
        f'<svg viewBox="0 0 900 {len(paths) * 16}" '
        f'role="img" aria-label="Which agent read which file">{"".join(shapes)}</svg></div>'
        + tag("p", caption, "note")
    )


def _shade(reading: FileReading | None) -> str:
    if reading is None:
        return "none"
    if reading.identical * 2 > reading.total:
        return "same"
    return "file" if reading.same_file else "new"
