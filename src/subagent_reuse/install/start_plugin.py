"""The small plugin that runs the hook at SubagentStart, the second way in for briefings.

That event cannot go in a settings file: clients that do not know it drop the whole file.
"""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

import msgspec

from .. import private_files
from ..config import Config
from ..errors import ReuseError
from ..model import Version
from . import client, marketplace
from .marketplace import KEY, NAME
from .settings import JsonFile, Settings, hook, remove_empty
from .text_file import is_writable

_FIRST_WITH_EVENT = (2, 0, 43)
_FIRST_SEEN_TO_LOAD_IT = (2, 1, 176)


class _Receipt(msgspec.Struct):
    """Kept in the plugin, since one data folder can serve several of the client's profiles."""

    commands: dict[str, str] = {}  # by the settings file that was set up with it, the latest last
    missing: list[str] = []  # files and folders


def folder(config: Config) -> str:
    return os.path.join(config.claude_dir, "skills", NAME)


def has_event(version: Version) -> bool:
    return not version or version >= _FIRST_WITH_EVENT


def needs_marketplace(version: Version) -> bool:
    return _FIRST_WITH_EVENT <= version < _FIRST_SEEN_TO_LOAD_IT


def is_installed(config: Config, version: Version) -> bool:
    """Tell whether a client of this version runs our hook when a subagent starts here."""
    if not has_event(version):
        return False
    if client.has_plugin(config):
        return True
    enabled = client.enabled_plugins(config)
    try:
        is_there = bool(JsonFile(_path(config, "plugin.json")).get("hooks", "SubagentStart"))
        is_listed = enabled.get(KEY) is True and marketplace.is_known(config, folder(config))
    except ReuseError:
        return False
    is_found = not needs_marketplace(version) and enabled.get(f"{NAME}@skills-dir") is not False
    return is_there and (is_listed or is_found)


def install(
    config: Config, settings_path: str, command: str, *, listed: bool, dry_run: bool
) -> list[str]:
    """A dry run raises whatever can be foreseen."""
    receipt = _read_receipt(config)
    if receipt is None:
        made = [*marketplace.paths(config), os.path.dirname(folder(config)), config.claude_dir]
        receipt = _Receipt(missing=[path for path in made if not os.path.lexists(path)])
    receipt.commands.pop(settings_path, None)
    receipt.commands[settings_path] = command
    changes = []
    if _outdated(config, receipt):
        if not is_writable(_path(config, "plugin.json")):
            raise ReuseError(f"{folder(config)} cannot be written.")
        changes.append(f"install the hook for a subagent's start in {folder(config)}")
        if not dry_run:
            _write(config, receipt)
    if listed:
        changes += marketplace.add(config, folder(config), dry_run=dry_run)
    return changes


def release(config: Config, settings_paths: Collection[str], *, dry_run: bool) -> list[str]:
    """Take note that these files lose their hook, and remove the plugin if no other has one."""
    if not os.path.isdir(_path(config, "")):
        return []
    receipt = _read_receipt(config) or _Receipt()
    here = [client.settings_path(config, scope) for scope in client.SCOPES]
    left = {p for p in (*receipt.commands, *here) if p not in settings_paths and _has_hook(p)}
    if left:
        commands = {path: command for path, command in receipt.commands.items() if path in left}
        if commands and not dry_run:
            _write(config, _Receipt(commands, receipt.missing))
        return []
    changes = marketplace.remove(config, dry_run=dry_run)
    if not dry_run:
        try:
            shutil.rmtree(_path(config, ""))
        except OSError as error:
            raise ReuseError(f"{folder(config)} cannot be removed ({error.strerror}).") from error
        remove_empty([folder(config), *receipt.missing])
    return [*changes, f"remove the hook for a subagent's start, {folder(config)}"]


def _path(config: Config, name: str) -> str:
    return os.path.join(folder(config), ".claude-plugin", name)


def _has_hook(settings_path: str) -> bool:
    try:
        return bool(Settings(settings_path).hooks())
    except ReuseError:
        return True  # It may have, once it is mended.


def _read(config: Config, name: str) -> bytes:
    with suppress(OSError), open(_path(config, name), "rb") as file:
        return file.read()
    return b""


def _read_receipt(config: Config) -> _Receipt | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(_read(config, "setup.json"), type=_Receipt)
    return None


def _outdated(config: Config, receipt: _Receipt) -> dict[str, bytes]:
    """Return what each file should hold, if it does not."""
    *_, command = receipt.commands.values()
    about = "Hands a briefing to a subagent as it starts. `subagent-reuse uninstall` removes it."
    author = {"name": "subagent-reuse setup"}
    files = {
        "setup.json": msgspec.to_builtins(receipt),
        "marketplace.json": {
            "name": NAME,
            "owner": author,
            "plugins": [{"name": NAME, "source": "./", "description": about}],
        },
        "plugin.json": {
            "name": NAME,
            # Old clients run a copy, which they renew only for another version.
            "version": f"1.0.0-c{sha256(os.fsencode(command)).hexdigest()[:8]}",
            "description": about,
            "author": author,
            "hooks": {"SubagentStart": [{"hooks": [hook(command)]}]},
        },
    }
    wanted = {name: f"{json.dumps(value, indent=2)}\n".encode() for name, value in files.items()}
    if _read_receipt(config) == receipt:  # in whatever order
        del wanted["setup.json"]
    return {name: data for name, data in wanted.items() if data != _read(config, name)}


def _write(config: Config, receipt: _Receipt) -> None:
    try:
        os.makedirs(_path(config, ""), exist_ok=True)
        for name, data in _outdated(config, receipt).items():
            private_files.replace(_path(config, name), data)
    except OSError as error:
        raise ReuseError(f"{folder(config)} cannot be written ({error.strerror}).") from error
