"""Codex's hook events: SubagentStart and UserPromptSubmit.

OpenAI's service encrypts a subagent's task, so that is never read. A briefing goes by the task's
name, and by the user's prompt that led to it.
"""

from contextlib import suppress
from typing import Self

from msgspec import Struct, json

from ...config import Config
from ...project.project import Project
from ..decoding import decode
from ..hooks import HookEvent, Task
from ..links import label
from . import lineage, records
from .client import Codex
from .records import Payload, Words


class _Input(Struct):
    hook_event_name: str
    session_id: str
    cwd: str
    transcript_path: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    prompt: str = ""


class CodexHook:
    built_in_types = ("default", "explorer", "worker")
    read_only_types = ("explorer",)
    size_encoding = "utf-8"  # Codex cuts at 2,500 tokens, which it counts as four bytes each.

    def __init__(self, given: _Input) -> None:
        self._given = given
        self._transcript = given.transcript_path or ""
        self.event = HookEvent("start", Codex.name, label(given.session_id), given.cwd)

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        given = decode(data, _Input)
        hook = cls(given)
        if given.hook_event_name == "UserPromptSubmit" and not given.agent_id:
            hook.event.kind, hook.event.prompt = "prompt", given.prompt
            return hook
        if given.hook_event_name != "SubagentStart" or not given.transcript_path:
            return None
        header = records.header(given.transcript_path)
        hook.event.agent_id = label(header.id)
        hook.event.agent_type = label(given.agent_type) or "default"
        return hook if header.is_delegated else None

    def applies(self, config: Config, project: Project) -> bool:
        return True

    def tasks(self, deadline: float) -> list[Task]:
        name = records.header(self._transcript).task_name
        return [Task(self.event.agent_id, name, self._last_prompt())]

    def has_received(self, briefing_hash: str) -> bool:
        return True

    def compacted_at(self) -> float:
        pieces = lineage.pieces(self._transcript)
        lines = (line for piece in pieces for line in piece.lines_with(b'"compacted"'))
        return next((line.timestamp.timestamp() for line in lines if line.type == "compacted"), 0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        output = {"hookEventName": self._given.hook_event_name, "additionalContext": addition}
        shown = {"systemMessage": notice} if notice else {}
        return json.encode({"hookSpecificOutput": output, **shown})

    def _last_prompt(self) -> str:
        """Return what the user last typed in the main conversation."""
        for piece in lineage.of_thread(self._transcript, self._given.session_id):
            for line in piece.lines_with(b'"UserMessage"'):
                with suppress(ValueError):
                    item = decode(line.payload, Payload).item
                    if decode(item, records.Item).type == "UserMessage":
                        return decode(item, Words).text
        return ""
