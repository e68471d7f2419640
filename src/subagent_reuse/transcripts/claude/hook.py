"""Claude Code's hook events: SubagentStart, SubagentStop and UserPromptSubmit."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from msgspec import json

from ...config import Config
from ...model import DEFAULT_TYPE, Json
from ...project.project import Project
from ...text import escaping
from ..backwards import lines_with
from ..hooks import HookEvent, Task
from ..links import label
from . import starts
from .lines import decode_object, mapping, records_in, string

# Claude Code submits these messages as prompts too, though the user did not type them.
_NOT_TYPED = ("<task-notification", "<teammate-message", "<system-reminder")
_LAG_SECONDS = 0.3  # A transcript is written up to about 100 ms late.


class ClaudeHook:
    built_in_types = ("general-purpose", "claude", "explore", "plan")
    read_only_types = ("explore", "plan")
    size_encoding = "utf-16-le"

    def __init__(self, given: Json, env: Mapping[str, str]) -> None:
        self._name = string(given.get("hook_event_name"))
        self._transcript = string(given.get("transcript_path"))
        self._env = env
        self.event = HookEvent(
            "start",
            "claude",
            label(given.get("session_id")),
            string(given.get("cwd")),
            label(given.get("agent_id")),
            label(given.get("agent_type")) or DEFAULT_TYPE,
        )

    @classmethod
    def parse(cls, data: bytes, env: Mapping[str, str]) -> Self | None:
        given = decode_object(data)
        hook = cls(given, env)
        event = hook.event
        if hook._name == "UserPromptSubmit":
            event.kind, event.prompt = "prompt", string(given.get("prompt"))
            is_typed = not (event.agent_id or event.prompt.lstrip().startswith(_NOT_TYPED))
            return hook if is_typed else None
        if hook._name == "SubagentStop":
            event.kind = "stop"
        elif hook._name != "SubagentStart":
            return None
        elif any(lines_with(hook._own_transcript, b'"assistant"')):
            event.kind = "resume"
        return hook

    def applies(self, config: Config, project: Project) -> bool:
        """Tell whether `setup` was run for this project, or for all projects.

        Claude Code loads the hook's plugin in every project, even if `setup` was for only one.
        """
        receipt = os.path.join(self._env.get("CLAUDE_PLUGIN_ROOT", ""), ".claude-plugin/setup.json")
        with suppress(OSError):
            if os.path.isabs(receipt):
                with open(receipt, "rb") as file:
                    settings_files = mapping(decode_object(file.read()).get("commands"))
                folders = [os.path.dirname(path) for path in settings_files]
                return any(
                    os.path.realpath(folder) == os.path.realpath(config.claude_dir)
                    or Project(os.path.dirname(folder)).key == project.key
                    for folder in folders
                )
        return True

    def tasks(self, deadline: float) -> list[Task]:
        return starts.find(self._transcript, self.event, self._env, deadline)

    def has_received(self, briefing_hash: str) -> bool:
        deadline = time.monotonic() + _LAG_SECONDS
        while time.monotonic() < deadline:
            for data in lines_with(self._own_transcript, b'"hook_additional_context"'):
                for line in records_in(data):
                    texts = decode_object(line.attachment).get("content") or ()
                    if briefing_hash in (escaping.briefing_hash(string(text)) for text in texts):
                        return True
            time.sleep(0.02)
        return False

    def compacted_at(self) -> float:
        found = lines_with(self._transcript, b'"compact_boundary"')
        lines = (line for data in found for line in records_in(data) if not line.is_sidechain)
        return next((line.time for line in lines if line.subtype == "compact_boundary"), 0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        output = {"hookEventName": self._name, "additionalContext": addition}
        shown = {"systemMessage": notice} if notice else {}
        return json.encode({"hookSpecificOutput": output, **shown})

    @property
    def _own_transcript(self) -> str:
        return os.path.join(
            starts.agents_folder(self._transcript), f"agent-{self.event.agent_id}.jsonl"
        )
