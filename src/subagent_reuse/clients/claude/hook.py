"""The hook protocol: PreToolUse on a spawn or a resume, SubagentStart and UserPromptSubmit."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

from ...base import config
from ...base.text import printable
from ...code.project import Project
from ...model.runs import Caller, Version
from ..contract import HookCall
from ..links import label
from . import caller, read_rules, storage, versions
from .lines import Json, mapping, salvage, string
from .settings import Scopes
from .spawns import SPAWN_TOOLS

_VERSION_IN_ENV = re.compile(r"claude-code[_/](\d+)[-.](\d+)[-.](\d+)")
_CONTEXT_EVENTS = {"start": "SubagentStart", "prompt": "UserPromptSubmit"}
# The client submits these as prompts too.
_NOT_TYPED = ("<task-notification", "<teammate-message", "<system-reminder")


class ClaudeHook:
    def __init__(self, event: Json, call: HookCall, env: Mapping[str, str]) -> None:
        self.call = call
        self._event = event
        self._env = env

    @classmethod
    def parse(cls, data: bytes, env: Mapping[str, str]) -> Self | None:
        event = mapping(json.loads(data.decode("utf-8-sig")))
        name, agent_id = event.get("hook_event_name", "PreToolUse"), label(event.get("agent_id"))
        session, cwd = label(event.get("session_id")), string(event.get("cwd"))
        if name == "SubagentStart":
            call = HookCall("start", Caller(storage.CLIENT, session, cwd=cwd), agent_id=agent_id)
            call.agent_type = label(event.get("agent_type"))
            return cls(event, call, env)
        if name == "UserPromptSubmit":
            prompt, who = string(event.get("prompt")), Caller(storage.CLIENT, session, cwd=cwd)
            if agent_id or prompt.lstrip().startswith(_NOT_TYPED):
                return None
            return cls(event, HookCall("prompt", who, text=prompt, is_typed=True), env)
        given, tool = mapping(event.get("tool_input")), event.get("tool_name")
        text = string(given.get(_text_field(event)))
        resumed = printable(string(given.get("to" if tool == "SendMessage" else "resume")))
        is_ours = tool in SPAWN_TOOLS or (tool == "SendMessage" and resumed)
        if not (name == "PreToolUse" and is_ours and text):
            return None
        kind = label(given.get("subagent_type"))
        call = HookCall(
            "resume" if resumed else "spawn",
            Caller(storage.CLIENT, session, agent_id, cwd=cwd),
            label(event.get("tool_use_id")),
            text,
            kind,
            label(given.get("description") or given.get("summary")),
            resumed,
            # Some clients fork when no type is given.
            is_fork=kind == "fork" or (not kind and env.get("CLAUDE_CODE_FORK_SUBAGENT") == "1"),
            isolated=bool(given.get("isolation")),
        )
        return cls(event, call, env)

    def obstacle(self) -> str:
        return obstacle(self._scopes, self._version(), string(self._event.get("tool_name")))

    def may_read(self) -> Callable[[str], bool] | None:
        return read_rules.may_read(self._scopes)

    def compacted_at(self) -> float:
        from ..backwards import lines_with

        found = lines_with(self._transcript, b'"compact_boundary"')
        lines = (line for data in found for line, _ in salvage(data)[0] if not line.is_sidechain)
        return next((line.time for line in lines if line.subtype == "compact_boundary"), 0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        if name := _CONTEXT_EVENTS.get(self.call.kind):
            output: Json = {"hookEventName": name, "additionalContext": addition}
        else:
            changed = {_text_field(self._event): f"{self.call.text}\n\n{addition}"}
            given = mapping(self._event.get("tool_input"))
            output = {"hookEventName": "PreToolUse", "updatedInput": given | changed}
        shown = {"systemMessage": notice} if notice else {}
        return json.dumps({"hookSpecificOutput": output, **shown}).encode()

    @cached_property
    def _scopes(self) -> Scopes:
        settings = config.load(self._env, cwd=self.call.caller.cwd or None)
        return scopes_for(settings, self._env, self.call.caller.cwd)

    def _version(self) -> Version:
        if found := _VERSION_IN_ENV.match(self._env.get("AI_AGENT", "")):
            # An older client that was started from inside a newer one inherits this.
            return caller.last_version(self._transcript) or tuple(map(int, found.groups()))
        return caller.last_version(self._transcript)

    @property
    def _transcript(self) -> str:
        return string(self._event.get("transcript_path"))


def scopes_for(settings: config.Config, env: Mapping[str, str], cwd: str = "") -> Scopes:
    project = Project(settings.project_path)
    folders = [settings.project_path, project.root, project.key, project.checkout_for(cwd), cwd]
    return Scopes(settings, list(dict.fromkeys(filter(None, folders))), env)


def obstacle(scopes: Scopes, version: Version, tool: str = "Agent") -> str:
    """Return why a call's input must be left as it is, or ""."""
    if versions.ignores_changed_input(version):
        return f"Claude Code {'.'.join(map(str, version))} ignores a changed prompt"
    # When two hooks change a call, the last to finish wins.
    if rivals := scopes.rival_hooks(tool):
        return f"another hook, in {rivals[0]}, may change the same call"
    return ""


def _text_field(event: Json) -> str:
    return "message" if event.get("tool_name") == "SendMessage" else "prompt"
