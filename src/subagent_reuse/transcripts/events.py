"""Client-independent events. Each client's reader turns a conversation into a stream of these."""

from typing import Literal

from msgspec import Struct

from ..model import Version
from ..text.display import CHARS_PER_TOKEN


class Located(Struct):
    """The current working directory, session and client version. Empty fields mean no change."""

    at: float
    cwd: str = ""
    session: str = ""
    version: Version = ()


class Prompted(Struct):
    """The agent got its task or a later prompt. `text` is empty for a main conversation."""

    at: float
    text: str = ""


class Briefed(Struct):
    """The agent received one of our briefings, separately from its prompt."""

    at: float
    text: str


class Turn(Struct):
    """One API request and its reply. A reader may go on filling it in after yielding it."""

    at: float
    model: str = ""
    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    long_cache_write: int = 0  # the part of `cache_write` that is cached for an hour
    recorded_output: int = 0
    output_chars: int = 0
    calls: int = 0
    id: str = ""  # the API's id for the reply, if the client recorded it

    @property
    def context(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    @property
    def output(self) -> int:
        """Return the number of output tokens.

        Clients often record the count as it stood at the start of the reply. If the recorded count
        is far too low for the reply's length, an estimate from that length is used.
        """
        estimate = self.output_chars // CHARS_PER_TOKEN
        return estimate if estimate > 3 * self.recorded_output else self.recorded_output


class Said(Struct):
    at: float
    text: str
    to: Literal["", "parent", "peer"] = ""  # the recipient, if sent with a tool


class Rested(Struct):
    """The agent has given its answer or, if `answered` is false, is still working."""

    at: float
    answered: bool = True


class Compacted(Struct):
    at: float
    summary: str = ""


class Action(Struct, kw_only=True):
    """A tool call that succeeded, or any shell command that ran."""

    at: float
    cwd: str


class Saw(Action):
    """The agent read a file. `lines` is None if the tool result showed no usable lines."""

    path: str
    start: int = 1
    lines: list[str] | None = None
    to_end: bool = False
    trimmed: bool = False  # the result did not show the file's trailing white space


class Wrote(Action):
    path: str
    content: str | None = None  # None if it is not known


class Edited(Action):
    path: str
    old: str
    new: str
    everywhere: bool = False
    # Side effects of some clients' edit tools: see `Edit.apply` in edits.py.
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
    partial_output: str = ""  # what is recorded of the output, if `output` is None
    succeeded: bool = True  # If not, or if it is still running, its effects are not replayed.


class Inherited(Struct):
    """A tool call that a fork's parent made before the fork, and whose result the fork can see."""

    action: Action | None  # None if the parent's transcript is gone
    at: float = 0  # 0, so that the parent's calls do not count towards the fork's start time


Event = Located | Prompted | Briefed | Turn | Said | Rested | Compacted | Action | Inherited
