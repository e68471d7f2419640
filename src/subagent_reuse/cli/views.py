"""Print the tools' results in human-readable form."""

import time
from datetime import datetime

from ..model import Json
from ..text.display import count, duration, line_words, listing, one_line
from .terminal import Part, heading, line, say, show, status, table, text

_KINDS = {"summary": "report", "learning": "remark", "compaction": "compaction summary"}


def result(tool: str, found: Json) -> None:
    views = {
        "list_agents": _agents,
        "get_context": _context,
        "route_task": _route,
        "recall": _recall,
        "findings": _findings,
        "finding": lambda one: _results([one]),
        "note": _note,
        "retract": _retract,
        "brief": _brief,
        "briefings": _briefings,
    }
    views[tool](found)
    if incomplete := found.get("index_incomplete"):
        say((incomplete, "yellow"))
    if outside := found.get("outside_project"):
        say((f"Outside the project, so not counted: {', '.join(outside)}", "yellow"))


def _briefings(found: Json) -> None:
    entries = sorted([*found["briefings"], *found["unbriefed"]], key=lambda entry: -entry["at"])
    if not entries:
        say("The hook has seen no spawn in this project yet.")
    for entry in entries:
        when = duration(time.time() - entry["at"])
        where = f" in {entry['client']}" * bool(entry["client"])
        say((entry["description"], "bold"), (f"  {when} ago{where}, {_outcome(entry)}", "dim"))
        if "text" in entry:
            say(entry["text"], "\n", indent=2)
    if older := found["total"] + found["unbriefed_total"] - len(entries):
        say((f"{older} older ones are not shown; use --limit.", "dim"))


def _outcome(entry: Json) -> str:
    if "text" not in entry:
        return f"no briefing: {entry['reason']}"
    kind = entry["kind"].replace("_", " ")
    sources = f" from {', '.join(dict.fromkeys(entry['agent_ids']))}" * bool(entry["agent_ids"])
    if entry["withheld"]:
        return f"withheld {kind}{sources} (SUBAGENT_HOLDOUT)"
    way = {"start": "at the agent's start", "stop": "after its answer"}.get(
        entry["via"], "in the prompt"
    )
    states = {
        True: f"delivered {way}",
        None: f"handed to the client {way}",
        False: f"did not arrive: {entry['reason']}",
    }
    return f"{kind}{sources}, {states[entry['delivered']]}"


def _brief(found: Json) -> None:
    line(found["text"] or f"No briefing: {found['reason']}.")


def _note(found: Json) -> None:
    ids = ", ".join(found.get("finding_ids") or [found.get("finding_id", "nothing")])
    line(
        f"Noted as {ids}" + (f", in place of {found['replaced']}." if "replaced" in found else ".")
    )


def _retract(found: Json) -> None:
    done = "Retracted" if found["retracted"] else "Brought back"
    line(f"{done} {found['finding_id']}: {one_line(found['text'], 100)}")


def _findings(found: Json) -> None:
    if not found["total"]:
        say("Nothing is known about that yet, or a `deny` rule withholds it.")
        return
    _results(found["findings"])
    counts = ", ".join(f"{number} {word}" for word, number in found["counts"].items())
    more = "; use --limit for more" * (found["total"] > len(found["findings"]))
    say("\n", (f"{count(found['total'], 'finding')}: {counts}{more}.", "dim"))


def _agents(found: Json) -> None:
    if not found["total"]:
        say("No agents in this project yet. They appear once a subagent has run here.")
        return
    rows: list[list[Part]] = [
        [
            (agent["agent_id"], "cyan"),
            agent["client"],
            agent["agent_type"],
            str(agent["file_count"]),
            _ago(agent["last_active"]),
            agent["description"] + " (done)" * agent["done"],
        ]
        for agent in found["agents"]
    ]
    titles = ["agent", "client", "type", "files", "last active", "description"]
    table(titles, rows, numbers=["files"])
    if len(rows) < found["total"]:
        say((f"{len(rows)} of {found['total']} agents; use --limit or --offset for more.", "dim"))


def _context(found: Json) -> None:
    facts = [
        found["agent_id"],
        found["agent_type"],
        _ago(found["last_active"]),
        *["done"] * found["done"],
    ]
    say((found["description"], "bold"), ("  " + ", ".join(facts), "dim"))
    sections = {
        "Task": [found["task"]],
        "Report": [found["summary"]],
        "Notes": found["notes"],
        "Along the way": found["learnings"],
        "Compaction summaries": found["compact_summaries"],
    }
    for title, texts in sections.items():
        if any(texts):
            heading(title)
            body = text("\n\n".join(texts))
            body.highlight_regex(r"(?m)^#{1,6} .*", "bold")
            body.highlight_regex(r"\[(?:stale|unverified): .*?\] ", "yellow")
            show(body, 2)
    if found["files"]:
        heading("Files")
        table(
            ["", "", ""],
            [[status(f["status"]), f["path"], _details(f)] for f in found["files"]],
            indent=2,
        )
    if "caution" in found:
        say("\n", (found["caution"], "yellow"))
    if omitted := found.get("omitted"):
        parts = ", ".join(
            f"{number} of {field.replace('_', ' ')}" for field, number in omitted.items()
        )
        say((f"Left out: {parts}. Use --max-tokens for more.", "dim"))


def _details(file: Json) -> Part:
    details = [
        file["modified"] and "modified",
        file.get("declared") and "declared",
        "lines" in file and f"saw {line_words(file['lines'])}",
        "changed_lines" in file and f"re-read {line_words(file['changed_lines'])}",
    ]
    return ", ".join(detail for detail in details if detail), "dim"


def _route(found: Json) -> None:
    if found["action"] == "REUSE":
        say(
            status("REUSE"),
            " ",
            (found["agent_id"], "cyan"),
            f" via {found['via']}: {found['description']}",
        )
        signals = " + ".join(
            f"{n:g} {name.replace('_', ' ')}" for name, n in found["breakdown"].items()
        )
        rows: list[list[Part]] = [
            ["score", f"{found['score']:g} = {signals}"],
            ["why", found["reason"]],
        ]
        if found["stale_files"]:
            rows.append([status("stale"), _stale(found)])
    else:
        say(status("CREATE_NEW"))
        rows = [["why", found["reason"]]]
    table(["", ""], [*rows, ["next", found["next_step"]]], indent=2)
    if nearest := found.get("existing_agents"):
        rows = [
            [(a["agent_id"], "cyan"), f"{a['score']:g}", a["description"], (_stale(a), "yellow")]
            for a in nearest
        ]
        table(
            ["nearest agents", "score", "description", "stale files"],
            rows,
            indent=2,
            numbers=["score"],
        )


def _stale(found: Json) -> str:
    more = found.get("stale_files_omitted")
    return ", ".join(found["stale_files"]) + (f" and {more} more" if more else "")


def _recall(found: Json) -> None:
    if not found["results"]:
        say("Nothing found.")
    _results(found["results"])
    if more := found.get("omitted_at_least"):
        say("\n", (f"At least {count(more, 'more result')}; use --limit or --max-tokens.", "dim"))


def _results(results: list[Json]) -> None:
    for at, hit in enumerate(results):
        source = (
            f"{_short(hit['agent_id'])} ({one_line(hit['source'], 30)})"
            if hit["agent_id"] not in ("main", "notes", "team")
            else hit["source"]
        )
        age = _ago(hit.get("said") or hit["last_active"])
        about = f"  {_KINDS.get(hit['kind'], hit['kind'])} from {source}, {age}"
        lead = (hit["finding_id"] or hit["agent_id"], "cyan")
        say("\n" * bool(at), lead, "  ", status(hit["status"]), (about, "dim"))
        say(hit["text"], indent=2)
        if "reason" in hit:
            say((f"Not current. {hit['reason']}", "yellow"), indent=2)
        for state in dict.fromkeys(file["status"] for file in hit["files"]):
            own = (file for file in hit["files"] if file["status"] == state)
            paths = [f"{file['path']}:{file['lines']}".rstrip(":") for file in own]
            say(status(state), (f": {listing(paths, 4)}", "dim"), indent=2)


def _short(agent_id: str) -> str:
    """Shorten a plain id. Ids with separators start with a timestamp, so a prefix is not unique."""
    return agent_id[:8] if agent_id.isalnum() else agent_id


def _ago(timestamp: str) -> str:
    return duration(time.time() - datetime.fromisoformat(timestamp).timestamp()) + " ago"
