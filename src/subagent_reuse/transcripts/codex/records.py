"""The records of a rollout file. Only the fields that we use are declared."""

from datetime import datetime
from typing import Any

from msgspec import Raw, Struct, field

from ... import limits
from .. import decoding
from ..decoding import NULL
from ..links import label


class Metadata(Struct):
    fallback_token_limit_override: int | None = None


class Line(Struct):
    timestamp: datetime
    type: str
    payload: Raw
    ordinal: int = 0
    metadata: Metadata | None = None


class HistoryBase(Struct, frozen=True):
    thread_id: str  # identifies the earlier rollout: the last id in its file name
    end_byte_offset: int


class Header(Struct, frozen=True):
    """The payload of the first line."""

    id: str
    cwd: str
    session_id: str = ""
    timestamp: str = ""
    cli_version: str = ""
    history_mode: str = ""
    history_base: HistoryBase | None = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    agent_path: str | None = None
    agent_role: str | None = None
    subagent_history_start_ordinal: int | None = None

    @property
    def is_delegated(self) -> bool:
        started_by = self.source.get("subagent") if isinstance(self.source, dict) else None
        return isinstance(started_by, dict) and "thread_spawn" in started_by

    @property
    def is_internal(self) -> bool:
        """Tell whether Codex started the thread for itself, such as to judge an approval."""
        is_own = isinstance(self.source, dict) and {"subagent", "internal"} & self.source.keys()
        return bool(is_own) and not self.is_delegated

    @property
    def task_name(self) -> str:
        """Return the task's name, which unlike the task's text is not encrypted."""
        return label((self.agent_path or "").rpartition("/")[2].replace("_", " "))


class Usage(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class Payload(Struct):
    """The payload of a later line. Large or varying fields are decoded only when needed."""

    type: str = ""
    role: str | None = None
    thread_id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    item: Raw = NULL
    content: Raw = NULL
    output: Raw = NULL
    message: Raw = NULL
    error: Raw = NULL


class Item(Struct):
    type: str


class TextBlock(Struct):
    text: str = ""


class TextItem(Struct):
    """An item that is a `UserMessage` or an `AgentMessage`."""

    content: list[TextBlock]

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.content if block.text)


class AgentCall(Struct):
    """An item that is a `CollabAgentToolCall`."""

    tool: str = ""
    receiver_thread_ids: list[str] = []
    prompt: str | None = None


class CommandExecution(Struct):
    command: list[str]
    cwd: str
    exit_code: int | None = None
    aggregated_output: str | None = None


class Change(Struct):
    type: str
    content: str | None = None
    unified_diff: str = ""
    move_path: str | None = None


class FileChange(Struct):
    status: str | None = None
    changes: dict[str, Change] = field(default_factory=dict)


def header(path: str) -> Header:
    """Read a rollout's first line. Raise ValueError if that is not a valid header."""
    with open(path, "rb") as file:
        line = decoding.decode(file.readline(limits.LINE_BYTES), Line)
    return decoding.decode(line.payload, Header)
