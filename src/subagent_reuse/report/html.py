"""The report as one page, with nothing to fetch."""

import json
import re
import time
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files

from .. import private_files
from ..errors import ReuseError
from ..model import Json
from ..text.display import count, printable
from . import charts, retract_command, sections
from .known import Known
from .replay import Outcome
from .summary import Report


def write(
    path: str, report: Report, outcomes: dict[str, list[Outcome]], known: list[Known]
) -> None:
    text = page(report, outcomes, known)
    try:
        with open(path, "w", encoding="utf-8", newline="\n", opener=private_files.opener) as file:
            file.write(text)
    except OSError as error:
        raise ReuseError(f"The page {path} cannot be written: {error.strerror}.") from error


def page(report: Report, outcomes: dict[str, list[Outcome]], known: list[Known]) -> str:
    script = _asset("page.js")
    parts = {
        "title": escape(known[0].name if len(known) == 1 else count(len(known), "project")),
        "made": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "style": _asset("page.css"),
        "script": script,
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
        "cost": sections.cost(report),
        "absent": sections.absent(known),
        "briefings": sections.briefings(report, known),
        "rereading": charts.rereading(report, outcomes),
        "data": _data(known),
    }
    # In one pass, so that people's text is never taken for a placeholder.
    return printable(re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], _asset("page.html")))


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _data(known: list[Known]) -> str:
    projects = [
        {
            "name": printable(_short_name(project.folder, [other.folder for other in known])),
            "retract": project.retract.split(retract_command.ID) if project.retract else None,
            "missing": list(map(printable, project.missing)),
            "findings": list(map(_finding, project.findings)),
        }
        for project in known
        if project.findings
    ]
    # Without a "<", no text can end the element that holds it.
    return json.dumps(projects, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _short_name(folder: str, folders: list[str]) -> str:
    """Return the shortest ending that tells a folder from the others."""
    parts = folder.split("/")
    endings = ("/".join(parts[at:]) for at in reversed(range(len(parts))))
    return next((e for e in endings if sum(f.endswith(f"/{e}") for f in folders) == 1), folder)


def _finding(found: Json) -> Json:
    return {
        "id": found["finding_id"] if retract_command.takes(found["finding_id"]) else "",
        "status": found["status"],
        "source": printable(found["source"]),
        "said": found["said"],
        "text": printable(found["text"]),
        "files": [[printable(f["path"]), f["lines"], f["status"]] for f in found["files"]],
        "omitted": found.get("files_omitted", 0),
    }
