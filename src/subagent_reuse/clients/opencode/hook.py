"""The calls that our plugin makes. install/opencode_plugin.js is the other side."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Literal

from msgspec import Struct, json

from ...base import config
from ...base.text import printable
from ...model.runs import Caller
from .. import decoding, enrolment
from ..contract import HookCall
from ..links import label
from . import database
from .client import OpenCode, storage
from .records import Message


class _Rule(Struct):
    permission: str
    pattern: str
    action: str


class _Event(Struct):
    kind: Literal["task", "prompt"]
    session: str  # the main conversation's
    cwd: str
    text: str
    worktree: str = ""
    caller: str = ""  # if a subagent is delegating
    call_id: str = ""
    agent_type: str = ""
    description: str = ""
    resumes: str = ""
    rules: list[list[_Rule]] | None = None  # of each agent that will see the briefing


class OpenCodeHook:
    def __init__(self, data: bytes, env: Mapping[str, str]) -> None:
        self._event = event = decoding.decode(data, _Event)
        self._env = env
        self.call = HookCall(
            "prompt" if event.kind == "prompt" else "resume" if event.resumes else "spawn",
            Caller(OpenCode.name, label(event.session), label(event.caller), cwd=event.cwd),
            # Some providers number their calls anew in each session.
            event.call_id and label(f"{event.caller or event.session} {event.call_id}"),
            event.text,
            label(event.agent_type),
            label(event.description),
            printable(event.resumes),
            is_typed=event.kind == "prompt",
            caller_keeps=True,
        )
        if event.kind == "prompt":
            with self._opened() as found:
                shared = found.sharing(event.session)
            self.call.forked_from = {label(other): at / 1000 for other, at in shared.items()}

    def obstacle(self) -> str:
        return ""  # Plugins take turns, so none undoes another's change.

    def may_read(self) -> Callable[[str], bool] | None:
        rule_sets, root = self._event.rules, self._event.worktree
        if not (rule_sets and root):
            return None

        def is_allowed(path: str) -> bool:
            real = os.path.relpath(os.path.realpath(path), os.path.realpath(root))
            names = (os.path.relpath(path, root), real)
            return all(_allows(rules, name) for rules in rule_sets for name in names)

        return is_allowed

    def compacted_at(self) -> float:
        with self._opened() as found:
            for message_id in reversed(found.message_ids(self._event.session)):
                data = found.message(message_id)
                if b'"summary"' in data and (last := decoding.decode(data, Message)).is_compaction:
                    return last.time.created / 1000
        return 0.0

    def reply(self, addition: str, notice: str) -> bytes:
        return json.encode({"addition": addition})

    def _opened(self) -> AbstractContextManager[database.Database]:
        enrolled = enrolment.read(config.load(self._env).data_dir)
        return database.opened(enrolled.get(OpenCode.name) or storage(self._env))


def _allows(rules: list[_Rule], name: str) -> bool:
    """The last rule that matches decides. Without one, OpenCode asks."""
    for rule in reversed(rules):
        if _matches(rule.permission, "read") and _matches(rule.pattern, name):
            return rule.action == "allow"
    return False


def _matches(pattern: str, text: str) -> bool:
    expression = re.escape(pattern.replace("\\", "/")).replace(r"\*", ".*").replace(r"\?", ".")
    flags = re.S | (re.I if os.name == "nt" else 0)
    return bool(re.fullmatch(expression, text.replace("\\", "/"), flags))
