"""A message as OpenCode 2 stores it, with only the fields that we use. See also version_1.py."""

from typing import Any

from msgspec import Struct, field


class Times(Struct):
    """In milliseconds."""

    created: float = 0
    completed: float | None = None


class CacheTokens(Struct):
    read: float = 0
    write: float = 0


class Tokens(Struct):
    input: float = 0
    output: float = 0
    reasoning: float = 0
    cache: CacheTokens = field(default_factory=CacheTokens)


class ToolMetadata(Struct):
    exit: Any = None
    truncated: Any = None


class ToolOutput(Struct):
    text: str = ""  # An image has none.


class ToolState(Struct):
    status: str = ""
    input: dict[str, Any] | str = {}  # a string if the reply was cut off in mid-call
    content: list[ToolOutput] = []
    metadata: ToolMetadata | None = None


class Content(Struct):
    """A text or a tool call in a reply."""

    type: str
    text: str = ""
    name: str = ""
    state: ToolState = field(default_factory=ToolState)
    time: Times = field(default_factory=Times)


class Model(Struct):
    id: str = ""


class Location(Struct):
    directory: str = ""


class Message(Struct):
    """An `assistant` message is the reply to one request."""

    time: Times
    type: str = ""  # from the row, not from its JSON
    text: str = ""  # of a `user` message
    agent: str = ""
    model: Model = field(default_factory=Model)
    content: list[Content] = []
    tokens: Tokens = field(default_factory=Tokens)
    error: Any = None
    status: str = ""  # of a `compaction`
    summary: str = ""
    location: Location = field(default_factory=Location)  # after a `location-switched`

    @property
    def is_answer(self) -> bool:
        return not (self.error or any(one.type == "tool" for one in self.content))

    @property
    def is_compaction(self) -> bool:
        return self.type == "compaction" and self.status == "completed"
