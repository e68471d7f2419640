"""Bring one project's part of the index up to date with the transcripts that have changed.

That has three steps, so that the second can run in other processes: `Scanner.jobs` says what to
read, `read` reads it, and `Scanner.write` stores the results.
"""

import os
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from .. import limits
from ..model import Agent, Knowledge
from ..project.project import Project
from ..transcripts import links
from ..transcripts.contract import (
    Client,
    Parsed,
    Request,
    Transcript,
    UnknownFormatError,
    by_conversation,
    size_of,
)
from . import merge
from .fulltext import Document
from .projects import OpenProject
from .sections import document
from .sources import Source

# One transaction covers about this many bytes of transcript, so other processes never wait long.
_BATCH_BYTES = 4 * limits.MIB
_BATCH_JOBS = 100


class Job(Struct):
    """A unit of reading: one main conversation, or all the transcripts of one agent."""

    sources: list[Source]  # the scan state to store for each transcript
    parts: list[Transcript]  # the transcripts to read; empty if they are another project's
    request: Request
    size: int


class Result(Struct):
    job: Job
    parsed: Parsed | None = None
    documents: list[list[Document]] = []  # search terms for each agent, then the main conversation


def read(job: Job, project: Project, clients: Mapping[str, Client]) -> Result:
    if not job.parts:
        return Result(job)
    try:
        parsed = clients[job.parts[0].client].read(job.parts, project, job.request)
    except (OSError, UnknownFormatError) as error:
        # The error may be temporary or fixed by an upgrade. Clearing the stamp makes scans retry.
        for source in job.sources:
            source.skipped, source.stamp = (
                getattr(error, "strerror", str(error)) or "unreadable",
                "",
            )
        return Result(job)
    # Clients change their formats without notice, and one transcript must not stop every scan.
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        for source in job.sources:
            source.skipped = f"{type(error).__name__} in the parser"
        return Result(job)
    for source in job.sources:
        source.damaged, source.cursor = parsed.damaged.get(source.path, 0), parsed.cursor
    if not any(source.home for source in job.sources):
        # The working directory is unknown, and projects can share a transcript folder. So keep only
        # the agents that touched this project's files.
        parsed.agents = [knowledge for knowledge in parsed.agents if knowledge.files]
    return Result(job, parsed, [list(map(document, k.sections)) for k in _all_in(parsed)])


def batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    for job in jobs:
        batch.append(job)
        if len(batch) >= _BATCH_JOBS or sum(job.size for job in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    yield from [batch] if batch else []


class Scanner:
    """Indexes a project's changed transcripts.

    Unless `learn_main` is set, a main conversation is read only for the agents that it spawned, and
    its own answers are not indexed.
    """

    def __init__(
        self, opened: OpenProject, clients: Mapping[str, Client], *, learn_main: bool
    ) -> None:
        self.opened = opened
        self._store = opened.store
        self._sources = opened.store.sources
        self._clients = clients
        self._learn_main = learn_main

    def changed(self, transcripts: Iterable[Transcript]) -> list[Transcript]:
        return [] if self.opened.is_disabled else list(filter(self._has_changed, transcripts))

    def cost(self, transcript: Transcript) -> int:
        """Estimate how many bytes must be read to find a transcript's new spawns."""
        source = self._sources.get(transcript.path)
        offset = source.cursor.offset if source else 0
        return transcript.size - offset if offset <= transcript.size else transcript.size

    def scan(self, changed: Iterable[Transcript]) -> None:
        for batch in batches(self.jobs(changed)):
            self.write([read(job, self.opened.project, self._clients) for job in batch])

    def jobs(self, changed: Iterable[Transcript]) -> Iterator[Job]:
        """Yield a job for each changed conversation, oldest first."""
        for group in by_conversation(sorted(changed, key=lambda transcript: transcript.mtime)):
            if self.changed(group):  # Another process may have got there first.
                yield self._job(group)

    def write(self, results: list[Result]) -> None:
        results = [self._if_ours(result) for result in results]
        with self._store.writing():
            sessions: set[str] = set()
            for result in results:
                for source in result.job.sources:
                    self._sources.put(source)
                if result.parsed:
                    sessions |= self._write_parsed(result, result.parsed)
            for session in sessions - {""}:
                agents, spawns = self._store.in_session(session), self._sources.spawns(session)
                for agent in links.link(agents, spawns):
                    self._store.update(agent)
                    self._store.index_task(agent)
            self._sources.put_checkouts(self.opened.new_checkouts)

    def _has_changed(self, transcript: Transcript) -> bool:
        source = self._sources.get(transcript.path)
        if source is None or source.stamp != transcript.stamp:
            return True
        if not source.ours:
            return not source.is_foreign and self._claims(transcript, source.home)
        return self._learn_main and not transcript.agent_id and source.learnt_stamp != source.stamp

    def _claims(self, transcript: Transcript, home: str) -> bool:
        if home:
            return self.opened.claims(home)
        return self._clients[transcript.client].is_filed_under(transcript, self.opened.project)

    def _job(self, group: list[Transcript]) -> Job:
        client, job = self._clients[group[0].client], Job([], [], Request(), size_of(group))
        for transcript in group:
            old, home = self._sources.get(transcript.path), client.home_of(transcript)
            source = Source(transcript.path, transcript.stamp, transcript.agent_id, home)
            source.ours = self._claims(transcript, home)
            source.learnt_stamp = (
                source.stamp if self._learn_main else old.learnt_stamp if old else ""
            )
            job.sources.append(source)
            if transcript.size > limits.TRANSCRIPT_BYTES:
                source.skipped = f"larger than {limits.TRANSCRIPT_BYTES // limits.MIB} MiB"
            elif source.ours:
                job.parts.append(transcript)
            if not transcript.agent_id:
                job.request = Request(self._learn_main)
                if old and not self._learn_main:
                    job.request.after = old.cursor
                    job.request.earlier = self._sources.spawns(transcript.session)
        if job.parts and (last := job.parts[-1]).agent_id:
            known = {source.path for source in self._sources.parts_of(last.agent_id)}
            others = sorted(known - {part.path for part in job.parts})
            job.parts[:0] = filter(None, (client.other_part(path, last) for path in others))
        return job

    def _if_ours(self, result: Result) -> Result:
        """Discard a result whose conversation ran in another repository at the same path."""
        job, parsed = result.job, result.parsed
        if parsed is None or not (found := _all_in(parsed)):
            return result
        if self.opened.owns(found, [part.path for part in job.parts]):
            if parsed.main:
                parsed.main.files = {}  # Nothing is routed to a main conversation.
            return result
        for source in job.sources:
            source.ours, source.is_foreign = False, True
        return Result(job)

    def _write_parsed(self, result: Result, parsed: Parsed) -> set[str]:
        transcript = result.job.parts[-1]
        session = parsed.agents[-1].agent.session if parsed.agents else transcript.session
        if parsed.from_start:
            self._sources.drop_spawns(session, transcript.path)
            self._drop_vanished(transcript, parsed)
        if not self._sources.is_forgotten(transcript.agent_id):
            self._sources.put_spawns(session, transcript.path, parsed.spawns)
        for knowledge, documents in zip(_all_in(parsed), result.documents, strict=True):
            self._rename_if_taken(knowledge.agent)
            if not self._sources.is_forgotten(knowledge.agent.id):
                self._save(knowledge, documents, is_inline=not transcript.agent_id)
        return {session, *(knowledge.agent.session for knowledge in parsed.agents)}

    def _drop_vanished(self, transcript: Transcript, parsed: Parsed) -> None:
        """Drop the agents that a rewritten transcript no longer holds."""
        if transcript.agent_id:
            gone = [transcript.agent_id] if parsed.is_no_task else []
        else:
            present = {knowledge.agent.id for knowledge in parsed.agents}
            before = self._store.in_session(transcript.session)
            gone = [
                a.id for a in before if transcript.path in a.transcripts and a.id not in present
            ]
        for old in filter(None, map(self._store.load, gone)):
            if old.agent.transcripts != (transcript.path,):
                continue
            if rest := merge.only_additions(old):
                self._store.save(rest)
            else:
                self._store.delete(old.agent.id)

    def _rename_if_taken(self, agent: Agent) -> None:
        """Lengthen an agent's id if a different agent, from another session, has the same id."""
        if not links.has_short_id(agent.id):
            return
        longer = f"{agent.id}-{agent.prompt_hash[:6]}"
        old = self._store.agent(agent.id)
        is_another = (
            old is not None
            and bool(old.transcripts)
            and old.prompt_hash != agent.prompt_hash
            and old.session != agent.session
            and not set(old.transcripts[:1]).intersection(agent.transcripts)
            and not agent.is_continued
        )
        if is_another or self._store.key(longer) or self._sources.is_forgotten(longer):
            agent.id, agent.client_id = longer, agent.id

    def _save(self, new: Knowledge, documents: list[Document], *, is_inline: bool) -> None:
        if new.agent.role == "agent" and (old := self._store.load(new.agent.id)):
            others = [path for path in old.agent.transcripts if path not in new.agent.transcripts]
            if is_inline and others and new.agent.last_turn <= old.agent.last_turn:
                return  # This is only a copy of the agent, in a resumed session's transcript.
            if not is_inline and (lost := [path for path in others if not os.path.exists(path)]):
                merge.keep_lost_parts(new, old, lost)
                documents = []
            merge.keep_additions(new, old)
        self._store.save(new, documents)


def _all_in(parsed: Parsed) -> list[Knowledge]:
    return [*parsed.agents, *filter(None, [parsed.main])]
