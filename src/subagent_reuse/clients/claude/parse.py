"""Read an agent's transcript, or a session's, and hand its events to a learner."""

import os
from hashlib import sha256

from msgspec import structs

from ...base import limits, prior_work
from ...code.project import Project
from ...learn.learner import Learner
from ...model.events import Action, Event
from ...model.runs import Cursor, Delegation, Knowledge, Run, has_short_id, main_id
from ..contract import Parsed, Request, Transcript, trace_key
from ..links import label
from . import storage
from .conversation import Conversation
from .lines import Json, Line, Reader, opened, string, text_of
from .spawns import SpawnLog

# Users report that longer transcripts cannot be resumed.
_RESUMABLE_BYTES = 5 * limits.MIB
_MOST_RUNNING = 16


class _Thread:
    """A conversation and its learner."""

    def __init__(self, learner: Learner, parent: str = "") -> None:
        self.learner = learner
        is_main = learner.run.role == "main"
        metered = learner.trace is not None or not is_main
        self.conversation = Conversation(
            learner.feed, is_main=is_main, parent=parent, metered=metered
        )

    def finish(self, parts: list[Transcript], parsed: Parsed) -> Run | None:
        """Add the agent to `parsed`, if it is a delegated task."""
        self.conversation.end()
        knowledge = self.learner.finish(parts[-1].mtime)
        run = knowledge.run
        if self.conversation.is_warm_up or not (run.prompt_key or knowledge.files):
            return None
        run.transcripts = tuple(part.path for part in parts)
        parsed.agents.append(knowledge)
        if self.learner.trace:
            parsed.traces[trace_key(run)] = self.learner.trace
        return run


def agents(parts: list[Transcript], project: Project, *, traced: bool) -> Parsed:
    """Read the files of one id. Mostly they are one agent's."""
    parsed = Parsed()
    if len(parts) > 1:
        parts = sorted(parts, key=lambda part: (storage.head_of(part.path)[1], part.path))
    for own in _by_agent(parts):
        _read_agent(own, project, parsed, traced)
    return parsed


def session(transcript: Transcript, project: Project, request: Request) -> Parsed:
    """Read a session's spawns and its own words, and the agents that old clients kept inside it."""
    after = storage.still_valid(request.after, transcript)
    reader = Reader(transcript.path, after.offset, damaged=after.damaged)
    spawns = SpawnLog(request.earlier if after.offset else ())
    chains = _Chains(project, request.traced)
    own = _main(transcript, project, after, request.traced) if request.learn else None
    for line, data in reader:
        spawns.feed(line, data)
        if line.is_sidechain is True:
            if after.offset:  # Their edits can only be replayed from the start.
                return session(transcript, project, structs.replace(request, after=Cursor()))
            chains.feed(line, reader)
        elif own:
            own.conversation.feed(line, reader.offset, reader.damaged)
    parsed = Parsed(spawns=list(spawns.changed.values()), from_start=not after.offset)
    parsed.damaged[transcript.path] = reader.damaged
    for thread in chains.threads:
        if run := thread.finish([transcript], parsed):
            run.session = transcript.session
    if not chains.threads:
        parsed.skimmed = storage.sealed(Cursor(reader.offset, damaged=reader.damaged), transcript)
    if own:
        parsed.main = _finish_main(own, transcript, parsed)
        if not chains.threads:
            parsed.learnt = storage.sealed(own.learner.cursor(), transcript)
    return parsed


def _read_agent(parts: list[Transcript], project: Project, parsed: Parsed, traced: bool) -> None:
    last = parts[-1]
    sidecar: Json = {}
    for part in parts:
        sidecar.pop("finished", None)
        sidecar |= storage.sidecar_of(part.path)
    learner = Learner(Run(last.agent_id, client=storage.CLIENT), project, traced=traced)
    thread, spawns = _Thread(learner, string(sidecar.get("parentAgentId"))), SpawnLog()
    for part in parts:
        reader = Reader(part.path)
        for line, data in reader:
            if line.type == "user" and not learner.run.started:
                learner.run.is_continued = bool(line.parent_uuid)
            thread.conversation.feed(line, reader.offset, reader.damaged)
            spawns.feed(line, data)
        parsed.damaged[part.path] = reader.damaged
    parsed.spawns += spawns.changed.values()
    parsed.is_no_task = thread.conversation.is_warm_up
    if run := thread.finish(parts, parsed):
        in_workflow = f"{os.sep}subagents{os.sep}workflows{os.sep}" in last.path
        is_plain = not any(sidecar.get(key) for key in ("isFork", "parentAgentId", "stoppedByUser"))
        run.session = run.session or last.session
        run.delegation = Delegation(
            label(sidecar.get("agentType")),
            label(sidecar.get("description")),
            label(sidecar.get("name")),
            string(sidecar.get("toolUseId")),
            returned=sidecar.get("finished") is True,
            resumable=is_plain
            and len(parts) == 1
            and last.size <= _RESUMABLE_BYTES
            and not in_workflow,
        )


def _by_agent(parts: list[Transcript]) -> list[list[Transcript]]:
    """Ids of seven digits collide. A file that opens with a task of its own is another agent's."""
    if len(parts) == 1 or not has_short_id(parts[0].agent_id):
        return [parts]
    found: dict[tuple[str, str], list[Transcript]] = {}
    for part in parts:
        first = next((line for line, _ in Reader(part.path) if line.type == "user"), Line())
        own = (
            string(first.session_id),
            prior_work.prompt_key(text_of(opened(first.message).get("content"))),
        )
        alike = (key for key in found if key[0] == own[0] or key[1] == own[1])
        goes_on = reversed(found) if first.parent_uuid else alike
        found.setdefault(next(goes_on, own), []).append(part)
    return list(found.values())


def _main(transcript: Transcript, project: Project, after: Cursor, traced: bool) -> _Thread:
    run = Run(main_id(transcript.session), "main", storage.CLIENT)
    thread = _Thread(Learner(run, project, traced=traced, after=after))
    wanted = set(after.origins)

    def learn_again(event: Event) -> None:
        if isinstance(event, Action) and event.origin in wanted:
            thread.learner.feed(event)

    replay = Conversation(learn_again, is_main=True)
    for offset in sorted({offset for origin in wanted for offset in origin}):
        reader = Reader(transcript.path, offset, buffer=16_384)
        for line, _ in reader:
            replay.feed(line, offset)
            break
    replay.end()
    return thread


def _finish_main(thread: _Thread, transcript: Transcript, parsed: Parsed) -> Knowledge:
    if thread.learner.trace:
        thread.conversation.end()
    else:  # The last reply's results are left for next time, which starts with that reply.
        thread.conversation.words()
    knowledge = thread.learner.finish(transcript.mtime)
    knowledge.run.session, knowledge.run.transcripts = transcript.session, (transcript.path,)
    if thread.learner.trace:
        parsed.traces[trace_key(knowledge.run)] = thread.learner.trace
    return knowledge


class _Chains:
    """Sorts a session's interleaved sidechain lines into conversations, by their parents."""

    def __init__(self, project: Project, traced: bool) -> None:
        self._project = project
        self._traced = traced
        self._by_line: dict[str, _Thread] = {}
        self._holding: list[_Thread] = []
        self.threads: list[_Thread] = []

    def feed(self, line: Line, reader: Reader) -> None:
        uuid = string(line.uuid)
        parent = string(line.parent_uuid) or string(line.logical_parent_uuid)
        thread = self._by_line.get(uuid) or self._by_line.get(parent)
        thread = thread or (self._orphanage() if parent else None) or self._start(line)
        if uuid:
            self._by_line[uuid] = thread
        thread.conversation.feed(line, reader.offset, reader.damaged)

    def _orphanage(self) -> _Thread | None:
        """Return the chain for a line whose parent is lost, if only one can be meant."""
        running = [thread for thread in self._holding if not thread.learner.run.answered]
        return running[0] if len(running) == 1 else None

    def _start(self, line: Line) -> _Thread:
        while len(self._holding) > _MOST_RUNNING:
            oldest = next((t for t in self._holding if t.learner.run.answered), self._holding[0])
            self._holding.remove(oldest)
            oldest.conversation.end()
            oldest.learner.release()
        # These agents have no id. The first line's own stays the same when a session is copied.
        seed = string(line.uuid).encode() or bytes(line.message)
        run = Run(
            string(line.agent_id) or "s" + sha256(seed).hexdigest()[:12], client=storage.CLIENT
        )
        thread = _Thread(Learner(run, self._project, traced=self._traced))
        self.threads.append(thread)
        self._holding.append(thread)
        return thread
