"""A run is one conversation's work: who did it, and what it saw."""

import re
from typing import Literal

from msgspec import Struct

from ..base.text import one_line
from .findings import Finding

Status = Literal["fresh", "stale", "deleted", "unverified"]
# Only an agent is listed, routed to or resumed. The others just hold findings.
Role = Literal["agent", "main", "notes", "team"]
Version = tuple[int, ...]

DEFAULT_TYPE = "general-purpose"
UNKNOWN_BRIEFING = "?"  # the key of one that an earlier version saw
NOTES_ID = "own notes"  # of the run that holds what people note. No agent's id has a space.
TEAM_ID = "all received"  # stands for all that came from others, when it is erased


class Span(Struct, frozen=True):
    """Lines of a file: `count` from `start`, or all the rest if `count` is None.

    A `trimmed` span was seen through the shell, which drops leading blank lines and trailing
    white space.
    """

    start: int
    count: int | None
    trimmed: bool = False


class View(Struct, frozen=True):
    """What a run knew of a file from `moment` on. No spans means that it cannot be told.

    A moment is a time in milliseconds, nudged so that it grows with each step of a run.
    """

    moment: int
    spans: tuple[Span, ...] = ()
    digest: bytes = b""
    # Of shell output, which a hook may have replaced: its length, then a few lines' checksums.
    sample: tuple[int, ...] = ()

    @property
    def whole(self) -> bool:
        return any(span.start == 1 and span.count is None for span in self.spans)


class KnownFile(Struct):
    """A run's dealings with one project file."""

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


class Usage(Struct, frozen=True):
    """Token counts as the API recorded them."""

    turns: int = 0
    total: int = 0
    first_request: int = 0
    context: int = 0
    cache_seconds: int = 300


class Delegation(Struct, frozen=True):
    """How an agent was started, as its parent tells it."""

    type: str = ""
    description: str = ""
    name: str = ""
    call_id: str = ""
    returned: bool = False
    resumable: bool = False


class Spawn(Struct):
    """A parent's call that started or resumed an agent, as far as that is known by now."""

    call_id: str
    at: float
    prompt_key: str = ""
    type: str = ""
    description: str = ""
    agent_id: str = ""
    answered: bool = False
    returned_at: float = 0.0


class Cursor(Struct, frozen=True):
    """Where to go on reading a main conversation, if lines have only been added to it."""

    offset: int = 0
    edges: bytes = b""  # tells that from a rewrite
    damaged: int = 0  # lines before the offset
    moment: int = 0
    cwd: str = ""
    origins: tuple[tuple[int, ...], ...] = ()  # of the actions that showed what it still has seen


class Added(Struct, frozen=True):
    """What people have said about an agent."""

    registered_as: str = ""
    done: bool = False
    directory: str | None = None
    last_logged: float = 0.0


class Footprint(Struct, frozen=True):
    """A summary of a run's files, which the store keeps up to date."""

    folders: tuple[str, ...] = ()
    file_count: int = 0
    merkle_root: bytes = b""


class Run(Struct):
    """The plain fields come from the run's own transcript."""

    id: str
    role: Role = "agent"
    client: str = ""
    client_id: str = ""  # the client's id for it, if another agent has taken that here
    version: Version = ()
    session: str = ""
    checkout: str = ""
    transcripts: tuple[str, ...] = ()  # deleted ones too
    title: str = ""  # the task's first words
    prompt_key: str = ""
    started: float = 0.0
    last_turn: float = 0.0
    usage: Usage = Usage()
    briefing_key: str = ""  # of the briefing that its transcript shows, if any
    answered: bool = False  # its transcript ends with a reply
    is_continued: bool = False  # its transcript takes up one that came before
    delegation: Delegation = Delegation()
    added: Added = Added()
    footprint: Footprint = Footprint()

    @property
    def last_active(self) -> float:
        return max(self.last_turn, self.added.last_logged)

    @property
    def finished(self) -> bool:
        return self.answered and self.delegation.returned

    @property
    def type(self) -> str:
        return self.delegation.type or DEFAULT_TYPE

    @property
    def label(self) -> str:
        return self.added.registered_as or self.delegation.description or self.title

    @property
    def source(self) -> str:
        """Say whose words its findings are."""
        names = {"main": "a main conversation", "notes": "the user's notes"}
        return names.get(self.role) or one_line(self.label, 70)

    @property
    def own_id(self) -> str:
        """Return the id by which its client knows it."""
        return self.client_id or self.id

    @property
    def public_id(self) -> str:
        """Return what results give as `agent_id`."""
        return self.id if self.role == "agent" else self.role


class Knowledge(Struct):
    run: Run
    files: dict[str, KnownFile] = {}
    findings: list[Finding] = []


class Caller(Struct, frozen=True):
    """Who is asking. Everything is empty when that is not known."""

    client: str = ""
    session: str = ""
    agent_id: str = ""
    is_subagent: bool = False
    version: Version = ()
    cwd: str = ""
    can_resume: bool = False


def main_id(session: str) -> str:
    return f"main {session}"


def has_short_id(agent_id: str) -> bool:
    """Tell whether an id is of the kind that two agents can get by chance."""
    return bool(re.fullmatch("[0-9a-f]{7,8}", agent_id))
