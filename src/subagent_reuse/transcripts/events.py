"""What a client's reader yields: one conversation's steps, in no client's terms."""

from typing import Literal

from msgspec import Struct

from ..model import Version
from ..text.display import CHARS_PER_TOKEN


class Located(Struct):
    """Where the conversation now is. Empty fields say nothing."""

    at: float
    cwd: str = ""
    session: str = ""
    version: Version = ()


class Prompted(Struct):
    """It was given its task or a further prompt. A main conversation's has no text here."""

    at: float
    text: str = ""


class Briefed(Struct):
    """It received one of our briefings, apart from its prompt."""

    at: float
    text: str


class Turn(Struct):
    """One API request and its reply. A reader may go on filling it in after yielding it."""

    at: float
    model: str = ""
    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    long_cache_write: int = 0  # the part of `cache_write` that is kept for an hour
    recorded_output: int = 0
    output_chars: int = 0
    calls: int = 0
    id: str = ""  # the API's id for the reply, if the client recorded it

    @property
    def context(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    @property
    def output(self) -> int:
        """Clients often record the count from the start of a reply. Then it is estimated."""
        estimate = self.output_chars // CHARS_PER_TOKEN
        return estimate if estimate > 3 * self.recorded_output else self.recorded_output


class Said(Struct):
    at: float
    text: str
    to: Literal["", "parent", "peer"] = ""  # if it was sent as a message


class Rested(Struct):
    """It has answered, or with `answered` false has gone on working."""

    at: float
    answered: bool = True


class Compacted(Struct):
    at: float
    summary: str = ""


class Action(Struct, kw_only=True):
    """A tool call that succeeded."""

    at: float
    cwd: str


class Saw(Action):
    """It opened a file. `lines` is None if the result showed none."""

    path: str
    start: int = 1
    lines: list[str] | None = None
    to_end: bool = False
    trimmed: bool = False  # it was not shown what white space the file ends with


class Wrote(Action):
    path: str
    content: str | None = None  # None if it is not known


class Edited(Action):
    path: str
    old: str
    new: str
    everywhere: bool = False
    # What some clients do beyond what the call says.
    curls_quotes: bool = False
    takes_newline: bool = False


class Searched(Action):
    """A search that showed lines. `output` is in grep's form; `target` is where it looked."""

    target: str
    output: str


class Ran(Action):
    """A POSIX shell command. `output` is None if the model was not shown all of it."""

    command: str
    output: str | None


class Inherited(Struct):
    """A fork's context holds the result of this call of its parent's."""

    action: Action | None  # None if the parent's transcript is gone
    at: float = 0  # The fork itself has not begun yet.


Event = Located | Prompted | Briefed | Turn | Said | Rested | Compacted | Action | Inherited
