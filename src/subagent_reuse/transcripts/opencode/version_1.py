"""Convert OpenCode 1's messages and their parts to the messages of OpenCode 2."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from . import records
from .records import Content, Model, Times, Tokens, ToolMetadata, ToolOutput


class Message(Struct):
    role: str
    time: Times
    agent: str = ""
    model_id: str = field(name="modelID", default="")
    finish: str | None = None
    summary: Any = None  # True if this reply is a compaction's summary
    error: Any = None


class ToolTimes(Struct):
    end: float | None = None


class ToolState(Struct):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    metadata: ToolMetadata | None = None
    time: ToolTimes = field(default_factory=ToolTimes)


class Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    tool: str = ""
    state: ToolState = field(default_factory=ToolState)
    tokens: Tokens = field(default_factory=Tokens)


def convert(old: Message, parts: list[Part]) -> Iterator[records.Message]:
    texts = [part.text for part in parts if part.type == "text" and not part.synthetic]
    if old.role == "user":
        yield records.Message(old.time, "user", text=next(iter(texts), ""))
    elif old.summary is True:
        status = "completed" if old.finish and not old.error else "failed"
        yield records.Message(old.time, "compaction", status=status, summary="\n\n".join(texts))
    else:
        yield from _replies(old, parts)


def _replies(old: Message, parts: list[Part]) -> list[records.Message]:
    """Split a message into one reply for each API request. A `step-start` part begins each."""
    replies: list[records.Message] = []
    for part in parts or [Part("step-start")]:
        if part.type == "step-start" or not replies:
            reply = records.Message(old.time, "assistant", agent=old.agent, error=old.error)
            reply.model = Model(old.model_id)
            replies.append(reply)
        if part.type == "text":
            reply.content.append(Content("text", part.text))
        elif part.type == "tool":
            reply.content.append(_tool_call(part.tool, part.state))
        elif part.type == "step-finish":
            reply.tokens = part.tokens
    return replies


def _tool_call(name: str, old: ToolState) -> Content:
    state = records.ToolState(old.status, old.input, [ToolOutput(old.output)], old.metadata)
    return Content("tool", name=name, state=state, time=Times(completed=old.time.end))
