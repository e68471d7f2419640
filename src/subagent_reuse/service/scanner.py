"""Bring one project's index up to date with the transcripts that have changed."""

import os
from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from ..base import limits
from ..clients import links
from ..clients.contract import (
    Client,
    Parsed,
    Request,
    Transcript,
    UnknownFormatError,
    by_conversation,
    size_of,
)
from ..code.project import Project
from ..model.runs import Cursor, Knowledge, Run, has_short_id
from ..store import merge
from ..store.ledger import Source
from ..store.records import CursorRecord, as_type
from ..store.runs import Store

Progress = Callable[[int], None]  # takes the bytes just dealt with

# One transaction writes about this much transcript, so that other writers never wait long.
_BATCH_BYTES = 8 * limits.MIB
_BATCH_ITEMS = 100


class _Result(Struct):
    last: Transcript
    sources: list[Source]
    parsed: Parsed | None = None
    after: Cursor = Cursor()


class Scanner:
    """With `learn_main` unset, it only follows a main conversation's spawns."""

    def __init__(
        self, store: Store, project: Project, clients: Mapping[str, Client], *, learn_main: bool
    ) -> None:
        self._store = store
        self._ledger = store.ledger
        self._project = project
        self._clients = clients
        self._learn_main = learn_main

    def changed(self, transcripts: Iterable[Transcript]) -> list[Transcript]:
        return [transcript for transcript in transcripts if self._has_changed(transcript)]

    def cost(self, transcript: Transcript) -> int:
        """Return about how many bytes it would take to catch up with a transcript."""
        offset = self._cursor(self._ledger.source(transcript.path)).offset
        return transcript.size - offset if offset <= transcript.size else transcript.size

    def scan(self, changed: Iterable[Transcript], progress: Progress | None = None) -> None:
        """Read transcripts, oldest first. Parsing happens outside any transaction."""
        batch: list[_Result] = []
        weight = 0
        for group in by_conversation(sorted(changed, key=lambda transcript: transcript.mtime)):
            if self.changed(group):  # Another process may have got there first.
                batch.append(self._read(group))
            size = size_of(group)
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
        if not source.ours:
            return self._claims(transcript, source.home)
        return self._learn_main and not transcript.agent_id and source.learnt_stamp != source.stamp

    def _claims(self, transcript: Transcript, home: str) -> bool:
        if home:
            return self._project.claims(home)
        return self._clients[transcript.client].is_filed_under(transcript, self._project)

    def _cursor(self, source: Source | None) -> Cursor:
        record = source and (source.learnt if self._learn_main else source.skimmed)
        return as_type(record, Cursor) if record else Cursor()

    def _read(self, group: list[Transcript]) -> _Result:
        client, result = self._clients[group[0].client], _Result(group[-1], [])
        parts = []
        for transcript in group:
            home = client.home_of(transcript)
            source = Source(transcript.path, transcript.stamp, transcript.agent_id, home)
            source.ours = self._claims(transcript, home)
            source.learnt_stamp = transcript.stamp * self._learn_main
            result.sources.append(source)
            if transcript.size > limits.TRANSCRIPT_BYTES:
                source.skipped = f"larger than {limits.TRANSCRIPT_BYTES // limits.MIB} MiB"
            elif source.ours:
                parts.append(transcript)
        if not parts:
            return result
        result.last = parts[-1]
        try:
            parsed = self._parse(client, parts, result)
        except (OSError, UnknownFormatError) as error:
            why = getattr(error, "strerror", str(error)) or "unreadable"
            for source in result.sources:  # It may pass, if only by an upgrade, so scans try again.
                source.skipped, source.stamp = why, ""
            return result
        # The format changes without notice, and one transcript must not stop every scan.
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            for source in result.sources:
                source.skipped = f"{type(error).__name__} in the parser"
            return result
        for source in result.sources:
            source.damaged = parsed.damaged.get(source.path, 0)
        if not any(source.home for source in result.sources):
            # Projects can share a folder's name, so only its files can show that it is ours.
            parsed.agents = [knowledge for knowledge in parsed.agents if knowledge.files]
        result.parsed = parsed
        return result

    def _parse(self, client: Client, parts: list[Transcript], result: _Result) -> Parsed:
        last = parts[-1]
        if last.agent_id:
            known = {source.path for source in self._ledger.parts_of(last.agent_id)}
            others = (client.other_part(p, last) for p in sorted(known - {t.path for t in parts}))
            return client.read([*parts, *filter(None, others)], self._project, Request())
        result.after = self._cursor(self._ledger.source(last.path))
        request = Request(self._learn_main, result.after, self._ledger.spawns(last.session))
        parsed = client.read(parts, self._project, request)
        source = result.sources[-1]
        source.skimmed = as_type(parsed.skimmed, CursorRecord)
        source.learnt = as_type(parsed.learnt, CursorRecord)
        return parsed

    def _write(self, batch: list[_Result]) -> None:
        if not batch:
            return
        with self._store.transaction(write=True):
            sessions: set[str] = set()
            for result in batch:
                old = None if result.last.agent_id else self._ledger.source(result.last.path)
                for source in result.sources:
                    if old and not self._learn_main:
                        source.learnt, source.learnt_stamp = old.learnt, old.learnt_stamp
                    self._ledger.put_source(source)
                if result.parsed:
                    sessions |= self._write_parsed(result, result.parsed)
            for session in sessions - {""}:
                for run in links.link(
                    self._store.in_session(session), self._ledger.spawns(session)
                ):
                    self._store.update(run)
                    self._store.describe(run, self._store.reading(self._store.key(run.id)))

    def _write_parsed(self, result: _Result, parsed: Parsed) -> set[str]:
        transcript = result.last
        session = parsed.agents[-1].run.session if parsed.agents else transcript.session
        if parsed.from_start:
            self._ledger.drop_spawns(session, transcript.path)
            self._drop_vanished(transcript, parsed)
        if not self._ledger.is_forgotten(transcript.agent_id):
            self._ledger.put_spawns(session, transcript.path, parsed.spawns)
        for knowledge in parsed.agents:
            self._name(knowledge.run)
            if not self._ledger.is_forgotten(knowledge.run.id):
                self._save(knowledge, inline=not transcript.agent_id)
        if parsed.main and not self._ledger.is_forgotten(parsed.main.run.id):
            self._store.save(parsed.main, -1 if parsed.from_start else result.after.moment)
        return {session, *(knowledge.run.session for knowledge in parsed.agents)}

    def _drop_vanished(self, transcript: Transcript, parsed: Parsed) -> None:
        """Drop the agents that a rewritten transcript no longer holds."""
        if transcript.agent_id:
            gone = [transcript.agent_id] if parsed.is_no_task else []
        else:
            present = {knowledge.run.id for knowledge in parsed.agents}
            before = self._store.in_session(transcript.session)
            gone = [
                r.id for r in before if transcript.path in r.transcripts and r.id not in present
            ]
        for old in filter(None, map(self._store.load, gone)):
            if old.run.transcripts != (transcript.path,):
                continue
            if rest := merge.only_additions(old):
                self._store.save(rest)
            else:
                self._store.delete(old.run.id)

    def _name(self, run: Run) -> None:
        """Give an agent another id if a different one, of another session, has taken its own."""
        if not has_short_id(run.id):
            return
        longer = f"{run.id}-{run.prompt_key[:6]}"
        old = self._store.run(run.id)
        is_another = (
            old is not None
            and bool(old.transcripts)
            and old.prompt_key != run.prompt_key
            and old.session != run.session
            and not set(old.transcripts[:1]).intersection(run.transcripts)
            and not run.is_continued
        )
        if is_another or self._store.key(longer) or self._ledger.is_forgotten(longer):
            run.id, run.client_id = longer, run.id

    def _save(self, new: Knowledge, *, inline: bool) -> None:
        if old := self._store.load(new.run.id):
            others = [path for path in old.run.transcripts if path not in new.run.transcripts]
            if inline and others and new.run.last_turn <= old.run.last_turn:
                return  # a copy, in a session that was resumed
            if not inline and (lost := [path for path in others if not os.path.exists(path)]):
                merge.keep_lost_parts(new, old, lost)
            merge.keep_additions(new, old)
        self._store.save(new)
