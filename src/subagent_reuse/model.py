"""What is known about an agent. Every layer speaks in these types, and the index stores them."""

from typing import Literal

from msgspec import Struct

from .base.paths import parent
from .code import merkle

Status = Literal["fresh", "stale", "deleted", "unverified"]
Kind = Literal["task", "learning", "report", "summary", "compaction", "note", "registration"]
Version = tuple[int, ...]

DEFAULT_TYPE = "general-purpose"
ADDED_KINDS = ("note", "registration")  # by people; the rest come from transcripts


class Span(Struct, frozen=True, array_like=True):
    """Lines of a file: `count` from `start`, or all the rest if `count` is None.

    A `trimmed` span was seen through the shell, which drops leading blank lines and trailing
    white space.
    """

    start: int
    count: int | None
    trimmed: bool = False


class View(Struct, frozen=True, array_like=True):
    """What an agent knew of a file from `moment` on. No spans means that it cannot be told.

    A moment is a time in milliseconds, nudged so that it grows with each step of an agent.
    """

    moment: int
    spans: tuple[Span, ...] = ()
    digest: bytes = b""

    @property
    def whole(self) -> bool:
        return any(span.start == 1 and span.count is None for span in self.spans)


class KnownFile(Struct, omit_defaults=True):
    """An agent's dealings with one project file."""

    path: str
    views: list[View]  # oldest first
    lines: int = 0
    chars: int = 0
    modified: bool = False
    in_context: bool = True
    declared: bool = False
    declared_modified: bool = False
    marks: list[bytes] = []  # of the last view: a checksum a line, for each span

    @property
    def view(self) -> View:
        return self.views[-1]

    def view_at(self, moment: int) -> View | None:
        return next((view for view in reversed(self.views) if view.moment <= moment), None)


class Passage(Struct, frozen=True):
    """A paragraph or bullet of an agent's words."""

    kind: Kind
    moment: int
    text: str
    headings: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # named by it or its headings; some may not be real paths


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts as the API recorded them."""

    turns: int = 0
    total: int = 0
    first_request: int = 0
    context: int = 0
    cache_seconds: int = 300


class Agent(Struct, omit_defaults=True):
    id: str
    type: str = ""
    description: str = ""
    title: str = ""  # the task's first words
    name: str = ""
    session: str = ""
    checkout: str = ""
    version: Version = ()
    source: str = ""  # the transcript; empty for an agent that was only registered
    call_id: str = ""
    prompt_key: str = ""
    started: float = 0.0
    last_turn: float = 0.0
    usage: Usage = Usage()
    briefed: bool = False
    resumable: bool = False
    answered: bool = False  # its transcript ends with a reply
    returned: bool = False  # its sidecar or its parent says that it is over

    # What people added.
    registered_as: str = ""
    done: bool = False
    directory: str | None = None
    last_logged: float = 0.0

    # Derived from its files by `Knowledge.summarise`.
    folders: tuple[str, ...] = ()
    file_count: int = 0
    merkle_root: bytes = b""

    @property
    def last_active(self) -> float:
        return max(self.last_turn, self.last_logged)

    @property
    def finished(self) -> bool:
        return self.answered and self.returned

    @property
    def label(self) -> str:
        return self.registered_as or self.description or self.title


class Knowledge(Struct):
    agent: Agent
    files: dict[str, KnownFile] = {}
    passages: list[Passage] = []

    def summarise(self) -> None:
        """Bring the agent's derived fields up to date with its files."""
        folders = {parent(path) for path in self.files}
        if self.agent.directory is not None:
            folders.add(self.agent.directory)
        self.agent.folders = tuple(sorted(folders))
        self.agent.file_count = len(self.files)
        self.agent.merkle_root = merkle.root({p: f.view.digest for p, f in self.files.items()})


class Spawn(Struct, omit_defaults=True):
    """A parent's call that started or resumed an agent."""

    call_id: str
    at: float
    prompt_key: str = ""
    type: str = ""
    description: str = ""
    agent_id: str = ""
    answered: bool = False
    returned_at: float = 0.0


class Caller(Struct, frozen=True):
    """Who is asking. Everything is empty when that is not known."""

    session: str = ""
    agent_id: str = ""
    is_subagent: bool = False
    version: Version = ()
    cwd: str = ""
    resume_tool: str = ""
