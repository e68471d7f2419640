"""The commands that share findings."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from .. import config
from ..text.display import count, printable
from . import output

if TYPE_CHECKING:
    from ..team.files import Tally
    from ..team.sharing import Preview, Sharing
    from ..team.sync import Synced

_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_EXAMPLES = "\b\nExamples:\n  subagent-reuse "
_WHAT_LEAVES = (
    "What leaves this machine: subagents' reports, your notes and your retractions, with the paths "
    "and hashes of the files that they rest on. Findings can quote code.\n"
    "What stays: tasks, main conversations, and all from an agent that saw a file which git does "
    "not track or which you have denied. Secrets are redacted by pattern.\n"
    "`sync --dry-run` lists it all."
)


@click.command(epilog=f"{_EXAMPLES}export findings.jsonl")
@click.argument("file", type=click.Path(dir_okay=False, readable=False))
@_json
def export(file: str, as_json: bool) -> None:
    """Write subagents' reports, your notes and your retractions to a file."""
    result = _sharing().export(file)
    if as_json:
        output.as_json(result)
    else:
        _say(
            f"Wrote {_words(result.exported)} to {file}.",
            *_unfit(result.unfit),
            *_kept_in(result.kept_in),
        )


@click.command("import", epilog=f"{_EXAMPLES}import findings.jsonl")
@click.argument("file", type=click.Path(readable=False))
@_json
def import_(file: str, as_json: bool) -> None:
    """Add the findings in an exported file. `forget team` removes them again."""
    result = _sharing().import_(file)
    if as_json:
        output.as_json(result)
    else:
        known = _words(result.known, "")
        _say(f"Imported {_words(result.imported)}." + f" Already here: {known}." * bool(known))


@click.command(epilog=f"{_EXAMPLES}sync --dry-run\n  subagent-reuse sync --auto")
@click.option("--dry-run", is_flag=True, help="Only list what would be sent. Contacts nothing.")
@click.option("--auto", is_flag=True, help="Also have the MCP server repeat it from now on.")
@click.option("--no-auto", is_flag=True, help="Only stop that.")
@click.option("--again", is_flag=True, help="Fetch everything anew, and send what is missing.")
@click.option("--set-up", is_flag=True, help="Only set up or migrate the database, as its owner.")
@click.option("--leave", is_flag=True, help="Withdraw all your role's records, and stop syncing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask at a terminal.")
@_json
def sync(yes: bool, as_json: bool, **modes: bool) -> None:
    """Exchange findings with the team's PostgreSQL database at SUBAGENT_TEAM_URL."""
    chosen = [f"--{name.replace('_', '-')}" for name, is_on in modes.items() if is_on]
    if len(chosen) > 1:
        raise click.UsageError(f"{' and '.join(chosen)} cannot be combined.")
    asks = not yes and sys.stdin is not None and sys.stdin.isatty()

    def announce(preview: "Preview") -> None:
        first = f"First sync of {preview.repository} with {preview.server}"
        click.echo(printable(f"{first}: {_words(preview.would_send)} to send."), err=True)
        click.echo(_WHAT_LEAVES, err=True)
        if asks:
            click.confirm("Go on?", abort=True, err=True)

    result: object
    sharing = _sharing()
    if modes["dry_run"]:
        result = preview = sharing.preview()
        lines = [*_listed(preview)]
    elif modes["no_auto"]:
        sharing.stop_syncing()
        result, lines = {"auto": False}, ["This project is not synced in the background."]
    elif modes["set_up"]:
        server = sharing.set_up()
        result, lines = {"server": server}, [f"The database {server} is ready."]
    elif modes["leave"]:
        if asks:
            click.confirm("Withdraw all that your role has sent?", abort=True, err=True)
        number = sharing.leave()
        result = {"withdrawn": number}
        lines = [f"Withdrew {count(number, 'record')}. This project is no longer synced."]
    else:
        result = synced = sharing.sync(announce, auto=modes["auto"], again=modes["again"])
        lines = [*_synced(synced)]
    if as_json:
        output.as_json(result)
    else:
        _say(*lines)


COMMANDS = (export, import_, sync)


def _listed(preview: "Preview") -> Iterator[str]:
    from ..store.formats.records_1 import RetractionRecord
    from ..team.records import paths_of

    for record in preview.records:
        if isinstance(record, RetractionRecord):
            yield f"retract {record.finding_id}"
            continue
        yield f"{record.kind} on {', '.join(paths_of(record)) or 'no file'}"
        for finding in record.findings:
            words = "\n".join((*finding.headings, finding.text))
            yield f"  {finding.id}"
            yield from (f"    {line}" for line in words.split("\n"))
    yield from _kept_in(preview.kept_in)
    yield from (f"withdraw {key}" for key in preview.withdrawn)
    yield f"Would send {_words(preview.would_send)} of {preview.repository} to {preview.server}."


def _synced(result: "Synced") -> Iterator[str]:
    yield f"Synced {result.repository} with {result.server} as {result.role}."
    sent = "This role may only read" if result.read_only else f"Sent {_words(result.sent)}"
    yield f"{sent}. Received {_words(result.received)}."
    yield from _unfit(result.unfit)
    yield from _kept_in(result.kept_in)
    if result.refused:
        yield f"Refused {count(result.refused, 'record')}:"
        yield from (f"  {reason}." for reason in result.reasons)
    if result.auto:
        yield "The MCP server repeats this if it has the same SUBAGENT_TEAM_URL; see --no-auto."


def _unfit(number: int) -> list[str]:
    return [f"Left out {count(number, 'report')} too large to share."] * bool(number)


def _kept_in(number: int) -> list[str]:
    why = "only findings whose files are all tracked by git, and not denied, may leave"
    return [
        f"Left out {count(number, 'finding')}: {why}. A report must also rest on a file."
    ] * bool(number)


def _words(tally: "Tally", otherwise: str = "nothing") -> str:
    numbers = {
        "finding": tally.findings,
        "retraction": tally.retractions,
        "withdrawal": tally.withdrawals,
    }
    return ", ".join(count(n, noun) for noun, n in numbers.items() if n) or otherwise


def _say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def _sharing() -> "Sharing":
    from ..team.sharing import Sharing

    return Sharing(config.load())
