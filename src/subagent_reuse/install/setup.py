"""`setup` and `uninstall`. Each returns its changes in words."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct

from ..config import Config
from ..errors import ReuseError
from ..model import Json
from ..text.display import count
from ..transcripts.decoding import parse_version
from . import client, program, sqlite_notes, start_plugin
from .client import Client
from .marketplace import KEY
from .receipt import Before, Receipts
from .settings import (
    ALLOW,
    PLUGINS,
    PRE_TOOL_USE,
    PROMPT_SUBMIT,
    RULES,
    Settings,
    hook_entry,
    remove_empty,
)


class Outcome(Struct):
    changes: list[str]
    notes: list[str]


def setup(
    config: Config, scope: str, *, hooks: bool, dry_run: bool, prompts: bool = False
) -> Outcome:
    """Everything that can be refused is checked before anything is changed."""
    sqlite_notes.require_fts5()
    path = client.settings_path(config, scope)
    words = program.command(config.data_dir)
    command = program.hook_command(words) if hooks else None
    settings = Settings(path)
    old = client.registration(config, scope)
    entry = (old or {}) | program.server_entry(words)  # It keeps the user's `env`.
    registers = old is None or any(old.get(key) != entry[key] for key in ("command", "args"))
    claude = Client(config)
    listed = hooks and start_plugin.needs_marketplace(parse_version(claude.version()))
    second = _second_way(config, path, command, listed=listed, dry_run=True)
    listed = listed and not second.notes
    receipts = Receipts(config.data_dir)
    before = _take_note(receipts, settings, config, scope)
    edits = _put_in(settings, command, before, listed=listed, prompts=prompts)
    if edits:
        settings.check_writable()
    changes = [f"register the server in {client.servers_path(config, scope)}"] * registers
    changes += edits + second.changes
    if program.is_throwaway():
        changes.insert(
            0, f"copy the program out of the cache, to {program.lasting_folder(config.data_dir)}"
        )
    if dry_run or not changes:
        return Outcome(changes, second.notes)

    receipts.save()
    if program.is_throwaway():
        program.copy_out_of_cache(config.data_dir)
    undo = _register(claude, scope, old, entry) if registers else lambda: None
    try:
        settings = Settings(path)  # The client may have written to it.
        if _put_in(settings, command, before, listed=listed, prompts=prompts):
            settings.save()
    except ReuseError:
        undo()
        raise
    if not second.notes and (failed := _second_way(config, path, command, listed=listed).notes):
        return Outcome([c for c in changes if c not in second.changes], failed)
    return Outcome(changes, second.notes)


def uninstall(config: Config, scopes: Sequence[str], *, dry_run: bool) -> list[str]:
    receipts = Receipts(config.data_dir)
    changes = []
    paths = []
    plans = []
    for scope in scopes:
        path = client.settings_path(config, scope)
        if scope == "user" or path != client.settings_path(config, "user"):
            paths.append(path)
            edits = _take_out(settings := Settings(path), receipts.before.get(path, Before()))
            if edits:
                settings.check_writable()
                plans.append(path)
            changes += edits
    changes += start_plugin.release(config, paths, dry_run=True)
    registered = [scope for scope in scopes if client.registration(config, scope)]
    changes += [f"remove the server from {client.servers_path(config, s)}" for s in registered]
    if dry_run:
        return changes
    # The settings go first: they can be cleaned even if the client is gone.
    for path in plans:
        _take_out(settings := Settings(path), receipts.before.get(path, Before()))
        settings.save()
    start_plugin.release(config, paths, dry_run=False)
    for scope in registered:
        Client(config).unregister(scope)
    for path in plans:
        remove_empty(receipts.before.get(path, Before()).missing)
    return changes


def _take_note(receipts: Receipts, settings: Settings, config: Config, scope: str) -> Before:
    if settings.path not in receipts.before or not (settings.rules() or settings.hooks()):
        others = [client.servers_path(config, scope)] * (scope == "project")
        receipts.before[settings.path] = Before.of(settings, others)
    before = receipts.before[settings.path]
    if not settings.has_plugin(KEY):  # A later setup than the first may be the one to add it.
        before.containers = [name for name in before.containers if name != PLUGINS]
        before.containers += [PLUGINS] * (PLUGINS in settings.get())
    return before


def _second_way(
    config: Config, path: str, command: str | None, *, listed: bool, dry_run: bool = False
) -> Outcome:
    """Most briefings do not need it, so a fault here does not stop setup."""
    try:
        if command is None:
            return Outcome(start_plugin.release(config, [path], dry_run=dry_run), [])
        changes = start_plugin.install(config, path, command, listed=listed, dry_run=dry_run)
    except ReuseError as error:
        return Outcome([], [f"The hook for a subagent's start is left as it was: {error}"])
    return Outcome(changes, [])


def _register(claude: Client, scope: str, old: Json | None, entry: Json) -> Callable[[], None]:
    """Register the server, and return how to undo that."""

    def undo() -> None:
        with suppress(ReuseError):
            claude.unregister(scope)
        if old:
            claude.register(scope, old)

    if old:
        claude.unregister(scope)
    try:
        claude.register(scope, entry)
    except ReuseError:
        if old:
            undo()
        raise
    return undo


def _put_in(
    settings: Settings, command: str | None, before: Before, *, listed: bool, prompts: bool
) -> list[str]:
    hook = hook_entry(command) if command else None
    changes = []
    if missing := [rule for rule in RULES if rule not in settings.rules()]:
        changes.append(f"allow {count(len(missing), 'tool')} in {settings.path}")
    for rule in missing:
        settings.append(ALLOW, rule)
    present = [found for *_, found in settings.hooks()]
    if present != (hook["hooks"] if hook else []):
        settings.remove_hooks()
        if hook:
            settings.append(PRE_TOOL_USE, hook)
        changes.append(
            f"{'install the briefing hook in' if hook else 'remove the hook from'} {settings.path}"
        )
    if settings.set_hook(PROMPT_SUBMIT, command if prompts else None, before.containers):
        changes.append(f"{'brief' if prompts else 'stop briefing'} prompts, in {settings.path}")
    if listed and not settings.has_plugin(KEY):
        settings.enable_plugin(KEY)
        changes.append(f"enable {KEY} in {settings.path}")
    return changes if hook else changes + _disable_plugin(settings, before)


def _take_out(settings: Settings, before: Before) -> list[str]:
    changes = []
    if ours := [rule for rule in settings.rules() if rule not in before.rules]:
        changes.append(f"remove {count(len(ours), 'allow rule')} from {settings.path}")
    for rule in ours:
        settings.remove_rule(rule)
    if settings.hooks():
        changes.append(f"remove the hook from {settings.path}")
        settings.remove_hooks()
    if settings.set_hook(PROMPT_SUBMIT, None, before.containers):
        changes.append(f"stop briefing prompts, in {settings.path}")
    changes += _disable_plugin(settings, before)
    settings.prune(keep=before.containers)
    if before.blank_text is not None and not settings.get():
        settings.text = before.blank_text
    return changes


def _disable_plugin(settings: Settings, before: Before) -> list[str]:
    if not settings.has_plugin(KEY):
        return []
    settings.remove_plugin(KEY, keep=before.containers)
    return [f"remove {KEY} from {settings.path}"]
