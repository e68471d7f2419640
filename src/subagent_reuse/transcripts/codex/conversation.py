"""Turn the lines of one rollout into events.

A rewound conversation spans several rollouts. The parts of the earlier ones that survived the
rewind are read first.
"""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ... import limits
from ...model import Delegation
from ...text import escaping
from .. import decoding, events
from ..contract import UnknownFormatError
from ..decoding import NULL, decode
from ..events import Event, Turn
from ..links import label
from . import history, records
from .records import Line, Payload, TextBlock, TextItem
from .step import Step

_HISTORY_MODE = "paginated"  # Earlier rollouts do not record what commands printed.
_WANTED = ("response_item", "event_msg", "token_usage_record", "compacted")
_CALLS = ("custom_tool_call", "function_call")
_RESULTS = ("custom_tool_call_output", "function_call_output")
_OUTPUT: Any = str | list[TextBlock]


class Conversation:
    def __init__(self, path: str) -> None:
        self._header = header = records.header(path)
        if header.history_mode != _HISTORY_MODE:
            raise UnknownFormatError(
                f"the unknown storage of Codex {label(header.cli_version)} "
                f"(history_mode {label(header.history_mode) or 'not set'})"
            )
        own = [rollout for rollout in history.of_rollout(path) if rollout.thread_id == header.id]
        self._rollouts = own[::-1] or [history.Rollout(path, header.id, None)]
        self._path = path
        self.damaged = 0
        self.delegation = Delegation(label(header.agent_role) or "default", header.task_name)
        self._step: Step | None = None

    def events(self) -> Iterator[Event]:
        header, self._step = self._header, None
        yield events.Located(0, header.cwd, version=decoding.parse_version(header.cli_version))
        yield from self._inherited()
        # A forked subagent's rollout begins with a copy of its parent's history, which is skipped.
        first_own = header.subagent_history_start_ordinal or 0
        for data in self._lines():
            try:
                line = decode(data, Line)
                if line.type in _WANTED and line.ordinal >= first_own:
                    payload = decode(line.payload, Payload)
                    if payload.thread_id in (None, header.id):
                        yield from self._events_of(line, payload, line.timestamp.timestamp())
            except ValueError:
                self.damaged += bool(data.strip())
        yield from self._end_step()

    def _inherited(self) -> Iterator[Event]:
        """Yield what a fork's parent had done before the fork.

        This reads the parent's rollout, because the fork's copy of it leaves out the commands.
        """
        parent_id, forked_at = self._header.forked_from_id, self._header.timestamp
        found = history.of_thread(parent_id, self._path) if parent_id else []
        rollouts = [rollout for rollout in found if rollout.thread_id == parent_id]
        # Comparing the times also rules out a cycle of forks.
        if not rollouts or records.header(rollouts[-1].path).timestamp >= forked_at:
            return
        for event in Conversation(rollouts[0].path).events():
            if isinstance(event, Turn) and event.at > datetime.fromisoformat(forked_at).timestamp():
                return
            if isinstance(event, events.Inherited):
                yield event
            elif isinstance(event, events.Action):
                yield events.Inherited(event)

    def _lines(self) -> Iterator[bytes]:
        """Yield complete lines. A last line without a newline is still being written: skip it."""
        for path, _, end in self._rollouts:
            with open(path, "rb") as file:
                is_rest = False  # This is the rest of a line that is too long.
                while file.tell() < (math.inf if end is None else end):
                    data = file.readline(limits.LINE_BYTES)
                    is_whole = data.endswith(b"\n")
                    if not is_whole and len(data) < limits.LINE_BYTES:
                        break
                    self.damaged += is_whole and is_rest
                    if is_whole and not is_rest:
                        yield data
                    is_rest = not is_whole

    def _events_of(self, line: Line, payload: Payload, at: float) -> Iterator[Event]:
        if line.type == "response_item":
            yield from self._exchange(line, payload, at)
        elif line.type == "compacted":
            yield from self._end_step()
            # Codex puts a line of its own before the summary.
            yield events.Compacted(at, _text(payload.message).partition("\n")[2])
        elif line.type == "token_usage_record":
            if self._step and payload.usage:
                _add_usage(self._step.turn, payload.usage, payload.model or "")
        elif payload.type == "item_completed":
            yield from self._item(payload, at)
        elif payload.type == "task_started" and self._header.task_name:
            yield events.Prompted(at, self._header.task_name)
        elif payload.type == "task_started" and not self._header.is_delegated:
            yield events.Prompted(at)  # A subagent's message can start a turn too.
        elif payload.type in ("task_complete", "turn_aborted"):
            yield from self._end_step()
            yield events.Rested(at, payload.type == "task_complete" and payload.error == NULL)

    def _exchange(self, line: Line, payload: Payload, at: float) -> Iterator[Event]:
        """Handle a `response_item`: a tool call, a tool result, or a message with a briefing."""
        if payload.type in _CALLS:
            yield from self._begin_step(at, calls=1)
        elif payload.type in _RESULTS and self._step:
            limit = line.metadata.fallback_token_limit_override if line.metadata else None
            self._step.showed(decode(payload.output, _OUTPUT), limit)
        elif payload.role == "developer" and escaping.OPEN.encode() in bytes(payload.content):
            for block in decode(payload.content, list[TextBlock]):
                yield events.Briefed(0, block.text)

    def _item(self, payload: Payload, at: float) -> Iterator[Event]:
        kind = decode(payload.item, records.Item).type
        if kind == "AgentMessage":
            yield from self._begin_step(at)
            yield events.Said(at, decode(payload.item, TextItem).text)
        elif kind == "UserMessage" and self._header.is_delegated:
            yield events.Prompted(at, decode(payload.item, TextItem).text)
        elif kind == "UserMessage":
            yield events.Prompted(at)
        elif kind == "CommandExecution" and self._step:
            self._step.ran(decode(payload.item, records.CommandExecution), at)
        elif kind == "FileChange" and self._step:
            self._step.changed(decode(payload.item, records.FileChange), at, self._header.cwd)

    def _begin_step(self, at: float, calls: int = 0) -> Iterator[Event]:
        if self._step is None or self._step.has_results:
            yield from self._end_step()
            self._step = Step(Turn(at))
            yield self._step.turn
        self._step.turn.calls += calls

    def _end_step(self) -> Iterator[Event]:
        step, self._step = self._step, None
        yield from step.actions() if step else ()


def _text(raw: Any) -> str:
    return "" if raw == NULL else decode(raw, str)


def _add_usage(turn: Turn, usage: records.Usage, model: str) -> None:
    # Only a turn's first usage record counts. A later one is for the request that wrote a
    # compaction's summary.
    if not turn.context:
        turn.model, turn.recorded_output = model, usage.output_tokens
        turn.cache_read = usage.cached_input_tokens
        turn.cache_write = usage.cache_write_input_tokens
        turn.uncached = max(usage.input_tokens - turn.cache_read - turn.cache_write, 0)
