"""Turn the lines of one conversation into events."""

import re
from collections.abc import Callable
from operator import attrgetter

from ...model import Json, Version
from ...text import escaping, paths
from .. import events
from ..events import Event, Turn
from . import actions, structured
from .actions import FILE_TOOLS, Call
from .lines import SPAWN_TOOLS, Line, blocks, decode_object, integer, mapping, string, text_of

_FORK_DIRECTIVE = "</fork-boilerplate>"
_PARENT = re.compile(r"(?i)main|parent|lead|user|orchestrat|coordinat|caller|^$")
_SHUTDOWN = re.compile(r'\s*<teammate-message[^>]*>\s*\{\s*"type": ?"shutdown_request"')
_CHILD_ID = re.compile(r"agentId: ([\w-]+)")


class Conversation:
    """Calls `emit` with each event. `parent` is the id of the agent that started this one."""

    def __init__(
        self,
        emit: Callable[[Event], None],
        *,
        is_main: bool = False,
        parent: str = "",
        metered: bool = True,
    ) -> None:
        self.is_warm_up = False
        self._emit = emit
        self._is_metered = metered
        self._is_main = is_main
        self._parent = parent
        self._children: set[str] = set()
        self._seen: set[int] = set()
        self._turns: dict[str, Turn] = {}
        self._calls: dict[str, Call] = {}
        self._results: dict[str, Call] = {}
        self._texts: list[str] = []  # consecutive text blocks of one reply
        self._reply_id = ""
        self._prompted = self._inherited = self._spoke_last = False
        self._reported_by = ""  # the name of the tool with which the agent sent its report
        self._setting: tuple[object, object] = (None, None)
        self._cwd = ""
        self._version: Version = ()
        self._at = self._said_at = 0.0

    def feed(self, line: Line) -> None:
        kind = line.type
        if kind in ("user", "assistant"):
            if not self._is_new(line.uuid):
                return
            self._at = line.time or self._at
            if (line.cwd, line.session_id) != self._setting:
                self._track_folder_and_session(line)
            if kind == "user":
                self._user(line)
            elif not self._inherited:
                self._assistant(line)
        elif kind == "attachment":
            self._attachment(line)
        elif kind == "fork-context-ref":
            # The first reply in a fork's transcript is a copy of its parent's, and is skipped.
            self._inherited = True
        elif kind == "system" and line.subtype == "compact_boundary":
            self._compact()

    def end(self) -> None:
        self._flush()
        self._emit(events.Located(self._at))

    def _flush(self) -> None:
        """Emit the buffered text, and the actions of the buffered tool results."""
        self._flush_text()
        if self._results:
            # Results are buffered because they arrive in any order, and because the notice that a
            # read was truncated comes after that read's result.
            for call in sorted(self._results.values(), key=attrgetter("order")):
                for action in actions.of(call):
                    self._emit(action)
            self._results.clear()

    def _flush_text(self) -> None:
        if self._texts:
            self._emit(events.Said(self._said_at, "\n\n".join(self._texts)))
            self._texts = []

    def _is_new(self, identifier: object) -> bool:
        """Tell whether an id is seen for the first time.

        Resuming a session leaves duplicates of lines and tool calls in the transcript.
        """
        if not (identifier and type(identifier) is str):
            return True
        key = hash(identifier)
        if key in self._seen:
            return False
        self._seen.add(key)
        return True

    def _track_folder_and_session(self, line: Line) -> None:
        self._flush_text()
        self._setting = (line.cwd, line.session_id)
        self._cwd = line.cwd if paths.is_absolute(string(line.cwd)) else self._cwd
        self._version = self._version or line.client_version
        self._emit(events.Located(self._at, self._cwd, string(line.session_id), self._version))

    def _user(self, line: Line) -> None:
        self._flush_text()
        self._spoke_last = False
        if line.is_compact_summary:
            summary = "" if self._is_main else text_of(decode_object(line.message).get("content"))
            self._compact(summary)
        if self._is_main and line.is_prompt:
            self._flush()
            self._emit(events.Prompted(self._at))
        if line.is_compact_summary or (self._is_main and not self._calls):
            return
        content = decode_object(line.message).get("content")
        results = [block for block in blocks(content) if block.get("type") == "tool_result"]
        for block in results:
            self._result(block)
        text = "" if self._is_main else text_of(content)
        if text and not (self._prompted or self._turns):
            if not (line.is_meta and text.startswith("<system-reminder>")):
                task = text.rpartition(_FORK_DIRECTIVE)[2].strip().removeprefix("Your directive: ")
                self._prompted, self._inherited, self.is_warm_up = True, False, task == "Warmup"
                self._emit(events.Prompted(self._at, task))
        elif text and not results and not _SHUTDOWN.match(text):
            # A shutdown request does not count as a prompt: it asks for no new report.
            self._reported_by = ""
            self._emit(events.Prompted(self._at))

    def _result(self, block: Json) -> None:
        call_id = string(block.get("tool_use_id"))
        call = self._calls.pop(call_id, None)
        if call is None:
            return
        call.result, call.at = text_of(block.get("content")), self._at
        call.failed = bool(block.get("is_error"))
        if not actions.has_effects(call):
            return
        if call.tool in SPAWN_TOOLS:
            self._children.update(_CHILD_ID.findall(call.result))
        else:
            self._results[call_id] = call

    def _assistant(self, line: Line) -> None:
        message = decode_object(line.message)
        if line.is_api_error_message or message.get("model") == "<synthetic>":
            return
        reply_id = string(message.get("id")) or f"reply {len(self._turns)}"
        if reply_id != self._reply_id:
            self._flush()
            self._reply_id, self._spoke_last = reply_id, False
        if reply_id not in self._turns:
            model, api_id = string(message.get("model")), string(message.get("id"))
            self._turns[reply_id] = Turn(self._at, model, id=api_id)
            self._emit(self._turns[reply_id])
        turn = self._turns[reply_id]
        if self._is_metered:
            _meter(turn, mapping(message.get("usage")))
        for block in blocks(message.get("content")):
            kind = block.get("type")
            if kind == "text":
                self._text(string(block.get("text")), turn)
            elif kind == "tool_use" and self._is_new(block.get("id")):
                self._flush_text()
                self._call(block, turn)
        if not self._is_main:
            goes_on = turn.calls or message.get("stop_reason") == "tool_use"
            is_over = self._spoke_last and not goes_on
            self._emit(events.Rested(self._at, is_over or bool(self._reported_by)))

    def _text(self, text: str, turn: Turn) -> None:
        if text.strip() and self._is_new(self._reply_id + text):
            self._texts.append(text)
            self._said_at = self._said_at if len(self._texts) > 1 else self._at
            self._spoke_last = True
            turn.output_chars += len(text)

    def _call(self, block: Json, turn: Turn) -> None:
        tool, given = string(block.get("name")), mapping(block.get("input"))
        turn.calls += 1
        if self._is_metered:
            turn.output_chars += sum(len(v) for v in given.values() if isinstance(v, str))
        self._spoke_last = False
        if self._reported_by == "SendMessage":
            self._reported_by = ""
        if tool in FILE_TOOLS or (tool in SPAWN_TOOLS and not self._is_main):
            call = Call(len(self._seen), tool, given, self._cwd, self._version)
            self._calls[string(block.get("id"))] = call
            self._children.update(filter(None, [string(given.get("name"))]))
        elif tool == "StructuredOutput" and not self._is_main:
            if text := structured.as_text(given):
                self._reported_by = tool
                self._emit(events.Said(self._at, text, "parent"))
        elif tool in ("SubagentHandback", "SendMessage") and not self._is_main:
            text = string(given.get("message") or given.get("content"))
            to = string(given.get("to") or given.get("recipient"))
            if text.strip() and to not in self._children:  # A message to a child is its task.
                is_report = to == self._parent or bool(_PARENT.search(to))
                self._reported_by = tool if is_report else self._reported_by
                self._emit(events.Said(self._at, text, "parent" if is_report else "peer"))

    def _attachment(self, line: Line) -> None:
        if self._results and b"read_truncation_notice" in bytes(line.attachment)[:200]:
            notice = decode_object(line.attachment)
            reads = [call for call in self._results.values() if call.tool == "Read"]
            named = [
                c for c in reads if string(c.input.get("file_path")) in string(notice.get("banner"))
            ]
            exact = self._results.get(string(notice.get("toolUseID")))
            for call in [exact] if exact else named or reads:
                call.cut_short = True
        elif not (self._turns or self._is_main) and escaping.OPEN.encode() in bytes(
            line.attachment
        ):
            content = decode_object(line.attachment).get("content")
            for text in content if isinstance(content, list) else [content]:
                self._emit(events.Briefed(0, string(text)))

    def _compact(self, summary: str = "") -> None:
        self._flush()
        self._emit(events.Compacted(self._at, summary))


def _meter(turn: Turn, usage: Json) -> None:
    """Count a reply's tokens once, although each of its lines repeats them."""
    if usage:
        turn.uncached = integer(usage.get("input_tokens"))
        turn.cache_read = integer(usage.get("cache_read_input_tokens"))
        turn.cache_write = integer(usage.get("cache_creation_input_tokens"))
        turn.recorded_output = max(turn.recorded_output, integer(usage.get("output_tokens")))
        long = mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
        turn.long_cache_write = min(integer(long), turn.cache_write)
