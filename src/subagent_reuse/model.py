"""The types that every part of the program uses.

The index and the journal store these as they are. A field with a default can be added freely; any
other change needs a migration in `store/`.
"""

from hashlib import sha256
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from .text.markdown import plain_heading

Json = dict[str, Any]
Version = tuple[int, ...]
FileStatus = Literal["fresh", "stale", "deleted", "unverified"]
Status = Literal["current", "stale", "unverified"]
# Only records with the role "agent" are listed, routed to or resumed. The other roles just hold
# findings: a main conversation's, the user's notes, or those received from a team.
Role = Literal["agent", "main", "notes", "team"]
Kind = Literal[
    "summary",  # an agent's latest report, or a final answer in a main conversation
    "report",  # an earlier report of an agent that was resumed
    "note",
    "learning",  # a remark that an agent made while working, outside its report
    "compaction",  # the summary that replaced an agent's context
    "task",
    "registration",  # the task of an agent that was registered by hand
]

FINDING_KINDS = ("summary", "report", "note")
TASK_KINDS = ("task", "registration")
ADDED_KINDS = ("note", "registration")  # People add these. The rest come from transcripts.

DEFAULT_TYPE = "general-purpose"
NOTES_ID = "own notes"  # the pseudo-agent with the user's notes. No real id has a space.


class Span(Struct, frozen=True, omit_defaults=True):
    """Lines of a file: `count` lines from `start`, or all the rest if `count` is None.

    A `trimmed` span was seen through the shell, which drops leading blank lines and trailing
    white space.
    """

    start: int
    count: int | None
    trimmed: bool = False


class View(Struct, frozen=True, omit_defaults=True):
    """A hash of the lines that an agent saw of a file. Empty `spans` means the text is unknown.

    A *moment*, here and elsewhere, is a Unix time in milliseconds. It is raised where needed so
    that each step in a transcript is later than the one before.
    """

    moment: int
    spans: tuple[Span, ...] = ()
    digest: bytes = b""
    # Only for shell output: its line count, then the checksums of some lines. These help to detect
    # output that another hook replaced, so that it was never the file's text.
    sample: tuple[int, ...] = ()

    @property
    def whole(self) -> bool:
        return any(span.start == 1 and span.count is None for span in self.spans)


class KnownFile(Struct, omit_defaults=True):
    """A project file that an agent read or changed, with its latest view."""

    path: str
    view: View
    lines: int = 0
    chars: int = 0
    modified: bool = False
    in_context: bool = True  # False once a compaction has dropped it from the agent's context
    declared: bool = False  # hashed by `register_agent` or `log_work`, not seen in a transcript
    declared_modified: bool = False
    checksums: list[bytes] = []  # for each span, one CRC-32 per line, to locate changes


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """The files that an agent had seen by the time it wrote a section."""

    since: int  # the moment at which the agent started work
    reads: tuple[tuple[str, View], ...] = ()  # of project files
    merkle_root: bytes = b""  # over `reads`
    # Paths in the agent's commands and search results, each with its moment. The agent may have
    # seen part of these files' text. A path outside the project is absolute.
    glimpses: tuple[tuple[str, int], ...] = ()
    outside: tuple[str, ...] = ()  # files outside the project that it read
    complete: bool = True  # False if some reads are unknown, as in an earlier version's data

    @property
    def paths(self) -> list[str]:
        return [*(path for path, _ in (*self.reads, *self.glimpses)), *self.outside]

    @property
    def read_whole(self) -> set[str]:
        return {path for path, view in self.reads if view.whole}


class Section(Struct, frozen=True, omit_defaults=True):
    """A part of a message, a task or a note. A section of a report or a note is a *finding*."""

    id: str
    kind: Kind
    moment: int
    text: str
    headings: tuple[str, ...] = ()  # the headings above the section, outermost first
    snapshot: Snapshot = Snapshot(0)

    @property
    def is_finding(self) -> bool:
        return self.kind in FINDING_KINDS

    @property
    def full_text(self) -> str:
        return "\n".join((*self.headings, self.text))

    @property
    def titled_text(self) -> str:
        """The text, preceded by a title line made of its two innermost headings."""
        title = " > ".join(map(plain_heading, self.headings[-2:]))
        return f"{title}:\n{self.text}" if title else self.text

    @property
    def text_hash(self) -> str:
        return text_hash("".join(self.headings[-1:]), self.text)


class Retraction(Struct, frozen=True):
    """Withdraws a finding, and any copy of its text that was written before the time `at`."""

    finding_id: str
    text_hash: str
    at: float
    replaced_by: str = ""


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts as the API recorded them."""

    turns: int = 0
    total: int = 0
    first_request: int = 0
    context: int = 0
    cache_seconds: int = 300


class Delegation(Struct, frozen=True, omit_defaults=True):
    """How an agent was started, according to its parent."""

    type: str = ""
    description: str = ""
    name: str = ""
    call_id: str = ""
    returned: bool = False
    resumable: bool = False


class Added(Struct, frozen=True, omit_defaults=True):
    """What `register_agent`, `log_work` and `mark_done` have said about an agent."""

    registered_as: str = ""
    done: bool = False
    directory: str | None = None
    last_logged: float = 0.0


class Agent(Struct, omit_defaults=True):
    """A subagent, or another source of findings: see `Role`."""

    id: str
    role: Role = "agent"
    client: str = ""
    client_id: str = ""  # the client's own id, set only if that collided with another agent's
    version: Version = ()
    session: str = ""
    checkout: str = ""
    transcripts: tuple[str, ...] = ()  # paths, including those of transcripts since deleted
    title: str = ""  # the first words of its task
    prompt_hash: str = ""
    started: float = 0.0
    last_turn: float = 0.0
    usage: Usage = Usage()
    briefing_hash: str = ""  # of the briefing found in its transcript, if any
    answered: bool = False  # its transcript ends with a reply
    is_continued: bool = False  # its transcript continues an earlier one
    delegation: Delegation = Delegation()
    added: Added = Added()
    # The store derives these two fields from the agent's files.
    folders: tuple[str, ...] = ()
    file_count: int = 0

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
    def description(self) -> str:
        return self.added.registered_as or self.delegation.description or self.title

    @property
    def source(self) -> str:
        """Return the name shown as the author of this agent's findings."""
        names = {"main": "a main conversation", "notes": "the user's notes"}
        return names.get(self.role) or self.description

    @property
    def own_id(self) -> str:
        """Return the id that the agent's client uses for it."""
        return self.client_id or self.id

    @property
    def public_id(self) -> str:
        """Return the value that tool results show as `agent_id`."""
        return self.id if self.role == "agent" else self.role


class Knowledge(Struct):
    """An agent, with the files that it read or changed and the sections of all its messages."""

    agent: Agent
    files: dict[str, KnownFile] = {}
    sections: list[Section] = []


class Spawn(Struct, omit_defaults=True):
    """A parent's call that started or resumed an agent."""

    call_id: str
    at: float
    prompt_hash: str = ""
    type: str = ""
    description: str = ""
    agent_id: str = ""
    answered: bool = False
    returned_at: float = 0.0


class ReadRule(NamedTuple):
    """One of OpenCode's permission rules for reading files."""

    pattern: str
    denies: bool


ReadRules = tuple[ReadRule, ...]  # The last one that matches a file decides.


class Caller(Struct, frozen=True):
    """The session or agent that called a tool or the hook. Unknown fields are empty."""

    client: str = ""
    session: str = ""
    agent_id: str = ""
    is_subagent: bool = False
    version: Version = ()
    cwd: str = ""
    can_resume: bool = False
    read_rules: tuple[ReadRules, ...] = ()  # one rule set per agent that will see the answer


def main_id(session: str) -> str:
    return f"main {session}"


def section_id(*parts: object) -> str:
    """Return an id that depends only on `parts`, and so survives a rescan."""
    return "f" + sha256("\0".join(map(str, parts)).encode()).hexdigest()[:11]


def text_hash(heading: str, text: str) -> str:
    """Hash a heading and its text, ignoring whitespace, so that copies match across authors."""
    return sha256(" ".join(f"{heading} {text}".split()).encode()).hexdigest()[:16]
