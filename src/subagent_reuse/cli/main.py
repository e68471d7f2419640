"""The commands and their options."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from .. import __version__, config, limits
from ..errors import InputError, ReuseError
from ..model import DEFAULT_TYPE, Json
from ..text.display import printable
from . import output
from .sharing import COMMANDS as SHARING_COMMANDS

if TYPE_CHECKING:
    from ..store.workspace import Workspace
    from ..tools.service import Service

_SCOPES = click.Choice(["user", "project", "local"])
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_all_projects = click.option("--all-projects", is_flag=True, help="Cover every project.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only say what would change.")
_client = click.option(
    "--client",
    type=click.Choice(["claude", "opencode", "codex"]),
    default="claude",
    show_default=True,
    help="Which coding agent.",
)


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


@cli.command(
    epilog=_examples("setup --dry-run", "setup --scope local --no-hooks", "setup --client codex")
)
@_client
@click.option("--scope", type=_SCOPES, default="user", show_default=True, help="Where it applies.")
@click.option("--no-hooks", is_flag=True, help="Leave out the hook, and so all briefings.")
@click.option("--brief-prompts", is_flag=True, help="Also brief the main conversation.")
@_dry_run
def setup(client: str, scope: str, no_hooks: bool, brief_prompts: bool, dry_run: bool) -> None:
    """Register the server, allow its tools and install the hook."""
    from . import installing

    _check_scope(client, scope)
    if no_hooks and brief_prompts:
        raise click.UsageError("--brief-prompts needs the hook, which --no-hooks leaves out.")
    installing.setup(client, scope, hooks=not no_hooks, prompts=brief_prompts, dry_run=dry_run)


@cli.command(epilog=_examples("uninstall", "uninstall --scope local", "uninstall --client codex"))
@_client
@click.option("--scope", type=_SCOPES, help="Only this scope. Default: all three.")
@_dry_run
def uninstall(client: str, scope: str | None, dry_run: bool) -> None:
    """Remove exactly what setup added. The index stays."""
    from . import installing

    _check_scope(client, scope)
    installing.uninstall(client, scope, dry_run=dry_run)


def _check_scope(client: str, scope: str | None) -> None:
    if client != "claude" and scope not in (None, "user"):
        raise click.UsageError(f"--client {client} has only the user scope.")


@cli.command(epilog=_examples("doctor", "doctor --client opencode"))
@_client
@_json
def doctor(client: str, as_json: bool) -> None:
    """Check every part, and name the remedy for each fault."""
    from . import installing

    sys.exit(0 if installing.doctor(client, as_json=as_json) else 1)


@cli.command(epilog=_examples("demo"))
def demo() -> None:
    """Tell the whole story on a sample project in a temporary folder."""
    from .demo import tell

    tell()


@cli.command(epilog=_examples("scan", "scan --all-projects --json"))
@_all_projects
@click.option("--again", is_flag=True, help="Read every transcript anew. Nothing is lost.")
@_json
def scan(all_projects: bool, again: bool, as_json: bool) -> None:
    """Index the transcripts that have changed. Other commands do so too."""
    with _service() as service, output.progress_bar("Scanning") as meter:
        summary = service.scan(all_projects=all_projects, meter=meter, again=again)
    if as_json:
        output.as_json(summary)
    else:
        output.scanned(summary, None if all_projects else service.config.project_path)


@cli.command(epilog=_examples("agents", "agents --include-done --limit 100"))
@click.option("--include-done", "--all", is_flag=True, help="Also list agents marked done.")
@click.option("-n", "--limit", type=int, help="How many to list. Default: 20.")
@click.option("--offset", type=int, help="How many to skip.")
@_json
def agents(as_json: bool, **arguments: object) -> None:
    """List this project's agents, newest first."""
    _call("list_agents", arguments, as_json)


@cli.command(
    epilog=_examples("show a3f9", "show a3f9 -f src/auth/callback.ts", "show f70922fa1a27")
)
@click.argument("agent_id", metavar="ID")
@_files("Lead with what concerns this file.")
@click.option("-q", "--query", help="Lead with what is about this.")
@click.option("--max-tokens", type=int, help="Default: 8000, or with --json 1500.")
@_json
def show(as_json: bool, **arguments: object) -> None:
    """Show what an agent found and which of its files have changed, or show one finding."""
    from ..search import results

    wanted = printable(str(arguments["agent_id"]))
    with _service() as service:
        finding = service.run(lambda workspace: results.finding_unless_agent(workspace, wanted))
    if finding:
        _print("finding", finding, as_json)
        return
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
@click.option("--max-tokens", type=int, help="Default: 2000.")
@_json
def recall(query: tuple[str, ...], as_json: bool, **arguments: object) -> None:
    """Search what earlier agents were asked and concluded."""
    _call("recall", arguments | {"query": " ".join(query)}, as_json)


@cli.command(epilog=_examples("findings", "findings src/auth/callback.ts"))
@click.argument("file", required=False, type=click.Path(readable=False))
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=50, show_default=True, help="How many."
)
@click.option("--include-retracted", "--all", is_flag=True, help="Also list retracted ones.")
@_json
def findings(file: str | None, limit: int, include_retracted: bool, as_json: bool) -> None:
    """List what is known about a file, a folder or the project, and whether it still holds."""
    from ..search import results

    _run(
        "findings",
        as_json,
        lambda w: results.findings(
            w, printable(file or ""), limit, include_retracted=include_retracted
        ),
    )


@cli.command(
    epilog=_examples(
        'note "Totals are in cents" -f src/cart.ts', 'note "It is 19%" --replaces f3a9'
    )
)
@click.argument("text")
@_files("A file that it is about.")
@click.option("--replaces", metavar="ID", help="The finding that it corrects.")
@_json
def note(text: str, files: tuple[str, ...], replaces: str | None, as_json: bool) -> None:
    """Add a finding of your own, which rests on its files as they are now."""
    from ..store import notes

    _check_text("TEXT", text)
    _run("note", as_json, lambda w: notes.own_note(w, text, files, printable(replaces or "")))


@cli.command(epilog=_examples("retract f3a9", "retract f3a9 --undo"))
@click.argument("finding_id", metavar="ID")
@click.option("--undo", is_flag=True, help="Bring it back.")
@_json
def retract(finding_id: str, undo: bool, as_json: bool) -> None:
    """Withdraw a wrong finding from all results and briefings."""
    from ..store import notes

    _run("retract", as_json, lambda w: notes.retract(w, printable(finding_id), undo=undo))


@cli.command(epilog=_examples('brief "How does src/auth/callback.ts choose where to redirect?"'))
@click.argument("task")
@click.option("--description", default="", help="The spawn's few words.")
@click.option("--agent-type", default=DEFAULT_TYPE, show_default=True, help="Who would do it.")
@_json
def brief(task: str, description: str, agent_type: str, as_json: bool) -> None:
    """Show the briefing that a task would get, or why it would get none."""
    from ..briefing import commands

    _check_text("TASK", task)
    _run("brief", as_json, lambda w: commands.brief(w, task, description, printable(agent_type)))


@cli.command(epilog=_examples("briefings -n 3"))
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=10, show_default=True, help="How many."
)
@_json
def briefings(limit: int, as_json: bool) -> None:
    """Show what the hook added to which spawns, and why the others got nothing."""
    from ..briefing import commands

    _run("briefings", as_json, lambda workspace: commands.briefings(workspace, limit))


@cli.command(epilog=_examples("disable"))
def disable() -> None:
    """Stop all scanning, briefing and sharing for this project. Nothing is erased."""
    print(printable(f"Disabled for {_switch(disabled=True)}. `subagent-reuse enable` undoes this."))


@cli.command(epilog=_examples("enable"))
def enable() -> None:
    """Undo `disable`."""
    print(printable(f"Enabled for {_switch(disabled=False)}."))


def _switch(*, disabled: bool) -> str:
    from ..project.identity import Identities
    from ..project.project import Project

    settings = config.load()
    project = Project(settings.project_path)
    Identities(settings.data_dir).switch(project, disabled=disabled)
    return project.key


@cli.command(epilog=_examples("forget a3f9", "forget main", "forget --all"))
@click.argument("agent_id", metavar="[ID]", required=False)
@click.option("--all", "everyone", is_flag=True, help="Forget all that is known of this project.")
@click.option("--all-projects", is_flag=True, help="With --all: those of every project.")
@_json
def forget(agent_id: str | None, everyone: bool, all_projects: bool, as_json: bool) -> None:
    """Erase agents from the index for good. Their transcripts are not touched.

    The ID `main` stands for all main conversations so far, and `notes` for your own notes.
    """
    if everyone == bool(agent_id and agent_id.strip()) or (all_projects and not everyone):
        raise click.UsageError("Give either an ID or --all.")
    wanted = None if everyone else printable(agent_id or "")
    with _service() as service:
        result = service.forget(wanted, all_projects=all_projects)
    if as_json:
        output.as_json(result)
    else:
        output.forgotten(result.agent_ids, result.still_in)
        if result.withdraws:
            print("The next `sync` withdraws from the team whatever of that was sent.")


@cli.command(epilog=_examples("report", "report --all-projects --html report.html"))
@_all_projects
@click.option(
    "--html", "page", type=click.Path(dir_okay=False), help="Also write a page, with what is known."
)
@_json
def report(all_projects: bool, page: str | None, as_json: bool) -> None:
    """Show the whole bill, what subagent-reuse added to it, and what it saved."""
    from ..report import html, summary
    from . import report_view

    with _service() as service, output.progress_bar("Reading") as meter:
        found, projects = summary.build(service, all_projects=all_projects, meter=meter)
        if page:
            html.write(page, found, projects)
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


for command in SHARING_COMMANDS:
    cli.add_command(command)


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
    if "files" in arguments:
        arguments["files"] = list(arguments["files"])
    with _service() as service:
        _print(tool, service.call(tool, arguments), as_json)


def _run(view: str, as_json: bool, work: "Callable[[Workspace], Json]") -> None:
    with _service() as service:
        _print(
            view, service.run(lambda workspace: work(workspace) | workspace.extra_fields), as_json
        )


def _print(view: str, result: Json, as_json: bool) -> None:
    if as_json:
        output.as_json(result)
    else:
        from . import views

        views.result(view, result)


def _check_text(name: str, text: str) -> None:
    if not 0 < len(text.strip()) <= limits.TEXT_ARGUMENT_CHARS:
        raise InputError(f"{name} must have from 1 to {limits.TEXT_ARGUMENT_CHARS:,} characters.")


@contextmanager
def _service() -> Iterator["Service"]:
    from ..tools.service import Service

    with closing(Service(config.load(), waits=True)) as service:
        yield service
    if aside := service.database.set_aside:
        message = f"The index was damaged, and has been rebuilt. The old one is {aside}"
        print(printable(message), file=sys.stderr)
