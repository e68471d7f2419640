"""What the clients have in common that keep each conversation whole and apart, as a thread."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import structs

from ..code.project import Project
from ..model.events import Action, Bookmark, Event
from ..model.runs import Caller, Cursor, Delegation, Run, main_id
from .contract import Parsed, Request, Transcript, trace_key

RECENT_AGENTS = 16


class Thread(Protocol):
    """One open conversation. It is a series of steps, each of which begins with a `Bookmark`."""

    damaged: int
    delegation: Delegation

    def events(self, offset: int) -> Iterator[Event]:
        """Yield the events from a bookmark on, or with 0 all."""

    def edges(self, offset: int) -> bytes:
        """Return what changes if anything before a bookmark is rewritten."""


class ThreadClient(ABC):
    """No resuming is advised for these: what that costs has been measured only in Claude Code."""

    name: str

    @abstractmethod
    def transcripts(self, is_wanted: Callable[[str], bool]) -> list[Transcript]:
        """Return the threads that were started in the wanted folders."""

    @abstractmethod
    def recent_agents(self, is_wanted: Callable[[str], bool]) -> list[Transcript]: ...

    @abstractmethod
    def open(self, transcript: Transcript) -> AbstractContextManager[Thread]: ...

    def transcripts_near(self, project: Project) -> list[Transcript]:
        return self.transcripts(project.claims)

    def all_transcripts(self) -> Iterator[list[Transcript]]:
        by_folder = defaultdict(list)
        for transcript in self.transcripts(bool):
            by_folder[transcript.folder].append(transcript)
        return iter(by_folder.values())

    def home_of(self, transcript: Transcript) -> str:
        return transcript.folder

    def is_filed_under(self, transcript: Transcript, project: Project) -> bool:
        return False

    def other_part(self, path: str, like: Transcript) -> Transcript | None:
        return None

    def read(self, parts: list[Transcript], project: Project, request: Request) -> Parsed:
        transcript = parts[-1]
        if not (transcript.agent_id or request.learn):
            return Parsed(from_start=False)
        with self.open(transcript) as thread:
            return _learn(thread, transcript, project, request)

    def live(self, project: Project, session: str) -> "_Live":
        return _Live(self, project, session)

    def can_resume(self, caller: Caller) -> bool:
        return False

    def resume_call(self, caller: Caller, run: Run) -> str:
        return ""


class _Live:
    def __init__(self, client: ThreadClient, project: Project, session: str) -> None:
        self.session = session
        self._client = client
        self._project = project

    def current(self) -> list[Transcript]:
        return self._client.recent_agents(self._project.claims)

    def recent(self) -> list[Transcript]:
        return []

    def identify(self, call_id: str) -> Caller:
        """A call that has an id is known by that of its thread."""
        agent_id = call_id if self.session not in ("", call_id) else ""
        return Caller(self._client.name, self.session or call_id, agent_id, bool(agent_id))

    def is_all_in_session(self, caller: Caller) -> bool:
        return True


def _learn(thread: Thread, transcript: Transcript, project: Project, request: Request) -> Parsed:
    from ..learn.learner import Learner  # Slow to import, and the hook mostly has nothing to learn.

    after = request.after
    if after.edges != thread.edges(after.offset):
        after = Cursor()
    run = Run(transcript.agent_id, client=transcript.client, session=transcript.session)
    if not transcript.agent_id:
        run.id, run.role = main_id(transcript.session), "main"
    learner = Learner(run, project, traced=request.traced, after=after)
    for (offset,) in after.origins:
        for action in _actions_at(thread, offset):
            learner.feed(action)
    thread.damaged = after.damaged
    for event in _with_origins(thread, after.offset):
        learner.feed(event)
    knowledge = learner.finish(transcript.mtime)
    run.transcripts = (transcript.path,)
    parsed = Parsed(damaged={transcript.path: thread.damaged}, from_start=not after.offset)
    if not transcript.agent_id:
        cursor = learner.cursor()
        parsed.main = knowledge
        parsed.learnt = structs.replace(cursor, edges=thread.edges(cursor.offset))
    elif run.prompt_key or knowledge.files:
        run.delegation = structs.replace(thread.delegation, returned=run.answered)
        parsed.agents.append(knowledge)
    if learner.trace:
        parsed.traces[trace_key(run)] = learner.trace
    return parsed


def _with_origins(thread: Thread, offset: int) -> Iterator[Event]:
    for event in thread.events(offset):
        if isinstance(event, Bookmark):
            offset = event.offset
        elif isinstance(event, Action):
            event.origin = (offset,)
        yield event


def _actions_at(thread: Thread, offset: int) -> Iterator[Action]:
    for event in _with_origins(thread, offset):
        if isinstance(event, Bookmark) and event.offset > offset:
            return
        if isinstance(event, Action):
            yield event
