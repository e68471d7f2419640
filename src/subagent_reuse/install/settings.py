"""Our entries in one of Claude Code's settings files."""

import json
import os
import re
from contextlib import suppress
from typing import Any

from ..config import SERVER_NAME
from ..errors import ReuseError
from ..model import Json
from ..tools.catalog import TOOLS
from . import json_text
from .text_file import TextFile

RULES = [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOLS]
ALLOW = ("permissions", "allow")
PRE_TOOL_USE = ("hooks", "PreToolUse")
PROMPT_SUBMIT = ("hooks", "UserPromptSubmit")
CONTAINERS = {ALLOW: list, ALLOW[:1]: dict, PRE_TOOL_USE: list, PRE_TOOL_USE[:1]: dict}
PLUGINS = "enabledPlugins"

_EMPTY: list[Json] = [{}, {"mcpServers": {}}, {"version": 2, "plugins": {}}]
_OUR_HOOK = re.compile(r"""subagent[-_]reuse(?:\.exe)?['"]? hook\b""")


def hook(command: str) -> Json:
    # Only keys that every client accepts: old ones drop a whole file over one that they do not.
    return {"type": "command", "command": command, "timeout": 2}


def hook_entry(command: str) -> Json:
    return {"matcher": "Agent|Task|SendMessage", "hooks": [hook(command)]}


class JsonFile(TextFile):
    """A file that holds one JSON object. A missing or blank one counts as empty."""

    def __init__(self, path: str) -> None:
        super().__init__(path, "{}\n")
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


class Settings(JsonFile):
    """Codex's hooks.json has the same shape."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        for place, kind in CONTAINERS.items():
            holder = self.get(*place[:-1])
            if isinstance(holder, dict) and not isinstance(holder.get(place[-1], kind()), kind):
                wanted = "a list" if kind is list else "an object"
                self.refuse(f"has a `{'.'.join(place)}` that is not {wanted}")

    def rules(self) -> list[str]:
        return [rule for rule in RULES if rule in (self.get(*ALLOW) or [])]

    def hooks(self, event: tuple[str, str] = PRE_TOOL_USE) -> list[tuple[int, int, Json]]:
        """Return our hooks, each with its group's place and its place in the group."""
        groups = self.get(*event)
        return [
            (group_at, at, hook)
            for group_at, group in enumerate(groups if isinstance(groups, list) else [])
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

    def remove_hooks(self, event: tuple[str, str] = PRE_TOOL_USE) -> None:
        for group_at, at, _ in reversed(self.hooks(event)):
            is_alone = len(self.get(*event)[group_at]["hooks"]) == 1
            inside: json_text.Path = () if is_alone else ("hooks", at)
            self.text = json_text.remove(self.text, [*event, group_at, *inside])

    def set_hook(self, event: tuple[str, str], command: str | None, keep: list[str]) -> bool:
        """Give an event this one hook of ours, or none. Return whether that is a change.

        `keep` names the lists that stay when they are empty, and is brought up to date.
        """
        present, name = self.hooks(event), ".".join(event)
        if [found for *_, found in present] == ([hook(command)] if command else []):
            return False
        holder = self.get(event[0]) or {}
        if not isinstance(holder.get(event[1], []), list):
            self.refuse(f"has a `{name}` that is not a list")
        if not present:
            keep[:] = [other for other in keep if other != name] + [name] * (event[1] in holder)
        if command and len(present) == 1:  # In its place: Codex trusts the others by theirs.
            group = (*event, present[0][0], "hooks")
            self.text = json_text.replace(self.text, [*group, present[0][1]], hook(command))
            return True
        self.remove_hooks(event)
        if command:
            self.append(event, {"hooks": [hook(command)]})
        elif not self.get(*event) and name not in keep:
            self.text = json_text.remove(self.text, event)
        return True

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


def remove_empty(paths: list[str]) -> None:
    """Remove files and folders that setup created, unless they have gained other content."""
    for path in paths:
        with suppress(OSError, ReuseError):
            if os.path.isdir(path):
                os.rmdir(path)
            elif JsonFile(path).get() in _EMPTY:
                os.unlink(path)
