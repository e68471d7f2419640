"""Code shared by OpenCode and Codex, which store each conversation separately, as a *thread*."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import structs

from ..model import Agent, Caller, Delegation, main_id
from ..project.project import Project
from .contract import Parsed, Request, Transcript, trace_key
from .events import Event

RECENT_AGENTS = 16


class Thread(Protocol):
    """One open conversation."""

    delegation: Delegation

    @property
    def damaged(self) -> int:
        """The number of records that could not be decoded so far."""

    def events(self) -> Iterator[Event]: ...


class ThreadClient(ABC):
    """The base class of the OpenCode and Codex clients.

    Resuming their agents is never advised: the cost has been measured only in Claude Code.
    """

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

    def resume_call(self, caller: Caller, agent: Agent) -> str:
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
        """With Codex, `call_id` is the id of the calling thread. With OpenCode it is empty."""
        agent_id = call_id if self.session not in ("", call_id) else ""
        return Caller(self._client.name, self.session or call_id, agent_id, bool(agent_id))

    def is_all_in_session(self, caller: Caller) -> bool:
        return True


def _learn(thread: Thread, transcript: Transcript, project: Project, request: Request) -> Parsed:
    # Imported late, because most hook calls do not need it.
    from .learner import MainLearner, SubagentLearner

    agent = Agent(transcript.agent_id, client=transcript.client, session=transcript.session)
    if not transcript.agent_id:
        agent.id, agent.role = main_id(transcript.session), "main"
    kind = SubagentLearner if transcript.agent_id else MainLearner
    learner = kind(agent, project, traced=request.traced)
    for event in thread.events():
        learner.feed(event)
    knowledge = learner.finish(transcript.mtime)
    agent.transcripts = (transcript.path,)
    parsed = Parsed(damaged={transcript.path: thread.damaged})
    if not transcript.agent_id:
        parsed.main = knowledge
    elif agent.prompt_hash or knowledge.files:
        agent.delegation = structs.replace(thread.delegation, returned=agent.answered)
        parsed.agents.append(knowledge)
    else:
        parsed.is_no_task = True  # The agent has not started, or all its messages were undone.
    if learner.trace:
        parsed.traces[trace_key(agent)] = learner.trace
    return parsed
