"""List the start plugin for clients that load plugins only from a marketplace.

`claude plugin marketplace add` makes the same entry. It is not used because some clients also
rewrite the user's settings for it, and the one that uninstalls may be newer than the one set up.
"""

import os
import shutil
import time

from ..config import Config
from . import json_text
from .settings import JsonFile

NAME = "subagent-reuse-start"
KEY = f"{NAME}@{NAME}"

_KNOWN = "known_marketplaces.json"
_INSTALLED = "installed_plugins.json"


def paths(config: Config) -> list[str]:
    """Return what may be created for the plugin's sake, here or by a client, innermost first."""
    return [_path(config, name) for name in (_KNOWN, _INSTALLED, "cache", "data", "")]


def is_known(config: Config, folder: str) -> bool:
    return bool(JsonFile(_path(config, _KNOWN)).get(NAME, "installLocation") == folder)


def add(config: Config, folder: str, *, dry_run: bool) -> list[str]:
    if is_known(config, folder):
        return []
    file = JsonFile(_path(config, _KNOWN))
    file.check_writable()
    if NAME in file.get():
        file.text = json_text.remove(file.text, [NAME])
    entry = {
        "source": {"source": "directory", "path": folder},
        "installLocation": folder,
        "lastUpdated": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()),
    }
    file.text = json_text.add(file.text, [], entry, key=NAME)
    if not dry_run:
        file.save()
    return [f"list that folder as a marketplace in {file.path}"]


def remove(config: Config, *, dry_run: bool) -> list[str]:
    """Remove the entry, and the records and copies that clients have made since."""
    changes = []
    for name, place in ((_KNOWN, [NAME]), (_INSTALLED, ["plugins", KEY])):
        if _mentions_us(path := _path(config, name)) and (file := JsonFile(path)).get(*place):
            file.check_writable()
            file.text = json_text.remove(file.text, place)
            changes.append(f"remove {NAME} from {path}")
            if not dry_run:
                file.save()
    if not dry_run:
        for name in (f"cache/{NAME}", f"data/{NAME}-{NAME}", f"data/{NAME}-skills-dir"):
            shutil.rmtree(_path(config, name), ignore_errors=True)
    return changes


def _path(config: Config, name: str) -> str:
    return os.path.join(config.claude_dir, "plugins", name)


def _mentions_us(path: str) -> bool:
    """A damaged file that has nothing of ours must not stand in the way."""
    try:
        with open(path, "rb") as file:
            return NAME.encode() in file.read()
    except OSError:
        return False
