"""`setup`, `uninstall` and `doctor` for the clients other than Claude Code."""

import os
import shlex
from collections.abc import Iterator
from typing import Protocol

from ..config import Config
from ..errors import ReuseError
from ..text.display import count
from ..transcripts import enabled_clients, registry
from . import doctor, program, search_path, sqlite_notes
from .codex import Codex
from .doctor import Check
from .opencode import OpenCode
from .plan import Plan
from .setup import Outcome
from .trial import Command


class Other(Protocol):
    title: str
    after_setup: str  # what the user must do once its hook has changed

    def folder(self) -> str:
        """Return where its settings are."""

    def storage(self) -> str: ...

    def put_in(self, plan: Plan, words: list[str], *, hooks: bool, prompts: bool) -> None: ...

    def take_out(self, plan: Plan) -> None: ...

    def server(self, config: Config) -> tuple[str, Command | None, bool]:
        """Return the settings file, our server's command in it, and whether that is turned on."""

    def check_hook(self, config: Config, program: str | None, remedy: str) -> Iterator[Check]: ...


_SKIPPED = "If it is locked, try again. If its version is unknown, update it and subagent-reuse."
OTHERS: dict[str, Other] = {"opencode": OpenCode(), "codex": Codex()}


def setup(config: Config, name: str, *, hooks: bool, prompts: bool, dry_run: bool) -> Outcome:
    """Everything that can be refused is checked before anything is changed."""
    other, plan = OTHERS[name], Plan(config.data_dir)
    sqlite_notes.require_fts5()
    if not _is_present(name):
        raise ReuseError(_absence(name))
    other.put_in(plan, program.command(config.data_dir), hooks=hooks, prompts=prompts)
    notes = [other.after_setup] if hooks and plan.changes else []
    changes = list(plan.changes)
    if enabled_clients.read(config.data_dir).get(name) != other.storage():
        changes.append(f"read {other.title}'s history, in {other.storage()}")
    if program.is_throwaway():
        lasting = program.lasting_folder(config.data_dir)
        changes.insert(0, f"copy the program out of the cache, to {lasting}")
    if changes and not dry_run:
        plan.save_receipts()
        if program.is_throwaway():
            program.copy_out_of_cache(config.data_dir)
        plan.carry_out()
        enabled_clients.put(config.data_dir, name, other.storage())
    return Outcome(changes, list(filter(None, notes)))


def uninstall(config: Config, name: str, *, dry_run: bool) -> list[str]:
    other, plan = OTHERS[name], Plan(config.data_dir)
    other.take_out(plan)
    is_read = name in enabled_clients.read(config.data_dir)
    if not dry_run:
        plan.carry_out()
        if is_read:
            enabled_clients.put(config.data_dir, name, None)
    return plan.changes + [f"stop reading {other.title}'s history"] * is_read


def not_set_up(config: Config) -> list[str]:
    return [
        f"{other.title} is here too. To share findings with it: `{_setup_command(name)}`."
        for name, other in OTHERS.items()
        if name not in enabled_clients.read(config.data_dir) and _is_present(name)
    ]


def still_set_up(config: Config, *, but: str) -> list[str]:
    return [
        f"{other.title} is still set up: `subagent-reuse uninstall --client {name}` undoes that."
        for name, other in OTHERS.items()
        if name != but and name in enabled_clients.read(config.data_dir)
    ]


def examine(config: Config, name: str) -> list[Check]:
    other, remedy = OTHERS[name], f"Run `{_setup_command(name)}`."
    parts: doctor.Parts = {
        "client": lambda _: _client(name),
        "registration": lambda _: _registration(config, other, remedy),
        "hook": lambda _: other.check_hook(config, _program(name), remedy),
        "storage": lambda _: _storage(config, name, remedy),
    }
    return doctor.examine_parts(config, parts)


def _client(name: str) -> Iterator[Check]:
    if not _is_present(name):
        raise ReuseError(_absence(name))
    yield Check("ok", f"{OTHERS[name].title} at {_program(name) or OTHERS[name].folder()}")


def _registration(config: Config, other: Other, remedy: str) -> Iterator[Check]:
    path, command, is_on = other.server(config)
    if command is None:
        yield Check("problem", f"The server is not registered in {path}.", remedy)
        return
    shown = shlex.join(command.words)
    yield doctor.try_server(command, path, shown, remedy, is_trusted=not command.is_in_project)
    if not is_on:
        yield Check("warning", f"{path} turns the server off.", "Remove its `enabled` key.")


def _storage(config: Config, name: str, remedy: str) -> Iterator[Check]:
    other, recorded = OTHERS[name], enabled_clients.read(config.data_dir).get(name)
    if not recorded:
        yield Check("problem", f"{other.title}'s history is not read.", remedy)
        return
    client = registry.clients(config)[name]
    if recorded != other.storage():
        yield Check("warning", f"{recorded} is read, but here it uses {other.storage()}.", remedy)
    if faults := client.faults():
        for fault in faults:
            yield Check("warning", f"Skipped {fault}", _SKIPPED)
    elif os.path.exists(recorded):
        found = count(sum(map(len, client.all_transcripts())), "conversation")
        yield Check("ok", f"{found} in {recorded}")
    else:
        yield Check("warning", f"{recorded} does not exist.", f"Use {other.title} once.")


def _program(name: str) -> str | None:
    return search_path.find(name, os.environ.get("PATH", ""))


def _is_present(name: str) -> bool:
    """Its desktop app or an editor's extension may have brought no command."""
    return bool(_program(name)) or os.path.isdir(OTHERS[name].folder())


def _absence(name: str) -> str:
    return (
        f"Neither the `{name}` command nor {OTHERS[name].folder()} was found. "
        f"Install {OTHERS[name].title}, or put it on your PATH, and try again."
    )


def _setup_command(name: str) -> str:
    return f"subagent-reuse setup --client {name}"
