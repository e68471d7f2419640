"""`setup` and `uninstall`. Each returns its changes in words."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..base.config import Config
from ..base.errors import ReuseError
from ..base.text import count
from ..service.tools import Json
from . import client, program
from .client import Client
from .receipt import Before, Receipts
from .settings import ALLOW, PRE_TOOL_USE, RULES, JsonFile, Settings, hook_entry


def setup(config: Config, scope: str, *, hooks: bool, dry_run: bool) -> list[str]:
    """Everything that can be refused is checked before anything is changed."""
    path = client.settings_path(config, scope)
    interpreter = program.python(config.data_dir)
    hook = hook_entry(program.hook_command(interpreter)) if hooks else None
    settings = Settings(path)
    before = Before.of(settings, [client.servers_path(config, scope)] * (scope == "project"))
    is_first = not (settings.rules() or settings.hooks())
    edits = _put_in(settings, hook)
    if edits:
        settings.check_writable()
    old = client.registration(config, scope)
    entry = (old or {}) | program.server_entry(interpreter)  # It keeps the user's `env`.
    registers = old is None or any(old.get(key) != entry[key] for key in ("command", "args"))
    claude = Client(config)
    changes = [f"register the server in {client.servers_path(config, scope)}"] * registers + edits
    if program.is_throwaway():
        changes.insert(
            0, f"copy the program out of the cache, to {program.lasting_folder(config.data_dir)}"
        )
    if dry_run or not changes:
        return changes

    receipts = Receipts(config.data_dir)
    if is_first or path not in receipts.before:
        receipts.before[path] = before
    receipts.save()
    if program.is_throwaway():
        program.copy_out_of_cache(config.data_dir)
    undo = _register(claude, scope, old, entry) if registers else lambda: None
    try:
        settings = Settings(path)  # The client may have written to it.
        if _put_in(settings, hook):
            settings.save()
    except ReuseError:
        undo()
        raise
    return changes


def uninstall(config: Config, scopes: Sequence[str], *, dry_run: bool) -> list[str]:
    receipts = Receipts(config.data_dir)
    changes = []
    plans = []
    for scope in scopes:
        path = client.settings_path(config, scope)
        if scope == "user" or path != client.settings_path(config, "user"):
            edits = _take_out(settings := Settings(path), receipts.before.get(path, Before()))
            if edits:
                settings.check_writable()
                plans.append(path)
            changes += edits
    registered = [scope for scope in scopes if client.registration(config, scope)]
    changes += [f"remove the server from {client.servers_path(config, s)}" for s in registered]
    if dry_run:
        return changes
    # The settings go first: they can be cleaned even if the client is gone.
    for path in plans:
        _take_out(settings := Settings(path), receipts.before.get(path, Before()))
        settings.save()
    for scope in registered:
        Client(config).unregister(scope)
    for path in plans:
        _remove_empty(receipts.before.get(path, Before()).missing)
    return changes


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


def _put_in(settings: Settings, hook: Json | None) -> list[str]:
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
    return changes


def _take_out(settings: Settings, before: Before) -> list[str]:
    changes = []
    if ours := [rule for rule in settings.rules() if rule not in before.rules]:
        changes.append(f"remove {count(len(ours), 'allow rule')} from {settings.path}")
    for rule in ours:
        settings.remove_rule(rule)
    if settings.hooks():
        changes.append(f"remove the hook from {settings.path}")
        settings.remove_hooks()
    settings.prune(keep=before.containers)
    if before.blank_text is not None and not settings.get():
        settings.text = before.blank_text
    return changes


def _remove_empty(paths: list[str]) -> None:
    """Remove files and folders that setup created, unless they have gained other content."""
    for path in paths:
        with suppress(OSError, ReuseError):
            if os.path.isdir(path):
                os.rmdir(path)
            elif JsonFile(path).get() in ({}, {"mcpServers": {}}):
                os.unlink(path)
