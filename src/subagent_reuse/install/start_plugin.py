"""The small plugin that runs our hook when one of Claude Code's subagents starts or stops.

SubagentStart and SubagentStop hooks cannot go in a settings file, because Claude Code versions that
do not know those events ignore the whole file, deny rules included. Claude Code loads a plugin in
`skills/` for every project. So the plugin lists the settings files that were set up, and the hook
does nothing in projects that those files do not cover.
"""

import json
import os
from contextlib import suppress

import msgspec

from .. import __version__
from ..config import Config
from ..errors import ReuseError
from . import hooks
from .json_file import JsonFile
from .plan import Plan, missing
from .settings_file import TextFile

NAME = "subagent-reuse-start"
ID = f"{NAME}@skills-dir"
MARKETPLACE_ID = f"{NAME}@{NAME}"  # Version 0.1 also listed it in a marketplace, for old clients.


class _Receipt(msgspec.Struct):
    """The plugin's `setup.json`. The hook reads it to decide whether it applies to a project."""

    commands: dict[str, str] = {}  # the hook's command by settings file path, newest last
    missing: list[str] = []  # files and folders that were created for the plugin


def folder(config: Config) -> str:
    return os.path.join(config.claude_dir, "skills", NAME)


def manifest_path(config: Config) -> str:
    return _path(config, "plugin.json")


def put(plan: Plan, config: Config, commands: dict[str, str]) -> None:
    """Record the hook's command for each settings file in `commands`; "" removes the record.

    The plugin runs the most recently recorded command, and is deleted when no record is left.
    """
    receipt_file, manifest = TextFile(_path(config, "setup.json")), TextFile(manifest_path(config))
    try:
        old = msgspec.json.decode(receipt_file.text, type=_Receipt)
    except msgspec.DecodeError:
        made = (_path(config), _plugins_path(config, "data"))  # Claude Code creates `data`.
        old = _Receipt(missing=list(dict.fromkeys(path for one in made for path in missing(one))))
    others = {p: c for p, c in old.commands.items() if p not in commands and os.path.exists(p)}
    new = _Receipt(others | {path: c for path, c in commands.items() if c}, old.missing)
    _remove_marketplace(plan, config)
    if not new.commands:
        plan.delete(_path(config), f"remove the hook for subagents, {folder(config)}")
        plan.delete(_plugins_path(config, "data", f"{NAME}-skills-dir"))
        plan.created += [folder(config), *old.missing]
        return
    text = _manifest([*new.commands.values()][-1])
    if new != old or manifest.text != text:
        receipt_file.text, manifest.text = _text(msgspec.to_builtins(new)), text
        verb = "install" if any(commands.values()) else "update"
        plan.change(receipt_file)
        plan.change(manifest, f"{verb} the hook for subagents in {folder(config)}")


def _manifest(command: str) -> str:
    return _text(
        {
            "name": NAME,
            "version": __version__,
            "description": "Briefs subagents. `subagent-reuse uninstall` removes it.",
            "author": {"name": "subagent-reuse setup"},
            "hooks": dict.fromkeys(("SubagentStart", "SubagentStop"), (hooks.group(command),)),
        }
    )


def _remove_marketplace(plan: Plan, config: Config) -> None:
    """Remove version 0.1's marketplace by editing Claude Code's files directly.

    `claude plugin marketplace remove` would also reformat the user's settings.
    """
    entries = {
        "known_marketplaces.json": (NAME,),
        "installed_plugins.json": ("plugins", MARKETPLACE_ID),
    }
    for name, keys in entries.items():
        with suppress(ReuseError):  # A file that the client cannot read lists nothing.
            file = JsonFile(_plugins_path(config, name))
            file.kept = ["plugins"]
            if file.remove(keys):
                plan.change(file, f"remove {NAME} from {file.path}")
    plan.delete(_path(config, "marketplace.json"))
    plan.delete(_plugins_path(config, "cache", NAME))
    plan.delete(_plugins_path(config, "data", f"{NAME}-{NAME}"))


def _text(value: object) -> str:
    return f"{json.dumps(value, indent=2)}\n"


def _path(config: Config, *names: str) -> str:
    return os.path.join(folder(config), ".claude-plugin", *names)


def _plugins_path(config: Config, *names: str) -> str:
    return os.path.join(config.claude_dir, "plugins", *names)
