"""Our entries in one of Claude Code's settings files."""

import json
import os
import re
import stat
from contextlib import suppress
from typing import Any, NoReturn

from ..base import private_files
from ..base.errors import ReuseError
from ..service.tools import SERVER_NAME, TOOLS, Json
from . import json_text

RULES = [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOLS]
ALLOW = ("permissions", "allow")
PRE_TOOL_USE = ("hooks", "PreToolUse")
CONTAINERS = {ALLOW: list, ALLOW[:1]: dict, PRE_TOOL_USE: list, PRE_TOOL_USE[:1]: dict}
PLUGINS = "enabledPlugins"

_EMPTY: list[Json] = [{}, {"mcpServers": {}}, {"version": 2, "plugins": {}}]
_BOM = "\ufeff"
_OUR_HOOK = re.compile(r"""subagent[-_]reuse(?:\.exe)?['"]? hook\b""")


def hook(command: str) -> Json:
    # Only keys that every client accepts: old ones drop a whole file over one that they do not.
    return {"type": "command", "command": command, "timeout": 2}


def hook_entry(command: str) -> Json:
    return {"matcher": "Agent|Task|SendMessage", "hooks": [hook(command)]}


class JsonFile:
    """A file that holds one JSON object. A missing or blank one counts as empty."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.original = self._read()
        self.text = (self.original or "").removeprefix(_BOM)
        self.blank_text: str | None = None  # of a file that exists, but holds nothing
        if not self.text.strip():
            self.blank_text = None if self.original is None else self.text
            self.text = "{}\n"
        try:
            value = json.loads(self.text, parse_constant=lambda name: self.refuse(f"holds {name}"))
        except (ValueError, RecursionError) as error:
            self.refuse(f"is not valid JSON ({error})")
        if not isinstance(value, dict):
            self.refuse("does not hold a JSON object")

    def get(self, *path: str) -> Any:
        value = json.loads(self.text)
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def refuse(self, problem: str) -> NoReturn:
        raise ReuseError(f"{self.path} {problem}. It was left untouched: fix it and try again.")

    def check_writable(self) -> None:
        if not is_writable(self.path):
            self.refuse("is read-only")

    def save(self) -> None:
        """Replace the file in one step, keeping its link, mode and BOM."""
        if self._read() != self.original:
            self.refuse("was changed by another program meanwhile")
        target = os.path.realpath(self.path)
        bom = _BOM * (self.original or "").startswith(_BOM)
        try:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            mode = 0o600 if self.original is None else stat.S_IMODE(os.stat(target).st_mode)
            private_files.replace(target, (bom + self.text).encode(), mode)
        except OSError as error:
            self.refuse(f"cannot be written ({error.strerror})")

    def _read(self) -> str | None:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            self.refuse("is not a regular file")
        try:
            with open(self.path, encoding="utf-8", newline="") as file:
                return file.read()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            self.refuse("is not UTF-8 text")
        except OSError as error:
            self.refuse(f"cannot be read ({error.strerror})")


class Settings(JsonFile):
    """Changes are made to `text`, and reach the file with `save`."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        for place, kind in CONTAINERS.items():
            holder = self.get(*place[:-1])
            if isinstance(holder, dict) and not isinstance(holder.get(place[-1], kind()), kind):
                wanted = "a list" if kind is list else "an object"
                self.refuse(f"has a `{'.'.join(place)}` that is not {wanted}")

    def rules(self) -> list[str]:
        return [rule for rule in RULES if rule in (self.get(*ALLOW) or [])]

    def hooks(self) -> list[tuple[int, int, Json]]:
        """Return our hooks, each with its group's place and its place in the group."""
        return [
            (group_at, at, hook)
            for group_at, group in enumerate(self.get(*PRE_TOOL_USE) or [])
            if isinstance(group, dict) and isinstance(group.get("hooks"), list)
            for at, hook in enumerate(group["hooks"])
            if isinstance(hook, dict) and _OUR_HOOK.search(str(hook.get("command")))
        ]

    def append(self, place: tuple[str, str], item: object) -> None:
        if self.get(place[0]) is None:
            self.text = json_text.add(self.text, [], {}, key=place[0])
        if self.get(*place) is None:
            self.text = json_text.add(self.text, place[:1], [], key=place[1])
        self.text = json_text.add(self.text, place, item)

    def remove_rule(self, rule: str) -> None:
        while rule in (allowed := self.get(*ALLOW) or []):
            self.text = json_text.remove(self.text, [*ALLOW, allowed.index(rule)])

    def remove_hooks(self) -> None:
        for group_at, at, _ in reversed(self.hooks()):
            is_alone = len(self.get(*PRE_TOOL_USE)[group_at]["hooks"]) == 1
            inside: json_text.Path = () if is_alone else ("hooks", at)
            self.text = json_text.remove(self.text, [*PRE_TOOL_USE, group_at, *inside])

    def prune(self, keep: list[str]) -> None:
        """Remove the lists and objects that held only our entries."""
        for place, kind in CONTAINERS.items():
            if self.get(*place) == kind() and ".".join(place) not in keep:
                self.text = json_text.remove(self.text, place)

    def has_plugin(self, key: str) -> bool:
        return self.get(PLUGINS, key) is not None

    def enable_plugin(self, key: str) -> None:
        if PLUGINS not in self.get():
            self.text = json_text.add(self.text, [], {}, key=PLUGINS)
        if not isinstance(self.get(PLUGINS), dict):
            self.refuse(f"has a `{PLUGINS}` that is not an object")
        self.text = json_text.add(self.text, [PLUGINS], True, key=key)

    def remove_plugin(self, key: str, keep: list[str]) -> None:
        self.text = json_text.remove(self.text, [PLUGINS, key])
        if not self.get(PLUGINS) and PLUGINS not in keep:
            self.text = json_text.remove(self.text, [PLUGINS])


def is_writable(path: str) -> bool:
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    present = filter(os.path.exists, (folder, target))
    return os.path.isdir(folder) and all(os.access(one, os.W_OK) for one in present)


def remove_empty(paths: list[str]) -> None:
    """Remove files and folders that setup created, unless they have gained other content."""
    for path in paths:
        with suppress(OSError, ReuseError):
            if os.path.isdir(path):
                os.rmdir(path)
            elif JsonFile(path).get() in _EMPTY:
                os.unlink(path)
