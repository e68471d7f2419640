"""Bring the index up to date with the transcripts that have changed."""

import os
from collections.abc import Callable, Iterable

from msgspec import Struct

from ..base import limits
from ..clients.claude import spawns, storage
from ..clients.claude.parse import Parsed, parse_agent, parse_session
from ..clients.claude.storage import Transcript
from ..code.project import Project
from ..model import Knowledge
from ..store import merge
from ..store.database import transaction
from ..store.ledger import Ledger, Source
from ..store.runs import Store

Progress = Callable[[int], None]  # takes the bytes just dealt with

# One transaction writes about this much transcript, so that other writers never wait long.
_BATCH_BYTES = 8 * limits.MIB
_BATCH_ITEMS = 100


class _Result(Struct):
    last: Transcript
    sources: list[Source]
    parsed: Parsed | None = None
    from_start: bool = True


class Scanner:
    def __init__(self, store: Store, project: Project) -> None:
        self._store = store
        self._ledger = Ledger(store)
        self._project = project

    def learn_checkouts(self) -> None:
        """Exchange worktrees with the index, which remembers those that git has dropped."""
        remembered = self._ledger.checkouts()
        self._project.add_checkouts([*remembered, *self._project.worktrees()])
        if new := set(self._project.checkouts) - set(remembered):
            with transaction(self._store.connection, write=True):
                self._ledger.put_checkouts(new)

    def changed(self, transcripts: Iterable[Transcript]) -> list[Transcript]:
        return [transcript for transcript in transcripts if self._has_changed(transcript)]

    def cost(self, transcript: Transcript) -> int:
        """Return about how many bytes it would take to catch up with a transcript."""
        source = self._ledger.source(transcript.path)
        offset = source.offset if source else 0
        return transcript.size - offset if offset <= transcript.size else transcript.size

    def scan(self, changed: Iterable[Transcript], progress: Progress | None = None) -> None:
        """Read transcripts, oldest first. Parsing happens outside any transaction."""
        groups = storage.by_conversation(sorted(changed, key=lambda transcript: transcript.mtime))
        batch: list[_Result] = []
        weight = 0
        for group in groups:
            if self.changed(group):  # Another process may have got there first.
                batch.append(self._read(group))
            size = sum(transcript.size for transcript in group)
            weight += size
            if weight > _BATCH_BYTES or len(batch) >= _BATCH_ITEMS:
                self._write(batch)
                batch, weight = [], 0
            if progress:
                progress(size)
        self._write(batch)

    def _has_changed(self, transcript: Transcript) -> bool:
        source = self._ledger.source(transcript.path)
        if source is None or source.stamp != transcript.stamp:
            return True
        return not source.ours and self._claims(transcript, source.home)

    def _claims(self, transcript: Transcript, home: str) -> bool:
        if home:
            return self._project.claims(home)
        names = map(storage.encode, (*self._project.checkouts, *self._project.spellings))
        return os.path.basename(transcript.folder).lower() in names

    def _read(self, group: list[Transcript]) -> _Result:
        result = _Result(group[-1], [])
        parts = []
        for transcript in group:
            home = storage.home_of(transcript)
            source = Source(transcript.path, transcript.stamp, transcript.agent_id, home)
            source.ours = self._claims(transcript, home)
            result.sources.append(source)
            if transcript.size > limits.TRANSCRIPT_BYTES:
                source.skipped = f"larger than {limits.TRANSCRIPT_BYTES // limits.MIB} MiB"
            elif source.ours:
                parts.append(transcript)
        if not parts:
            return result
        result.last = parts[-1]
        try:
            if result.last.agent_id:
                parsed = parse_agent(self._with_other_parts(parts), self._project)
            else:
                parsed = self._read_session(result)
        except OSError as error:
            for source in result.sources:  # It may pass, so the next scan tries again.
                source.skipped, source.stamp = error.strerror or "unreadable", ""
            return result
        # The format changes without notice, and one transcript must not stop every scan.
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            for source in result.sources:
                source.skipped = f"{type(error).__name__} in the parser"
            return result
        for source in result.sources:
            source.damaged += parsed.damaged.get(source.path, 0)
        if not any(source.home for source in result.sources):
            # Projects can share a folder's name, so only its files can show that it is ours.
            parsed.agents = [knowledge for knowledge in parsed.agents if knowledge.files]
        result.parsed = parsed
        return result

    def _with_other_parts(self, parts: list[Transcript]) -> list[Transcript]:
        known = {source.path for source in self._ledger.parts_of(parts[0].agent_id)}
        others = (storage.at(path, parts[0]) for path in known - {part.path for part in parts})
        return [*parts, *filter(None, others)]

    def _read_session(self, result: _Result) -> Parsed:
        transcript, source = result.last, result.sources[0]
        old = self._ledger.source(transcript.path)
        parsed = None
        if (
            old
            and 0 < old.offset < transcript.size
            and storage.edges(old.path, old.offset) == old.edges
        ):
            earlier = self._ledger.spawns(transcript.session)
            parsed = parse_session(transcript, self._project, old.offset, earlier)
            if not parsed.has_inline_agents:
                result.from_start, source.damaged = False, old.damaged
        if parsed is None or result.from_start:
            parsed = parse_session(transcript, self._project)
        if not parsed.has_inline_agents:  # Their edits can only be replayed from the start.
            source.offset = parsed.offset
            source.edges = storage.edges(transcript.path, parsed.offset)
        return parsed

    def _write(self, batch: list[_Result]) -> None:
        if not batch:
            return
        with transaction(self._store.connection, write=True):
            sessions = set()
            for result in batch:
                for source in result.sources:
                    self._ledger.put_source(source)
                if result.parsed:
                    sessions.add(self._write_parsed(result, result.parsed))
            for session in sessions - {""}:
                agents = self._store.in_session(session)
                for agent in spawns.link(agents, self._ledger.spawns(session)):
                    self._store.update(agent)

    def _write_parsed(self, result: _Result, parsed: Parsed) -> str:
        transcript = result.last
        session = parsed.agents[0].agent.session if parsed.agents else transcript.session
        if result.from_start:
            self._ledger.drop_spawns(session, transcript.path)
            self._drop_vanished(transcript, parsed)
        if not self._ledger.is_forgotten(transcript.agent_id):
            self._ledger.put_spawns(session, transcript.path, parsed.spawns)
        for knowledge in parsed.agents:
            if not self._ledger.is_forgotten(knowledge.agent.id):
                self._save(knowledge, inline=not transcript.agent_id)
        return session

    def _drop_vanished(self, transcript: Transcript, parsed: Parsed) -> None:
        """Drop the agents that a rewritten transcript no longer holds."""
        if transcript.agent_id:
            gone = [transcript.agent_id] if parsed.is_warm_up else []
        else:
            present = {knowledge.agent.id for knowledge in parsed.agents}
            before = self._store.in_session(transcript.session)
            gone = [a.id for a in before if a.source == transcript.path and a.id not in present]
        for old in filter(None, map(self._store.load, gone)):
            if rest := merge.only_additions(old):
                self._store.save(rest)
            else:
                self._store.delete(old.agent.id)

    def _save(self, new: Knowledge, *, inline: bool) -> None:
        if old := self._store.load(new.agent.id):
            is_copy = inline and old.agent.source not in ("", new.agent.source)
            if is_copy and new.agent.last_turn <= old.agent.last_turn:
                return
            parts = self._ledger.parts_of(new.agent.id)
            part_is_lost = not all(os.path.exists(part.path) for part in parts)
            if part_is_lost and 0 < old.agent.started < new.agent.started:
                merge.keep_lost_beginning(new, old)
            merge.keep_additions(new, old)
        self._store.save(new)
