"""Read an agent's transcript, or a session's."""

import os
from collections.abc import Iterable
from hashlib import sha256

from msgspec import Struct

from ...base import limits
from ...code.project import Project
from ...learn.trace import Trace
from ...model import Knowledge, Spawn
from . import storage
from .conversation import Conversation, add_sidecar
from .lines import Json, Line, Reader, string
from .spawns import SpawnLog
from .storage import Transcript

# Users report that longer transcripts cannot be resumed.
_RESUMABLE_BYTES = 5 * limits.MIB


class Parsed(Struct):
    agents: list[Knowledge] = []
    spawns: list[Spawn] = []
    damaged: dict[str, int] = {}  # lines, by transcript
    offset: int = 0
    is_warm_up: bool = False
    has_inline_agents: bool = False
    traces: dict[str, Trace] = {}  # by agent id; a session's own is under ""


def parse_agent(parts: list[Transcript], project: Project, *, traced: bool = False) -> Parsed:
    """Read one agent, whose lines can be spread over several files."""
    if len(parts) > 1:
        parts = sorted(parts, key=lambda part: (storage.head_of(part.path)[1], part.path))
    last = parts[-1]
    conversation = Conversation(last.agent_id, project, traced=traced)
    spawns = SpawnLog()
    parsed = Parsed()
    sidecar: Json = {}
    for part in parts:
        sidecar.pop("finished", None)
        sidecar |= storage.sidecar_of(part.path)
        reader = Reader(part.path)
        for line, data in reader:
            conversation.feed(line)
            spawns.feed(line, data)
        parsed.damaged[part.path] = reader.damaged
    parsed.is_warm_up = conversation.is_warm_up
    parsed.spawns = list(spawns.changed.values())
    if knowledge := _finish(conversation, last, parsed):
        agent = knowledge.agent
        in_workflow = f"{os.sep}subagents{os.sep}workflows{os.sep}" in last.path
        agent.resumable = len(parts) == 1 and last.size <= _RESUMABLE_BYTES and not in_workflow
        agent.session = agent.session or last.session
        add_sidecar(agent, sidecar)
    return parsed


def parse_session(
    transcript: Transcript,
    project: Project,
    offset: int = 0,
    earlier: Iterable[Spawn] = (),
    *,
    traced: bool = False,
) -> Parsed:
    """Read a session's spawns from `offset` on, and the agents that old clients kept inside it."""
    reader = Reader(transcript.path, offset)
    spawns = SpawnLog(earlier)
    chains = _Chains(project, traced)
    own = Conversation("", project, traced=True) if traced else None
    for line, data in reader:
        spawns.feed(line, data)
        if line.is_sidechain is True:
            chains.feed(line)
        elif own:
            own.feed(line)
    parsed = Parsed(spawns=list(spawns.changed.values()), offset=reader.offset)
    parsed.damaged[transcript.path] = reader.damaged
    parsed.has_inline_agents = bool(chains.conversations)
    for conversation in chains.conversations:
        if knowledge := _finish(conversation, transcript, parsed):
            knowledge.agent.session = transcript.session
    if own and own.trace:
        own.finish(transcript.mtime)
        parsed.traces[""] = own.trace
    return parsed


def _finish(conversation: Conversation, source: Transcript, parsed: Parsed) -> Knowledge | None:
    """Add the agent to `parsed`, if it is a delegated task."""
    knowledge = conversation.finish(source.mtime)
    if conversation.is_warm_up or not (knowledge.agent.prompt_key or knowledge.files):
        return None
    knowledge.agent.source = source.path
    parsed.agents.append(knowledge)
    if conversation.trace:
        parsed.traces[knowledge.agent.id] = conversation.trace
    return knowledge


class _Chains:
    """Sorts a session's interleaved sidechain lines into conversations, by their parents."""

    def __init__(self, project: Project, traced: bool) -> None:
        self._project = project
        self._traced = traced
        self._by_line: dict[str, Conversation] = {}
        self._holding: list[Conversation] = []
        self.conversations: list[Conversation] = []

    def feed(self, line: Line) -> None:
        uuid = string(line.uuid)
        parent = string(line.parent_uuid) or string(line.logical_parent_uuid)
        conversation = self._by_line.get(uuid) or self._by_line.get(parent)
        if conversation is None:
            conversation = self._orphanage() if parent else None
        if conversation is None:
            conversation = self._start(line)
        if uuid:
            self._by_line[uuid] = conversation
        conversation.feed(line)

    def _orphanage(self) -> Conversation | None:
        """Return the chain for a line whose parent is lost, if only one can be meant."""
        running = [c for c in self._holding if not c.agent.answered]
        return running[0] if len(running) == 1 else None

    def _start(self, line: Line) -> Conversation:
        while len(self._holding) > 16:  # more than ever run at once
            oldest = next((c for c in self._holding if c.agent.answered), self._holding[0])
            self._holding.remove(oldest)
            oldest.release()
        # These agents have no id. The first line's own stays the same when a session is copied.
        seed = string(line.uuid).encode() or bytes(line.message)
        agent_id = string(line.agent_id) or "s" + sha256(seed).hexdigest()[:12]
        conversation = Conversation(agent_id, self._project, traced=self._traced)
        self.conversations.append(conversation)
        self._holding.append(conversation)
        return conversation
