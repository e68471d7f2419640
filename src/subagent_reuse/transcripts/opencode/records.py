"""The JSON in OpenCode's `message` and `part` rows, as far as it is needed."""

from typing import Any

from msgspec import Struct, field


class Times(Struct):
    """In milliseconds."""

    created: float = 0
    completed: float | None = None
    start: float = 0
    end: float | None = None


class Place(Struct):
    cwd: str = ""


class Message(Struct):
    role: str
    time: Times
    agent: str = ""
    model_id: str = field(name="modelID", default="")
    path: Place = field(default_factory=Place)
    finish: str | None = None
    summary: Any = None  # true of the reply that is a compaction's summary
    error: Any = None

    @property
    def is_compaction(self) -> bool:
        return self.summary is True and bool(self.finish) and not self.error


class Cache(Struct):
    read: float = 0
    write: float = 0


class Tokens(Struct):
    input: float = 0
    output: float = 0
    reasoning: float = 0
    cache: Cache = field(default_factory=Cache)


class Metadata(Struct):
    exit: Any = None
    truncated: Any = None


class State(Struct):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    metadata: Metadata | None = None
    time: Times = field(default_factory=Times)


class Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    tool: str = ""
    state: State = field(default_factory=State)
    tokens: Tokens = field(default_factory=Tokens)
    time: Times = field(default_factory=Times)
