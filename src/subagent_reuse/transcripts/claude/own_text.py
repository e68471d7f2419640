"""Find what subagent-reuse itself added to a conversation, so that `report` can count its cost."""

from msgspec import json

from ...config import SERVER_NAME
from ...model import Json
from ...text import escaping
from ..trace import OwnText, Trace
from .lines import Line, blocks, decode_object, string, text_of

_NAME, _BRIEFING = SERVER_NAME.encode(), escaping.OPEN.encode()


class OwnTextFinder:
    """Records the size of our own text in a trace. Does nothing without a trace.

    Feed it each line after `Conversation` has had that line, so that the turn count is right.
    """

    def __init__(self, trace: Trace | None) -> None:
        self._trace = trace
        self._seen: set[str] = set()
        self._waiting: set[str] = set()  # calls with no result yet

    def feed(self, line: Line, data: bytes) -> None:
        if self._trace is None or not (self._waiting or _NAME in data or _BRIEFING in data):
            return
        if uuid := string(line.uuid):
            if uuid in self._seen:
                return
            self._seen.add(uuid)
        if line.type == "attachment":
            _attachment(decode_object(line.attachment), self._trace)
        elif line.type in ("assistant", "user"):
            for block in blocks(decode_object(line.message).get("content")):
                self._block(block, self._trace)

    def _block(self, block: Json, trace: Trace) -> None:
        turn = len(trace.turns)
        if block.get("type") == "tool_use" and _is_own_call(block):
            self._waiting.add(string(block.get("id")))
            chars = len(string(block.get("name"))) + _json_chars(block.get("input"))
            trace.own_texts.append(OwnText("call", turn, chars))
        elif (call_id := string(block.get("tool_use_id"))) in self._waiting:
            self._waiting.remove(call_id)
            trace.own_texts.append(OwnText("result", turn, len(text_of(block.get("content")))))


def _attachment(attachment: Json, trace: Trace) -> None:
    turn = len(trace.turns)
    for text in _listed(attachment.get("content")):
        trace.add_briefing_in(string(text))
    if any(SERVER_NAME in string(name) for name in _listed(attachment.get("addedNames"))):
        trace.own_texts.append(OwnText("announcement", turn))
    for definition in blocks(attachment.get("entries")):  # tools loaded by ToolSearch
        if _is_own_tool(definition.get("name")):
            trace.own_texts.append(OwnText("result", turn, _json_chars(definition)))


def _is_own_call(call: Json) -> bool:
    """A deferred tool must first be looked up, and that search is a cost of ours too."""
    is_search = call.get("name") == "ToolSearch" and SERVER_NAME in str(call.get("input"))
    return is_search or _is_own_tool(call.get("name"))


def _is_own_tool(name: object) -> bool:
    return string(name).startswith("mcp__") and f"{SERVER_NAME}__" in string(name)


def _json_chars(value: object) -> int:
    return len(json.encode(value).decode())


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
