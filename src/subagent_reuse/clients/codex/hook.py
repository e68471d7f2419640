"""The hook protocol: SubagentStart and UserPromptSubmit. Both only add a message.

OpenAI's service encrypts a subagent's task, so that is neither read nor changed. A briefing goes
by the task's name, and by the prompt of the person's that led to it.
"""

from contextlib import suppress
from typing import Self

from msgspec import Struct, json

from ...base import prior_work
from ...model.runs import Caller
from ..contract import HookCall
from ..decoding import decode
from ..links import label
from . import lineage, records
from .client import Codex
from .records import Payload, Words


class _Event(Struct):
    hook_event_name: str
    session_id: str
    cwd: str
    transcript_path: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    prompt: str = ""


class CodexHook:
    def __init__(self, event: _Event, call: HookCall) -> None:
        self.call = call
        self._event = event

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        event = decode(data, _Event)
        who = Caller(Codex.name, label(event.session_id), cwd=event.cwd)
        if event.hook_event_name == "UserPromptSubmit" and not event.agent_id:
            call = HookCall("prompt", who, text=event.prompt, is_typed=True)
            call.forked_from = _forked_from(event.transcript_path or "")
            return cls(event, call)
        if event.hook_event_name != "SubagentStart" or not event.transcript_path:
            return None
        header = records.header(event.transcript_path)
        prompt, agent_id = _last_prompt(event.transcript_path, event.session_id), label(header.id)
        kind, name = label(event.agent_type), header.task_name
        call = HookCall("spawn", who, agent_id, prompt, kind, name, agent_id, is_typed=True)
        call.inherited = _briefings_in(event.transcript_path)
        return cls(event, call) if header.is_delegated else None

    def obstacle(self) -> str:
        return ""

    def may_read(self) -> None:
        """A sandbox can deny reading, and a hook is not told where. So there are no outlines."""

    def compacted_at(self) -> float:
        pieces = lineage.pieces(self._event.transcript_path or "")
        lines = (line for piece in pieces for line in piece.lines_with(b'"compacted"'))
        return next((line.timestamp.timestamp() for line in lines if line.type == "compacted"), 0.0)

    def reply(self, addition: str, notice: str) -> bytes:
        output = {"hookEventName": self._event.hook_event_name, "additionalContext": addition}
        return json.encode({"hookSpecificOutput": output, "systemMessage": notice})


def _last_prompt(own_path: str, session: str) -> str:
    """Return what the person last typed in the main conversation."""
    for piece in lineage.of_thread(own_path, session):
        for line in piece.lines_with(b'"UserMessage"'):
            with suppress(ValueError):
                item = decode(line.payload, Payload).item
                if decode(item, records.Item).type == "UserMessage":
                    return decode(item, Words).text
    return ""


def _briefings_in(path: str) -> list[str]:
    """Return the keys of those that a subagent has copied from its parent."""
    keys: list[str] = []
    for line in lineage.Piece(path, "", None).lines_with(prior_work.OPEN.encode()):
        with suppress(ValueError):
            if (payload := decode(line.payload, Payload)).role == "developer":
                blocks = decode(payload.content, list[records.Block])
                keys += filter(None, (prior_work.briefing_key(block.text) for block in blocks))
    return keys


def _forked_from(path: str) -> dict[str, float]:
    found = {}
    for piece in reversed(lineage.pieces(path)[1:]):
        if last := next(piece.lines_with(b'"timestamp"'), None):
            found[label(piece.thread)] = last.timestamp.timestamp()
    return found
