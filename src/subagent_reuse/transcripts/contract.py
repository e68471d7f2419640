"""What every client's folder offers. Nothing past this knows a client's format or its tools."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from ..model import Agent, Caller, Knowledge, Spawn, Version
from ..project.project import Project
from .trace import Trace


class UnknownFormatError(Exception):
    """A transcript is of a version that its reader does not know. The text names that version."""


class Transcript(Struct, frozen=True):
    """One stored conversation, or a part of one."""

    client: str
    path: str
    folder: str  # where the client keeps it, or for some clients where it was started
    session: str  # empty if only its content can tell
    agent_id: str  # empty for a main conversation
    size: int
    mtime: float
    stamp: str  # differs whenever it has changed


class Cursor(Struct, frozen=True):
    """Where to go on looking for spawns in a main conversation, if lines have only been added."""

    offset: int = 0
    edges: bytes = b""  # a hash of the bytes at both ends of what was read, to notice a rewrite
    damaged: int = 0  # lines before the offset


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
    damaged: dict[str, int] = {}  # lines, by transcript
    is_no_task: bool = False  # such as a warm-up
    from_start: bool = True  # or else from the request's cursor
    cursor: Cursor = Cursor()
    traces: dict[str, Trace] = {}  # by `trace_key`


class Live(Protocol):
    """The sessions that are going on now."""

    session: str

    def current(self) -> list[Transcript]:
        """Return the calling session's transcripts, as far as that session is known."""

    def recent(self) -> list[Transcript]: ...

    def identify(self, call_id: str) -> Caller | None:
        """Return who made a tool call, if a transcript shows that yet."""

    def is_all_in_session(self, caller: Caller) -> bool:
        """Tell whether `current` finds all of the caller's agents."""


class Client(Protocol):
    name: str

    def transcripts_near(self, project: Project) -> list[Transcript]:
        """Return the transcripts that may be a project's."""

    def all_transcripts(self) -> Iterator[list[Transcript]]:
        """Yield every transcript, in groups that mostly belong to one project."""

    def faults(self) -> list[str]:
        """Return which of its storage cannot even be listed, and why."""

    def home_of(self, transcript: Transcript) -> str:
        """Return the folder that its session was started in, or "" if nothing says."""

    def is_filed_under(self, transcript: Transcript, project: Project) -> bool: ...

    def other_part(self, path: str, like: Transcript) -> Transcript | None: ...

    def read(self, parts: list[Transcript], project: Project, request: Request) -> Parsed:
        """Read one main conversation, or the files that bear one agent's id."""

    def live(self, project: Project, session: str) -> Live: ...

    def can_resume(self, caller: Caller) -> bool: ...

    def resume_call(self, caller: Caller, agent: Agent) -> str:
        """Return, for the model, the call that resumes an agent."""


class Asker(Struct, frozen=True):
    """What a tool call says of itself. `call_id` tells who made it; `session` is only a hint."""

    client: str
    call_id: str = ""
    version: Version = ()
    session: str = ""


def by_conversation(transcripts: Iterable[Transcript]) -> list[list[Transcript]]:
    """Group the files of each agent, keeping their order. A session is a group of its own."""
    groups: dict[tuple[str, str], list[Transcript]] = {}
    for found in transcripts:
        groups.setdefault((found.client, found.agent_id or found.path), []).append(found)
    return list(groups.values())


def size_of(transcripts: Iterable[Transcript]) -> int:
    return sum(transcript.size for transcript in transcripts)


def trace_key(agent: Agent) -> str:
    return f"{agent.transcripts[0]} {agent.own_id}"
