"""The commands and their options."""

import io
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

import click

from .. import __version__
from ..base import config
from ..base.errors import InputError, ReuseError
from ..base.text import printable
from ..service.tools import Json
from . import output

if TYPE_CHECKING:
    from ..store.database import Database

T = TypeVar("T")

_SCOPES = click.Choice(["user", "project", "local"])
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_all_projects = click.option("--all-projects", is_flag=True, help="Cover every project.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only say what would change.")


def _files(about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind = click.Path(readable=False)
    return click.option(
        "-f", "--file", "files", multiple=True, type=kind, help=f"{about} Repeatable."
    )


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  subagent-reuse {line}" for line in lines)


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples("demo", "--setup", 'route "Fix the redirect" -f src/auth/callback.ts'),
)
@click.version_option(__version__, "-V", "--version", message="subagent-reuse %(version)s")
@click.option("--setup", is_flag=True, expose_value=False, help="The same as the setup command.")
def cli() -> None:
    """Hand what Claude Code's subagents learnt to the next task.

    Without a command it serves MCP over stdio, or at a terminal shows this help. The project is
    the working directory.
    """


@cli.command(epilog=_examples("setup --dry-run", "setup --scope local --no-hooks"))
@click.option("--scope", type=_SCOPES, default="user", show_default=True, help="Where it applies.")
@click.option("--no-hooks", is_flag=True, help="Leave out the hook, and so all briefings.")
@_dry_run
def setup(scope: str, no_hooks: bool, dry_run: bool) -> None:
    """Register the server, allow its tools and install the hook."""
    from ..install import setup
    from . import installing

    changes = setup.setup(config.load(), scope, hooks=not no_hooks, dry_run=dry_run)
    installing.setup(changes, scope, dry_run=dry_run)


@cli.command(epilog=_examples("uninstall", "uninstall --scope local"))
@click.option("--scope", type=_SCOPES, help="Only this scope. Default: all three.")
@_dry_run
def uninstall(scope: str | None, dry_run: bool) -> None:
    """Remove exactly what setup added. The index stays."""
    from ..install import client, setup
    from . import installing

    settings = config.load()
    changes = setup.uninstall(settings, [scope] if scope else client.SCOPES, dry_run=dry_run)
    installing.uninstall(changes, settings.data_dir, dry_run=dry_run)


@cli.command(epilog=_examples("doctor"))
@_json
def doctor(as_json: bool) -> None:
    """Check every part, and name the remedy for each fault."""
    from ..install.doctor import examine
    from . import installing

    findings = examine(config.load())
    is_well = all(finding.status != "problem" for finding in findings)
    if as_json:
        output.as_json({"ok": is_well, "checks": findings})
    else:
        installing.doctor(findings)
    sys.exit(0 if is_well else 1)


@cli.command(epilog=_examples("demo"))
def demo() -> None:
    """Tell the whole story on a sample project in a temporary folder."""
    from .demo import tell

    tell()


@cli.command(epilog=_examples("scan", "scan --all-projects --json"))
@_all_projects
@_json
def scan(all_projects: bool, as_json: bool) -> None:
    """Index the transcripts that have changed. Other commands do so too."""
    from ..service.scans import scan_and_sum_up

    settings = config.load()
    with output.progress_bar("Scanning") as meter:
        summary = _with_index(
            settings, lambda c: scan_and_sum_up(settings, c, all_projects=all_projects, meter=meter)
        )
    if as_json:
        output.as_json(summary)
    else:
        output.scanned(summary, None if all_projects else settings.project_path)


@cli.command(epilog=_examples("agents", "agents --include-done --limit 100"))
@click.option("--include-done", "--all", is_flag=True, help="Also list agents marked done.")
@click.option("-n", "--limit", type=int, help="How many to list. Default: 20.")
@click.option("--offset", type=int, help="How many to skip.")
@_json
def agents(as_json: bool, **arguments: object) -> None:
    """List this project's agents, newest first."""
    _call("list_agents", arguments, as_json)


@cli.command(epilog=_examples("show a3f9", "show a3f9 -f src/auth/callback.ts"))
@click.argument("agent_id", metavar="ID")
@_files("Lead with what concerns this file.")
@click.option("--max-tokens", type=int, help="Default: 8000, or with --json 1500.")
@_json
def show(as_json: bool, **arguments: object) -> None:
    """Show what an agent found, and which of its files have changed."""
    if arguments["max_tokens"] is None and not as_json:
        arguments["max_tokens"] = 8000
    _call("get_context", arguments, as_json)


@cli.command(epilog=_examples('route "Fix the redirect" -f src/auth/callback.ts'))
@click.argument("task")
@_files("A file of the task. Default: the paths in TASK.")
@click.option("-d", "--directory", type=click.Path(readable=False), help="The folder it is about.")
@click.option("--agent-type", help="Default: general-purpose.")
@_json
def route(as_json: bool, **arguments: object) -> None:
    """Say which earlier agent knows a task's files."""
    _call("route_task", arguments, as_json)


@cli.command(epilog=_examples("recall token refresh", "recall redirect -f src/auth"))
@click.argument("query", nargs=-1, required=True)
@_files("Only from agents that dealt with this file.")
@click.option("-n", "--limit", type=int, help="How many results. Default: 5.")
@_json
def recall(query: tuple[str, ...], as_json: bool, **arguments: object) -> None:
    """Search what earlier agents were asked and concluded."""
    _call("recall", arguments | {"query": " ".join(query)}, as_json)


@cli.command(epilog=_examples("briefings -n 3"))
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=10, show_default=True, help="How many."
)
@_json
def briefings(limit: int, as_json: bool) -> None:
    """Show what the hook added to which prompts, newest first."""
    from ..code.project import Project
    from ..store import briefing_log
    from ..store.runs import Store
    from . import views

    settings = config.load()
    key = Project(settings.project_path).key
    entries = _with_index(settings, lambda connection: briefing_log.entries(Store(connection, key)))
    if as_json:
        output.as_json({"total": len(entries), "briefings": entries[:limit]})
    else:
        views.briefings(entries[:limit], len(entries))


@cli.command(epilog=_examples("forget a3f9", "forget --all"))
@click.argument("agent_id", metavar="[ID]", required=False)
@click.option("--all", "everyone", is_flag=True, help="Forget all of this project's agents.")
@click.option("--all-projects", is_flag=True, help="With --all: those of every project.")
@_json
def forget(agent_id: str | None, everyone: bool, all_projects: bool, as_json: bool) -> None:
    """Erase agents from the index for good. Their transcripts are not touched."""
    from ..service.forget import forget

    if everyone == bool(agent_id and agent_id.strip()) or (all_projects and not everyone):
        raise click.UsageError("Give either an ID or --all.")
    settings = config.load()
    wanted = None if everyone else printable(agent_id or "")
    result = _with_index(settings, lambda c: forget(settings, c, wanted, all_projects=all_projects))
    if as_json:
        output.as_json(result)
    else:
        output.forgotten(result.agent_ids, result.still_in)


@cli.command(epilog=_examples("report", "report --all-projects --html report.html"))
@_all_projects
@click.option(
    "--html", "page", type=click.Path(dir_okay=False), help="Also write a page of charts."
)
@_json
def report(all_projects: bool, page: str | None, as_json: bool) -> None:
    """Show what was re-read, and estimate what resuming would have cost."""
    from ..report import html, summary
    from . import report_view

    settings = config.load()
    with output.progress_bar("Replaying") as meter:
        found, outcomes = _with_index(
            settings, lambda c: summary.build(settings, c, all_projects=all_projects, meter=meter)
        )
    if page:
        html.write(page, found, outcomes)
    if as_json:
        output.as_json(found)
    else:
        report_view.show(found, page)


@cli.command(epilog=_examples("completion zsh >> ~/.zshrc"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(cli, {}, "subagent-reuse", "_SUBAGENT_REUSE_COMPLETE", f"{shell}_source")


def run(arguments: list[str]) -> None:
    """Exit with 0, with 1 if the command failed, or with 2 if it was used wrongly."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    if "--setup" in arguments and arguments[0].startswith("-"):
        arguments = ["setup", *(argument for argument in arguments if argument != "--setup")]
    try:
        cli(arguments or ["--help"], prog_name="subagent-reuse", windows_expand_args=False)
    except ReuseError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _call(tool: str, arguments: Json, as_json: bool) -> None:
    from ..service.core import Service

    if "files" in arguments:
        arguments["files"] = list(arguments["files"])
    with closing(Service(config.load(), patient=True)) as service:
        result = service.call(tool, arguments)
        _mention_repair(service.database)
    if as_json:
        output.as_json(result)
    else:
        from . import views

        views.result(tool, result)


def _with_index(settings: config.Config, work: Callable[[sqlite3.Connection], T]) -> T:
    from ..store.database import Database

    with closing(Database(settings.data_dir)) as database:
        result = database.attempt(work)
        _mention_repair(database)
    return result


def _mention_repair(database: "Database") -> None:
    if database.set_aside:
        message = (
            f"The index was damaged, and has been rebuilt. The old one is {database.set_aside}"
        )
        print(printable(message), file=sys.stderr)
