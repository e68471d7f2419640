"""The parts of the page that need no script: costs, and the recent briefings."""

from ..model import Json
from ..text.display import count, listing, timestamp
from . import wording
from .known import MOST_BRIEFINGS, Known
from .markup import basis, path, tag, wrap
from .summary import Report


def cost(report: Report) -> str:
    trial = _card("What briefings save", "measured", *wording.holdout(report))
    if not report.agents:
        none = "They appear once a subagent has agent in this project. Or try --all-projects."
        return wrap("div", _card("Subagents", "measured", "None yet", none) + trial, "cards")
    cards = [
        _card("Subagents cost", "estimate", *wording.spent(report)),
        _card("Re-reading cost", "estimate", *wording.reread(report)),
        trial,
    ]
    notes = (tag("p", text, "note") for text in (wording.prices(report), wording.resuming(report)))
    return wrap("div", "".join(cards), "cards") + _models(report) + "".join(notes)


def absent(known: list[Known]) -> str:
    names = [project.name for project in known if project.is_absent and project.findings]
    text = f"Not on this machine, so no finding there can be current: {listing(names, 3)}."
    return tag("p", text, "note") if names else ""


def briefings(report: Report, known: list[Known]) -> str:
    spawns = [(spawn, project) for project in known for spawn in project.spawns]
    latest = sorted(spawns, key=lambda pair: -pair[0]["at"])[:MOST_BRIEFINGS]
    rows = "".join(_spawn(spawn, project.name * (len(known) > 1)) for spawn, project in latest)
    notes = [] if latest else ["The hook has seen no subagent start yet."]
    if older := sum(project.spawn_count for project in known) - len(latest):
        notes.append(f"For {count(older, 'older one')}, run subagent-reuse briefings --limit N.")
    if report.agents:
        notes.append(wording.briefings(report))
    return (rows and wrap("ul", rows, "spawns")) + "".join(tag("p", n, "note") for n in notes)


def _card(title: str, word: str, figure: str, *lines: str) -> str:
    head = tag("span", title) + basis(word)
    body = tag("b", figure) + "".join(tag("p", line) for line in lines)
    return wrap("div", wrap("h3", head) + body, "card")


def _models(report: Report) -> str:
    head = wrap("tr", "".join(tag("th", name) for name in wording.MODEL_COLUMNS))
    rows = "".join(
        wrap("tr", wrap("td", path(name)) + "".join(tag("td", cell) for cell in cells))
        for name, *cells in wording.models(report)
    )
    return rows and wrap("table", wrap("thead", head) + wrap("tbody", rows), "models")


def _spawn(spawn: Json, project: str) -> str:
    state, style = _state(spawn)
    when = timestamp(spawn["at"])
    head = (
        tag("span", state, f"status {style}")
        + tag("span", spawn["description"] or "No description", "task")
        + (project and tag("span", project, "soft"))
        + f'<time datetime="{when}">{when}</time>'
    )
    reason = spawn["reason"] and tag("p", f"Why: {spawn['reason']}.", "note")
    if "text" not in spawn:
        return wrap("li", wrap("div", head, "head") + reason)
    body = reason + tag("pre", spawn["text"].strip())
    return wrap("li", wrap("details", wrap("summary", head, "head") + body))


def _state(spawn: Json) -> tuple[str, str]:
    if "text" not in spawn:
        return "no briefing", "plain"
    if spawn["withheld"]:
        return "withheld", "plain"
    if spawn["delivered"] is False:
        return "did not arrive", "stale"
    if spawn["kind"] != "briefing":
        return spawn["kind"].replace("_", " "), "plain"
    return ("delivered", "current") if spawn["delivered"] else ("unconfirmed", "unverified")
