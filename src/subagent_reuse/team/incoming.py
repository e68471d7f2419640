"""Check and clean someone else's record before it is stored."""

from functools import cached_property

from msgspec import structs

from ..model import Agent, Section
from ..project import merkle
from ..store.formats.old_findings import SAME_MESSAGE_MS, letters
from ..store.formats.records_1 import RetractionRecord
from ..store.shares import Arrival
from ..store.workspace import Workspace
from .cleaning import Cleaner
from .outgoing import sender_of
from .records import Record

_UNIQUE_ID_CHARS = 16  # Agents on two machines can share a shorter id by chance.


class Incoming:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._cleaner = Cleaner()

    def arrival(self, record: Record, key: str, digest: str) -> Arrival:
        arrival = record.arrival(key, digest)
        arrival.sections = list(map(self._cleaned, arrival.sections))
        return arrival

    def author_of(self, record: Record) -> Agent | None:
        """Return the local agent that produced a record, or None if it is from another machine."""
        if isinstance(record, RetractionRecord) or (agent := self._senders.get(record.run)) is None:
            return None
        if any(self._store.sections.with_id(finding.id) for finding in record.findings):
            return agent
        if agent.role == "agent" and len(agent.id) >= _UNIQUE_ID_CHARS:
            return agent
        # The version that made the record may have split the report differently, giving other ids.
        # So compare the text.
        near = self._store.sections.near(self._store.key(agent.id), record.moment, SAME_MESSAGE_MS)
        said = letters("".join(self._cleaner.clean(stored.section.full_text) for stored in near))
        is_same = agent.role == "agent" and all(letters(f.text) in said for f in record.findings)
        return agent if near and is_same else None

    def is_own(self, record: Record) -> bool:
        if isinstance(record, RetractionRecord):
            return self._store.retractions.was_made_here(record.finding_id, record.at)
        return self.author_of(record) is not None

    def was_forgotten(self, record: Record) -> bool:
        if isinstance(record, RetractionRecord):
            return False
        return not self._forgotten.isdisjoint([record.run, *(f.id for f in record.findings)])

    @cached_property
    def _senders(self) -> dict[str, Agent]:
        agents = (*self._store.with_role("agent"), *self._store.with_role("notes"))
        return {sender_of(agent.id): agent for agent in agents}

    @cached_property
    def _forgotten(self) -> set[str]:
        ids = self._store.sources.forgotten()
        return {*ids, *map(sender_of, ids)}

    def _cleaned(self, section: Section) -> Section:
        clean, old = self._cleaner.clean, section.snapshot
        reads = ((self._local_path(path), view) for path, view in old.reads)
        glimpses = tuple((self._local_path(path), moment) for path, moment in old.glimpses)
        snapshot = merkle.snapshot(old.since, reads)
        snapshot = structs.replace(snapshot, glimpses=glimpses, complete=old.complete)
        headings = tuple(map(clean, section.headings))
        return structs.replace(
            section, text=clean(section.text), headings=headings, snapshot=snapshot
        )

    def _local_path(self, path: str) -> str:
        """Return a received path as the local index spells it.

        On Windows the index stores paths in lower case, and version 0.1 sent them that way. On
        other systems, such a path is matched to a file regardless of case, if only one matches.
        """
        checkout = self._workspace.checkout
        if self._workspace.project.windows:
            return path.lower()
        alike = checkout.in_any_case(path) if path.islower() and not checkout.exists(path) else []
        return alike[0] if len(alike) == 1 else path
