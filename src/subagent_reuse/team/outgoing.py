"""Make records of a project's own reports, notes and retractions."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import groupby

from msgspec import json

from ..model import Agent, Retraction, Section, Snapshot, text_hash
from ..store.formats.old_findings import SAME_MESSAGE_MS, letters
from ..store.formats.records_1 import RetractionRecord, SectionRecord
from ..store.shares import digest
from ..store.workspace import Workspace
from ..text import paths
from . import records
from .cleaning import Cleaner
from .privacy import Privacy
from .records import BadRecordError, Record, ReportRecord, SharedFinding, SharedRead, SharedSpan


def sender_of(agent_id: str) -> str:
    return digest(agent_id.encode())[:16]


class Outgoing:
    """Builds the records to share, leaving out private findings.

    A `sent` argument holds the keys of the records that the team already has.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.unfit = 0  # count of reports that the record format cannot hold
        self.kept_in = 0  # count of findings that may not be shared
        self._workspace = workspace
        self._store = workspace.store
        self._retracted = workspace.store.retractions.own
        self._corrected = {made.replaced_by: made.finding_id for made in self._retracted.all}
        self._privacy = Privacy(workspace)
        home = paths.canonical(os.path.expanduser("~"))
        self._clean = lru_cache(1000)(Cleaner(workspace.project.checkouts, [home]).clean)

    @cached_property
    def policy(self) -> str:
        """Return a hash of the inputs that decide which findings may be shared."""
        retracted = [(made.finding_id, made.text_hash) for made in self._retracted.all]
        rules = sorted(self._workspace.denied.rules)
        forgotten = self._store.sources.forgotten()
        return digest(ascii((sorted(self._privacy.tracked), rules, retracted, forgotten)).encode())

    def everything(self) -> Iterator[Record]:
        for agent in (*self._store.with_role("agent"), *self._store.with_role("notes")):
            yield from self.reports(agent)
        yield from self.retractions()

    def reports(self, agent: Agent, sent: Collection[str] = ()) -> Iterator[ReportRecord]:
        findings = [section for section in self._store.sections_of(agent.id) if section.is_finding]
        for _, group in groupby(findings, lambda section: (section.moment, section.snapshot)):
            first, *rest = group
            was_sent = records.key_of(first.id) in sent
            kept = [one for s in (first, *rest) if (one := self._retracted.apply(s).kept)]
            leaving = [one for one in kept if self._may_leave(one, agent, was_sent=was_sent)]
            leaving = [] if self._corrects_private(first) else leaving
            self.kept_in += len(kept) - len(leaving)
            if not leaving:
                continue
            record = self._record(agent, first, leaving)
            try:
                records.decode(json.encode(record))
            except BadRecordError:
                self.unfit += 1
            else:
                yield record

    def retractions(self, sent: Collection[str] = ()) -> Iterator[RetractionRecord]:
        """Yield records of our own retractions, except for findings that may not be shared.

        A retraction contains a hash of its finding's text, so it is private if the finding is.
        """
        for made in self._retracted.all:
            record = self._retraction_record(made)
            if self._is_received_or_shareable(made.finding_id, was_sent=record.key in sent):
                yield record

    def may_stay(self, record: SectionRecord, agent: Agent) -> bool:
        """Tell whether a version 1 record holds nothing retracted, secret or private."""
        texts = [part for found in record.findings for part in (*found.headings, found.text)]
        if any(self._clean(text) != text for text in texts):
            return False
        near = self._store.sections.near(self._store.key(agent.id), record.moment, SAME_MESSAGE_MS)
        holders = [stored.section for stored in near if self._holds_any(stored.section, record)]
        retracted = (part for one in holders for _, part in self._retracted.apply(one).retracted)
        if any(self._holds_any(part, record) for part in retracted):
            return False
        sections = (*holders, *record.arrival("", "").sections)
        return all(self._privacy.allows(section, agent, was_sent=True) for section in sections)

    def _holds_any(self, section: Section, record: SectionRecord) -> bool:
        words = letters(self._clean(section.text))
        return any(own in words for found in record.findings if (own := letters(found.text)))

    def _may_leave(self, section: Section, agent: Agent, *, was_sent: bool) -> bool:
        is_about_project = section.snapshot.reads or section.kind == "note"
        is_known = section.snapshot.complete or was_sent
        if not (is_about_project and is_known):
            return False
        return self._privacy.allows(section, agent, was_sent=was_sent)

    def _corrects_private(self, note: Section) -> bool:
        """Tell whether a note has no files of its own and replaces a private finding.

        Such a note is about whatever that finding was about, so it must stay private too.
        """
        is_bare_correction = note.id in self._corrected and not note.snapshot.reads
        return is_bare_correction and not self._is_received_or_shareable(
            self._corrected[note.id], was_sent=False
        )

    def _is_received_or_shareable(self, finding_id: str, *, was_sent: bool) -> bool:
        """Tell whether a finding was received from others, or is ours and may be shared."""
        if not finding_id.startswith("f"):
            return True
        if (stored := self._store.sections.with_id(finding_id)) is None:
            return False
        agent, section = self._workspace.agent(stored.agent_id), stored.section
        is_shared_kind = agent.role != "main" and section.is_finding
        return is_shared_kind and self._may_leave(section, agent, was_sent=was_sent)

    def _retraction_record(self, made: Retraction) -> RetractionRecord:
        words, at = made.text_hash, made.at
        if stored := self._store.sections.with_id(made.finding_id):
            # Teammates have the cleaned text, so hash that rather than the local text.
            if words == stored.section.text_hash:
                shared = self._shared(stored.section)
                words = text_hash("".join(shared.headings[-1:]), shared.text)
            # Date the retraction after the finding, whose author's clock may be ahead of ours.
            at = max(at, (stored.section.moment + 2) / 1000)
        return RetractionRecord(records.VERSION, made.finding_id, words, at)

    def _record(self, agent: Agent, first: Section, leaving: list[Section]) -> ReportRecord:
        tracked = self._privacy.tracked
        glimpses = self._workspace.checker.glimpsed_files(first.snapshot) | dict(
            first.snapshot.glimpses
        )
        return ReportRecord(
            records.VERSION,
            first.id,
            sender_of(agent.id),
            "note" if first.kind == "note" else "summary" if first.kind == "summary" else "report",
            first.moment,
            first.snapshot.since,
            list(map(self._shared, leaving)),
            self._reads(first.snapshot),
            {tracked[path]: moment for path, moment in glimpses.items() if path in tracked},
        )

    def _reads(self, snapshot: Snapshot) -> list[SharedRead]:
        return [
            SharedRead(
                self._privacy.tracked.get(path, path),
                tuple(SharedSpan(span.start, span.count, span.trimmed) for span in view.spans),
                view.digest.hex(),
            )
            for path, view in snapshot.reads
        ]

    def _shared(self, section: Section) -> SharedFinding:
        headings = tuple(map(self._clean, section.headings))
        return SharedFinding(section.id, self._clean(section.text), headings)
