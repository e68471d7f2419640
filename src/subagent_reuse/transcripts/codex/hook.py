"""Codex's hook events: SubagentStart and UserPromptSubmit.

Codex has two protocols for starting a subagent, and which is used depends on the model. In the
current one, OpenAI's service encrypts the task, so the hook cannot read it. In the older one the
task is plain text.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Self, TypeVar

from msgspec import Struct, json

from ...config import Config
from ...project.project import Project
from ...text import escaping
from ..decoding import decode
from ..hooks import HookEvent, Task
from ..links import label
from . import history, records
from .client import Codex
from .history import Rollout
from .records import Header, Line, Payload

T = TypeVar("T")

_POLL_SECONDS = 0.02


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
    size_encoding = "utf-8"  # Codex cuts a hook's output at 10,000 bytes.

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
        header = records.header(self._transcript)
        if header.task_name:
            return [self._hidden_task(header)]
        return self._plain_task(header, deadline)

    def has_received(self, briefing_hash: str) -> bool:
        return True

    def compacted_at(self) -> float:
        lines = history.lines_with(history.of_rollout(self._transcript), '"compacted"')
        return next((line.timestamp.timestamp() for line in lines if line.type == "compacted"), 0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        output = {"hookEventName": self._given.hook_event_name, "additionalContext": addition}
        shown = {"systemMessage": notice} if notice else {}
        return json.encode({"hookSpecificOutput": output, **shown})

    def _hidden_task(self, header: Header) -> Task:
        """Describe an encrypted task by its name and the user's last prompt in the main thread.

        Forking is this protocol's default, so a fork is briefed like any other subagent.
        """
        task = Task(self.event.agent_id, header.task_name, is_hidden=True)
        main = history.of_thread(self._given.session_id, self._transcript)
        if latest := next(_items(main, "UserMessage", records.TextItem), None):
            line, prompt = latest
            # If the user's prompt got a briefing, a fork already has those findings.
            if not (header.forked_from_id and _is_briefed_since(main, line)):
                task.prompt = prompt.text
        return task

    def _plain_task(self, header: Header, deadline: float) -> list[Task]:
        """Read an unencrypted task from the parent's rollout, waiting for the call to appear."""
        parent = history.of_thread(header.parent_thread_id or header.session_id, self._transcript)
        while True:
            for _, call in _items(parent, "CollabAgentToolCall", records.AgentCall):
                if call.tool == "spawn_agent" and header.id in call.receiver_thread_ids:
                    is_fork = bool(header.forked_from_id)
                    return [Task(self.event.agent_id, prompt=call.prompt or "", is_fork=is_fork)]
            if time.monotonic() > deadline:
                return []
            time.sleep(_POLL_SECONDS)


def _items(rollouts: list[Rollout], kind: str, shape: type[T]) -> Iterator[tuple[Line, T]]:
    """Yield the completed items of one kind, last first."""
    for line in history.lines_with(rollouts, f'"{kind}"'):
        with suppress(ValueError):
            item = decode(line.payload, Payload).item
            if decode(item, records.Item).type == kind:
                yield line, decode(item, shape)


def _is_briefed_since(rollouts: list[Rollout], prompt: Line) -> bool:
    for line in history.lines_with(rollouts, escaping.OPEN):
        with suppress(ValueError):
            if decode(line.payload, Payload).role == "developer":
                return line.timestamp >= prompt.timestamp
    return False
