"""What every client's folder offers. Nothing past this knows a client's format or its tools."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from ..code.project import Project
from ..learn.trace import Trace
from ..model.runs import Caller, Cursor, Knowledge, Run, Spawn, Version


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


class Parsed(Struct):
    agents: list[Knowledge] = []
    main: Knowledge | None = None  # only what is new, unless `from_start`
    spawns: list[Spawn] = []
    damaged: dict[str, int] = {}  # lines, by transcript
    is_no_task: bool = False  # such as a warm-up
    from_start: bool = True
    skimmed: Cursor = Cursor()  # where to go on looking for spawns
    learnt: Cursor = Cursor()  # where to go on learning
    traces: dict[str, Trace] = {}  # by the first transcript and the id; a session's own has none


class Request(Struct):
    """How to read a main conversation. With `learn` unset, only its spawns are wanted."""

    learn: bool = False
    after: Cursor = Cursor()
    earlier: Sequence[Spawn] = ()
    traced: bool = False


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

    def resume_call(self, caller: Caller, run: Run) -> str:
        """Return, for the model, the call that resumes an agent."""


class Asker(Struct, frozen=True):
    """What a tool call says of itself. `call_id` tells who made it; `session` is only a hint."""

    client: str
    call_id: str = ""
    version: Version = ()
    session: str = ""


class HookCall(Struct):
    """What a client's hook was called for."""

    kind: Literal["spawn", "resume", "start", "prompt"]
    caller: Caller
    call_id: str = ""
    text: str = ""  # the task, or the message to a resumed agent
    agent_type: str = ""
    description: str = ""
    agent_id: str = ""  # that is being resumed or has started
    is_fork: bool = False
    isolated: bool = False  # it will work in a checkout of its own
    is_typed: bool = False  # `text` is what the person typed, which is never stored
    caller_keeps: bool = False  # what is added to `text` also stays in the caller's context
    forked_from: dict[str, float] = {}  # sessions whose context it took over, each up to a time
    inherited: list[str] = []  # the keys of the briefings that the subagent's context begins with


class Hook(Protocol):
    """One call of a client's hook."""

    call: HookCall

    def obstacle(self) -> str:
        """Return why the call's text must not be changed, or "". Then it waits for the start."""

    def may_read(self) -> Callable[[str], bool] | None:
        """Return the user's rules on which files may be read, or None if they are not known."""

    def compacted_at(self) -> float:
        """Return when the main conversation was last compacted, or 0."""

    def reply(self, addition: str, notice: str) -> bytes:
        """Return the hook's output: `addition` is for the agent, and `notice` for the user."""


def by_conversation(transcripts: Iterable[Transcript]) -> list[list[Transcript]]:
    """Group the files of each agent, keeping their order. A session is a group of its own."""
    groups: dict[tuple[str, str], list[Transcript]] = {}
    for found in transcripts:
        groups.setdefault((found.client, found.agent_id or found.path), []).append(found)
    return list(groups.values())


def size_of(transcripts: Iterable[Transcript]) -> int:
    return sum(transcript.size for transcript in transcripts)


def trace_key(run: Run) -> str:
    return f"{run.transcripts[0]} {run.own_id}"
