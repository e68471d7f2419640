"""Read an agent's transcript, or a session's, and hand its events to a learner."""

import os
from collections.abc import Set
from hashlib import sha256

from ... import limits
from ...model import Agent, Delegation, Json, main_id
from ...project.project import Project
from ...text import escaping
from ..contract import Cursor, Parsed, Request, Transcript, trace_key
from ..learner import MainLearner, SubagentLearner
from ..links import has_short_id, label
from . import forks, storage
from .conversation import Conversation
from .lines import Line, Reader, decode_object, string, text_of
from .own_text import OwnTextFinder
from .rewinds import Branches
from .spawns import SpawnLog

# Users report that longer transcripts cannot be resumed.
_RESUMABLE_BYTES = 5 * limits.MIB
_MOST_RUNNING = 16


class _Thread:
    """A subagent's conversation and its learner."""

    def __init__(self, learner: SubagentLearner, parent: str = "") -> None:
        self.learner = learner
        self.conversation = Conversation(learner.feed, parent=parent)

    def finish(self, parts: list[Transcript], parsed: Parsed) -> Agent | None:
        """Add the agent to `parsed`, if it is a delegated task."""
        self.conversation.end()
        knowledge = self.learner.finish(parts[-1].mtime)
        agent = knowledge.agent
        if self.conversation.is_warm_up or not (agent.prompt_hash or knowledge.files):
            return None
        agent.transcripts = tuple(part.path for part in parts)
        parsed.agents.append(knowledge)
        if self.learner.trace:
            parsed.traces[trace_key(agent)] = self.learner.trace
        return agent


def agents(parts: list[Transcript], project: Project, *, traced: bool) -> Parsed:
    """Read the transcripts that share an agent id. Unless ids collide, they are one agent's."""
    parsed = Parsed()
    if len(parts) > 1:
        parts = sorted(parts, key=lambda part: (storage.head_of(part.path)[1], part.path))
    for own in _by_agent(parts):
        _read_agent(own, project, parsed, traced)
    return parsed


def session(
    transcript: Transcript, project: Project, request: Request, rewound: Set[str] = frozenset()
) -> Parsed:
    """Read a main conversation: its spawns and, if `request.learn`, its final answers.

    Old clients wrote subagents' lines into the same file, so those agents are read too. `rewound`
    holds the uuids of lines to skip.
    """
    reader, spawns, branches = Reader(transcript.path), SpawnLog(), Branches()
    chains = _Chains(project, request.traced)
    agent = Agent(main_id(transcript.session), "main", storage.CLIENT)
    learner = MainLearner(agent, project, traced=request.traced)
    conversation = Conversation(learner.feed, is_main=True, metered=request.traced)
    own_text = OwnTextFinder(learner.trace)
    for line, data in reader:
        spawns.feed(line, data)
        if line.is_sidechain is True:
            chains.feed(line)
        elif request.learn and string(line.uuid) not in rewound:
            branches.add(line)
            conversation.feed(line)
            own_text.feed(line, data)
    # Which turns were rewound is known only at the end of the file, so it is read again without
    # them. A trace keeps them, because they were paid for.
    if not (rewound or request.traced) and (abandoned := branches.abandoned()):
        return session(transcript, project, request, abandoned)
    parsed = Parsed(spawns=list(spawns.changed.values()), damaged={transcript.path: reader.damaged})
    for thread in chains.threads:
        if inline := thread.finish([transcript], parsed):
            inline.session = transcript.session
    # A session with inline subagents gets no cursor: their edits must be replayed from the start.
    if not chains.threads:
        parsed.cursor = storage.with_hash(Cursor(reader.offset, damaged=reader.damaged), transcript)
    if request.learn:
        conversation.end()
        parsed.main = learner.finish(transcript.mtime)
        agent.session, agent.transcripts = transcript.session, (transcript.path,)
        if learner.trace:
            parsed.traces[trace_key(agent)] = learner.trace
    return parsed


def _read_agent(parts: list[Transcript], project: Project, parsed: Parsed, traced: bool) -> None:
    last = parts[-1]
    sidecar: Json = {}
    for part in parts:
        sidecar.pop("finished", None)
        sidecar |= storage.sidecar_of(part.path)
    learner = SubagentLearner(Agent(last.agent_id, client=storage.CLIENT), project, traced=traced)
    thread, spawns = _Thread(learner, string(sidecar.get("parentAgentId"))), SpawnLog()
    own_text = OwnTextFinder(learner.trace)
    for part in parts:
        reader = Reader(part.path)
        for line, data in reader:
            if line.type == "fork-context-ref":
                for event in forks.inherited(part.path, string(sidecar.get("parentAgentId"))):
                    learner.feed(event)
            if line.type == "user" and not learner.agent.started:
                learner.agent.is_continued = bool(line.parent_uuid)
            thread.conversation.feed(line)
            own_text.feed(line, data)
            spawns.feed(line, data)
        parsed.damaged[part.path] = reader.damaged
    parsed.spawns += spawns.changed.values()
    parsed.is_no_task = thread.conversation.is_warm_up
    if agent := thread.finish(parts, parsed):
        in_workflow = f"{os.sep}subagents{os.sep}workflows{os.sep}" in last.path
        is_plain = not any(sidecar.get(key) for key in ("isFork", "parentAgentId", "stoppedByUser"))
        agent.session = agent.session or last.session
        agent.delegation = Delegation(
            label(sidecar.get("agentType")),
            learner.summary or label(sidecar.get("description")),
            label(sidecar.get("name")),
            string(sidecar.get("toolUseId")),
            returned=sidecar.get("finished") is True,
            resumable=is_plain
            and len(parts) == 1
            and last.size <= _RESUMABLE_BYTES
            and not in_workflow,
        )


def _by_agent(parts: list[Transcript]) -> list[list[Transcript]]:
    """Split the files of one id by agent, because short ids can collide.

    A file belongs to another agent if it opens with a new task in a different session.
    """
    if len(parts) == 1 or not has_short_id(parts[0].agent_id):
        return [parts]
    found: dict[tuple[str, str], list[Transcript]] = {}
    for part in parts:
        first = next((line for line, _ in Reader(part.path) if line.type == "user"), Line())
        own = (
            string(first.session_id),
            escaping.prompt_hash(text_of(decode_object(first.message).get("content"))),
        )
        alike = (key for key in found if key[0] == own[0] or key[1] == own[1])
        goes_on = reversed(found) if first.parent_uuid else alike
        found.setdefault(next(goes_on, own), []).append(part)
    return list(found.values())


class _Chains:
    """Separates the subagents that old clients wrote into the session's own transcript.

    Their lines ("sidechains") are interleaved, and are told apart by each line's parent uuid.
    """

    def __init__(self, project: Project, traced: bool) -> None:
        self._project = project
        self._traced = traced
        self._by_line: dict[str, _Thread] = {}
        self._holding: list[_Thread] = []
        self.threads: list[_Thread] = []

    def feed(self, line: Line) -> None:
        uuid = string(line.uuid)
        parent = string(line.parent_uuid) or string(line.logical_parent_uuid)
        thread = self._by_line.get(uuid) or self._by_line.get(parent)
        thread = thread or (self._only_running_thread() if parent else None) or self._start(line)
        if uuid:
            self._by_line[uuid] = thread
        thread.conversation.feed(line)

    def _only_running_thread(self) -> _Thread | None:
        """Return the thread for a line whose parent is missing, if exactly one agent is running."""
        running = [thread for thread in self._holding if not thread.learner.agent.answered]
        return running[0] if len(running) == 1 else None

    def _start(self, line: Line) -> _Thread:
        while len(self._holding) > _MOST_RUNNING:
            oldest = next((t for t in self._holding if t.learner.agent.answered), self._holding[0])
            self._holding.remove(oldest)
            oldest.conversation.end()
            oldest.learner.release()
        # These agents may have no id. Derive one from the first line's uuid, which stays the same
        # when a session is copied.
        seed = string(line.uuid).encode() or bytes(line.message)
        agent = Agent(
            string(line.agent_id) or "s" + sha256(seed).hexdigest()[:12], client=storage.CLIENT
        )
        thread = _Thread(SubagentLearner(agent, self._project, traced=self._traced))
        self.threads.append(thread)
        self._holding.append(thread)
        return thread
