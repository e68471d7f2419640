"""The interface that each client's package (claude/, codex/, opencode/) implements.

Code that uses this interface need not know a client's storage format or tool names.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from ..model import Agent, Caller, Knowledge, Spawn, Version
from ..project.project import Project
from .trace import Trace


class UnknownFormatError(Exception):
    """A transcript's format version is unknown to its reader. The message names that version."""


class Transcript(Struct, frozen=True):
    """One stored conversation, or a part of one."""

    client: str
    path: str
    # Claude Code: the storage folder. OpenCode and Codex: the session's working directory.
    folder: str
    session: str  # empty if the session id is found only inside the file
    agent_id: str  # empty for a main conversation
    size: int
    mtime: float
    stamp: str  # changes whenever the transcript does


class Cursor(Struct, frozen=True):
    """Where to resume looking for spawns in a main conversation's transcript.

    A cursor stays valid only as long as the file is just appended to.
    """

    offset: int = 0
    edges: bytes = b""  # a hash of the bytes at both ends of what was read, to notice a rewrite
    damaged: int = 0  # the number of damaged lines before the offset


class Request(Struct):
    """How to read a main conversation. With `learn` unset, only its spawns are wanted."""

    learn: bool = False
    after: Cursor = Cursor()
    earlier: Sequence[Spawn] = ()  # the spawns before `after`
    traced: bool = False


class Parsed(Struct):
    agents: list[Knowledge] = []
    main: Knowledge | None = None
    spawns: list[Spawn] = []
    damaged: dict[str, int] = {}  # the number of damaged records, by transcript path
    is_no_task: bool = False  # the transcript holds no delegated task, as with a warm-up agent
    from_start: bool = True  # False if reading resumed from the request's cursor
    cursor: Cursor = Cursor()
    traces: dict[str, Trace] = {}  # by `trace_key`


class Live(Protocol):
    """Finds the transcripts of running sessions, and the agent that made a tool call."""

    session: str

    def current(self) -> list[Transcript]:
        """Return the calling session's transcripts, as far as that session is known."""

    def recent(self) -> list[Transcript]: ...

    def identify(self, call_id: str) -> Caller | None:
        """Return who made a tool call, or None if no transcript shows the call yet."""

    def is_all_in_session(self, caller: Caller) -> bool:
        """Tell whether `current` finds all of the caller's agents."""


class Client(Protocol):
    name: str

    def transcripts_near(self, project: Project) -> list[Transcript]:
        """Return the transcripts that may belong to a project."""

    def all_transcripts(self) -> Iterator[list[Transcript]]:
        """Yield every transcript, in groups that mostly belong to one project."""

    def faults(self) -> list[str]:
        """Return a message for each part of the client's storage that cannot be listed."""

    def home_of(self, transcript: Transcript) -> str:
        """Return the folder that the transcript's session was started in, or "" if unknown."""

    def is_filed_under(self, transcript: Transcript, project: Project) -> bool: ...

    def other_part(self, path: str, like: Transcript) -> Transcript | None: ...

    def read(self, parts: list[Transcript], project: Project, request: Request) -> Parsed:
        """Read one main conversation, or all the transcript files that share one agent id."""

    def live(self, project: Project, session: str) -> Live: ...

    def can_resume(self, caller: Caller) -> bool: ...

    def resume_call(self, caller: Caller, agent: Agent) -> str:
        """Return the tool call that resumes an agent, as text to show to the model."""


class Asker(Struct, frozen=True):
    """What an MCP request says about its sender.

    `call_id` is used to identify the calling agent. `session` is only a hint, and can be wrong.
    """

    client: str
    call_id: str = ""
    version: Version = ()
    session: str = ""


def by_conversation(transcripts: Iterable[Transcript]) -> list[list[Transcript]]:
    """Group transcripts by agent, keeping their order. A main conversation is a group of one."""
    groups: dict[tuple[str, str], list[Transcript]] = {}
    for found in transcripts:
        groups.setdefault((found.client, found.agent_id or found.path), []).append(found)
    return list(groups.values())


def size_of(transcripts: Iterable[Transcript]) -> int:
    return sum(transcript.size for transcript in transcripts)


def trace_key(agent: Agent) -> str:
    return f"{agent.transcripts[0]} {agent.own_id}"
