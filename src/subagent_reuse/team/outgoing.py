"""Decide what may leave the machine, and make records of it."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import groupby

from msgspec import json

from ..errors import ReuseError
from ..model import Agent, Section, Snapshot, text_hash
from ..store.formats.records_1 import RetractionRecord, SectionRecord
from ..store.shares import digest
from ..store.workspace import Workspace
from ..text import paths, prose
from . import records
from .cleaning import Cleaner
from .records import BadRecordError, Record, ReportRecord, SharedFinding, SharedRead, SharedSpan

# Even if git tracks such a file, its hash would let anyone test guesses at it.
_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)(?:\.[^/]*|rc)?|\.netrc|\.npmrc|\.pgpass"
    r"|\.pypirc|id_(?:rsa|ecdsa|ed25519)|[^/]*\.(?:env|pem|key|tfvars)"
    r"|(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini))?)$"
)


def sender_of(agent_id: str) -> str:
    return digest(agent_id.encode())[:16]


class Outgoing:
    """One project's own records.

    Nobody can tell which file a sentence quotes. So a finding leaves only if git tracks every file
    that its agent had seen, and every file that it names.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.unfit = 0  # reports that the format cannot hold
        self.kept_in = 0  # findings that may not leave
        self._workspace = workspace
        self._store = workspace.store
        self._checkout = workspace.checkout
        self._cleaner = Cleaner(
            workspace.project.checkouts, [paths.canonical(os.path.expanduser("~"))]
        )
        try:
            tracked = self._checkout.listing.tracked if workspace.project.git_dir else set()
        except ReuseError as error:
            raise ReuseError(f"It is not known which files may be shared: {error}.") from error
        # By the index's spelling, which on Windows is lower case. Records get git's spelling.
        self._tracked = {
            path.lower() if workspace.project.windows else path: path for path in tracked
        }

    @property
    def policy(self) -> str:
        """Return a hash that changes if another set of findings may leave."""
        retracted = [retraction.finding_id for retraction in self._store.retractions.own.all]
        rules = sorted(self._workspace.denied.rules)
        return digest(ascii((sorted(self._tracked), rules, retracted)).encode())

    def everything(self) -> Iterator[Record]:
        for agent in (*self._store.everyone(), *self._store.everyone("notes")):
            yield from self.reports(agent)
        yield from self.retractions()

    def reports(self, agent: Agent, sent: Collection[str] = ()) -> Iterator[ReportRecord]:
        """`sent` has the keys of those that the team has already."""
        findings = [section for section in self._store.sections_of(agent.id) if section.is_finding]
        for _, group in groupby(findings, lambda section: (section.moment, section.snapshot)):
            sections = list(group)
            first = sections[0]
            leaving = list(self._leaving(agent, sections, was_sent=f"{first.id}-2" in sent))
            if not leaving:
                continue
            record = self._record(agent, first, leaving)
            try:
                records.decode(json.encode(record))
            except BadRecordError:
                self.unfit += 1
            else:
                yield record

    def retractions(self) -> Iterator[RetractionRecord]:
        for made in self._store.retractions.own.all:
            words, at = made.text_hash, made.at
            if stored := self._store.sections.with_id(made.finding_id):
                section, role = stored.section, self._workspace.agent(stored.agent_id).role
                if role == "main":
                    continue
                if words == section.text_hash:  # The others know its words as they left here.
                    shared = self._shared(section)
                    words = text_hash("".join(shared.headings[-1:]), shared.text)
                # Its author's clock may be ahead of this machine's.
                at = max(at, (section.moment + 2) / 1000) if role == "team" else at
            yield RetractionRecord(records.VERSION, made.finding_id, words, at)

    def may_stay(self, record: SectionRecord, agent: Agent) -> bool:
        """Tell whether a record that version 0.1 sent holds only what may still leave."""
        leaving = self._leaving(agent, self._store.sections_of(agent.id), was_sent=True)
        return holds_all(record, [self._shared(section).text for section in leaving])

    def _leaving(
        self, agent: Agent, sections: list[Section], *, was_sent: bool
    ) -> Iterator[Section]:
        for section in sections:
            if kept := self._store.retractions.own.apply(section).kept:
                if self._may_leave(kept, agent, was_sent):
                    yield kept
                else:
                    self.kept_in += 1

    def _may_leave(self, section: Section, agent: Agent, was_sent: bool) -> bool:
        snapshot = section.snapshot
        if self._workspace.is_withheld(section, agent) or snapshot.outside:
            return False
        if not snapshot.reads and section.kind != "note":
            return False
        named = self._workspace.checker.named_in(section).files
        # A file that is gone, perhaps only on this branch, is no reason to withdraw a finding.
        certain = [*(path for path, _ in snapshot.reads), *named]
        files = [path for path in certain if not was_sent or self._checkout.exists(path)]
        absolute = filter(paths.is_absolute, prose.paths_in(section.full_text))
        files += filter(self._is_data_file, [*(path for path, _ in snapshot.glimpses), *absolute])
        is_tracked = all(self._is_tracked(path) for path in files)
        return is_tracked and not self._workspace.denied.any_of(named)

    def _is_tracked(self, path: str) -> bool:
        name = self._workspace.project.relative(path, self._checkout.root) or path
        is_link_out = self._checkout.exists(name) and os.path.islink(self._checkout.full_path(name))
        if is_link_out:  # Git tracks the link, but the agent saw what it points to.
            name = (
                self._workspace.project.relative(os.path.realpath(self._checkout.full_path(name)))
                or ""
            )
        return name in self._tracked and not _SECRET_FILE.search(name)

    def _is_data_file(self, path: str) -> bool:
        """A command also names programs, and words that only look like paths."""
        full_path = self._checkout.full_path(path)
        is_program = os.name != "nt" and "bin" in path.split("/") and os.access(full_path, os.X_OK)
        return not path.startswith("//") and os.path.isfile(full_path) and not is_program

    def _record(self, agent: Agent, first: Section, leaving: list[Section]) -> ReportRecord:
        return ReportRecord(
            records.VERSION,
            first.id,
            sender_of(agent.id),
            "note" if first.kind == "note" else "summary" if first.kind == "summary" else "report",
            first.moment,
            first.snapshot.since,
            list(map(self._shared, leaving)),
            self._reads(first.snapshot),
            first.snapshot.complete,
        )

    def _reads(self, snapshot: Snapshot) -> list[SharedRead]:
        return [
            SharedRead(
                self._tracked.get(path, path),
                tuple(SharedSpan(span.start, span.count, span.trimmed) for span in view.spans),
                view.digest.hex(),
            )
            for path, view in snapshot.reads
        ]

    def _shared(self, section: Section) -> SharedFinding:
        clean = self._cleaner.clean
        return SharedFinding(section.id, clean(section.text), tuple(map(clean, section.headings)))


def holds_all(record: SectionRecord | ReportRecord, texts: list[str]) -> bool:
    """Tell whether every finding of a record is part of one of some texts, however spaced."""
    spaced = [" ".join(text.split()) for text in texts]
    return all(any(" ".join(f.text.split()) in text for text in spaced) for f in record.findings)
