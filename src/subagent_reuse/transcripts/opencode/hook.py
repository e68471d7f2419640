"""Handle the calls from our OpenCode plugin, install/opencode_plugin.js.

Users keep the plugin that an earlier `setup` wrote, so input from older plugins must still parse.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, json

from ... import config
from ...project.project import Project
from .. import decoding, enabled_clients
from ..hooks import HookEvent, Task
from ..links import label
from . import database, deny_rules
from .client import OpenCode, storage


class _Rule(Struct):
    permission: str
    pattern: str
    action: str


class _Input(Struct):
    kind: Literal["task", "prompt"]
    session: str  # the id of the main conversation
    cwd: str
    text: str
    caller: str = ""  # the id of the subagent that is delegating, if one is
    call_id: str = ""
    agent_type: str = ""
    description: str = ""
    resumes: str = ""
    rules: list[list[_Rule]] = []  # of each agent that will see the briefing


class OpenCodeHook:
    built_in_types = ("general", "explore")
    read_only_types = ("explore",)
    size_encoding = "utf-16-le"

    def __init__(self, data: bytes, env: Mapping[str, str]) -> None:
        self._given = given = decoding.decode(data, _Input)
        self._env = env
        self.event = HookEvent(
            "prompt" if given.kind == "prompt" else "resume" if given.resumes else "start",
            OpenCode.name,
            label(given.session),
            given.cwd,
            label(given.resumes),
            label(given.agent_type),
            given.text if given.kind == "prompt" else "",
        )
        self.event.read_rules = tuple(
            deny_rules.for_reading((rule.permission, rule.pattern, rule.action) for rule in rules)
            for rules in given.rules
        )

    def applies(self, config: config.Config, project: Project) -> bool:
        return True

    def tasks(self, deadline: float) -> list[Task]:
        given = self._given
        # Some model providers restart call ids in each session, so prefix the session's id.
        call_id = given.call_id and label(f"{given.caller or given.session} {given.call_id}")
        return [Task(call_id, label(given.description), given.text, label(given.caller))]

    def has_received(self, briefing_hash: str) -> bool:
        return True

    def compacted_at(self) -> float:
        path = enabled_clients.read(config.load(self._env).data_dir).get(OpenCode.name)
        with database.opened(path or storage(self._env)) as found:
            compactions = found.compactions(found.session(self._given.session))
            return max((message.time.created / 1000 for message in compactions), default=0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        return json.encode({"addition": addition})
