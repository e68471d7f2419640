"""Write the report as one self-contained HTML page."""

import re
import time
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from .. import private_files
from ..errors import ReuseError
from ..store.projects import OpenProject
from ..text import display, markdown
from . import inert_markdown, known, retract_command, wording
from .summary import Report

_FIGURE = re.compile(r"([$<]*\d[\d.,-]*[%kMB]?(?: tokens| [kM]B)?)")


def write(path: str, report: Report, opened: list[OpenProject]) -> None:
    projects = list(map(known.of, opened))
    spawns = [(spawn, project) for project in projects for spawn in project.spawns]
    script = _asset("page.js")
    environment = Environment(
        autoescape=True, finalize=_printable, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "markdown": inert_markdown.render,
        "heading": markdown.plain_heading,
        "whole_figures": _whole_figures,
    }
    parts = environment.from_string(_asset("page.html")).generate(
        report=report,
        projects=projects,
        project_data=[_for_script(project, projects) for project in projects],
        spawns=sorted(spawns, key=lambda pair: -pair[0]["at"])[: known.MOST_BRIEFINGS],
        now=time.time(),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        can_retract=retract_command.is_safe_id,
        display=display,
        wording=wording,
    )
    try:
        with open(path, "w", encoding="utf-8", newline="\n", opener=private_files.opener) as file:
            file.writelines(parts)
    except OSError as error:
        raise ReuseError(f"The page {path} cannot be written: {error.strerror}.") from error


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _printable(value: object) -> object:
    return display.printable(value) if type(value) is str else value


def _whole_figures(text: str) -> Markup:
    """Keep each date, and each number with its unit, on one line."""
    parts, unbroken = (
        _FIGURE.split(display.printable(text)),
        Markup('<span class="figure">{}</span>'),
    )
    return Markup().join(unbroken.format(part) if at % 2 else part for at, part in enumerate(parts))


def _for_script(project: known.Known, projects: list[known.Known]) -> dict[str, object]:
    is_unique = sum(other.name == project.name for other in projects) == 1
    return {
        "name": display.printable(project.name if is_unique else project.folder),
        "checkouts": project.checkouts,
        "retract": project.retract.split(retract_command.ID),
        "files": [(display.printable(path), is_missing) for path, is_missing in project.files],
    }
