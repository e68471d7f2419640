"""Which findings have been retracted, here or by a teammate."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from ..model import Retraction, Section, section_id, text_hash
from ..text import markdown
from .connection import Connection
from .formats import old_findings
from .formats.old_findings import OldFinding

_OWN = "\0"  # the author of retractions made on this machine. No database role has this name.
_LABEL_CHARS = 400
_MAX_LABELS = 20


class Outcome(NamedTuple):
    kept: Section | None
    retracted: list[tuple[Retraction, Section]]


class Retracted:
    """A set of retractions. `old` lists the retracted findings that date from formats 1 and 2."""

    def __init__(self, retractions: list[Retraction], old: Sequence[OldFinding] = ()) -> None:
        self.all = retractions
        self._old = old
        self._by_id = {retraction.finding_id: retraction for retraction in retractions}
        self._by_hash = {retraction.text_hash: retraction for retraction in retractions}

    def with_id(self, finding_id: str) -> Retraction | None:
        return self._by_id.get(finding_id)

    def apply(self, section: Section) -> Outcome:
        """Split a section into the part that is kept and the parts that have been retracted.

        A retraction can cover the whole section or a single block, such as a list item. Version 0.1
        retracted only single blocks.
        """
        if not self.all:
            return Outcome(section, [])
        if whole := self._matching(section, [section.text_hash]):
            return Outcome(None, [(whole, section)])
        kept, retracted = section.text, []
        by_block = {b: self._by_id[old.id] for old in self._old for b in old.blocks_in(section)}
        for block, hashes in reversed(list(_hashed_blocks(section))):
            if found := by_block.get(block) or self._matching(section, hashes):
                words = section.text[block.start : block.end]
                retracted.append((found, structs.replace(section, id=found.finding_id, text=words)))
                kept = kept[: block.start] + kept[block.end + 1 :]
        named = self._by_id.get(section.id)
        if named and all(found is not named for found, _ in retracted):
            return Outcome(None, [(named, section)])
        rest = structs.replace(section, text=kept.strip()) if retracted else section
        return Outcome(rest if rest.text else None, retracted)

    def _matching(self, section: Section, hashes: list[str]) -> Retraction | None:
        named = self._by_id.get(section.id)
        if named and named.text_hash in hashes:
            return named
        found = filter(None, map(self._by_hash.get, hashes))
        return next((one for one in found if section.moment < int(one.at * 1000)), None)


class Retractions:
    """A project's table of retractions. Write to it only inside a transaction."""

    def __init__(self, connection: Connection, project: str) -> None:
        self._connection = connection
        self._project = project

    @cached_property
    def in_force(self) -> Retracted:
        """The retractions that apply: our own, and teammates' unless they were undone here."""
        return self._select("author = ? OR r.at > ifnull(undone.at, -1)")

    @cached_property
    def own(self) -> Retracted:
        return self._select("author = ?")

    def add(self, retraction: Retraction, author: str = _OWN, key: str = "") -> None:
        row = (self._project, author, key or retraction.finding_id, *structs.astuple(retraction))
        self._connection.execute("REPLACE INTO retractions VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def remove(self, author: str, key: str) -> None:
        query = "DELETE FROM retractions WHERE project = ? AND author = ? AND key = ?"
        self._connection.execute(query, (self._project, author, key))

    def undo(self, finding_id: str, at: float) -> None:
        """Remove our own retraction of a finding, and ignore teammates' existing ones."""
        self.remove(_OWN, finding_id)
        query = (  # Another machine's clock may be ahead.
            "REPLACE INTO reinstated SELECT ?1, ?2, max(?3, ifnull(max(at), 0))"
            " FROM retractions WHERE project = ?1 AND finding_id = ?2"
        )
        self._connection.execute(query, (self._project, finding_id, at))

    def was_made_here(self, finding_id: str, at: float) -> bool:
        """Tell whether this machine has retracted a finding, or reinstated it at or after `at`."""
        query = (
            "SELECT 1 FROM retractions WHERE project = ?1 AND author = ?4 AND key = ?2 UNION ALL"
            " SELECT 1 FROM reinstated WHERE project = ?1 AND finding_id = ?2 AND at >= ?3"
        )
        return bool(self._connection.value(query, self._project, finding_id, at, _OWN))

    def _select(self, condition: str) -> Retracted:
        query = (
            "SELECT finding_id, text_hash, r.at, replaced_by FROM retractions r"
            " LEFT JOIN reinstated undone USING (project, finding_id)"
            f" WHERE project = ? AND ({condition}) ORDER BY r.at"
        )
        found = [Retraction(*row) for row in self._connection.rows(query, self._project, _OWN)]
        old = (old_findings.get(self._connection, self._project, one.finding_id) for one in found)
        return Retracted(found, list(filter(None, old)))


def hashes_to_retract(section: Section) -> dict[str, str]:
    """Return the text hash, by finding id, of each retraction needed to retract a section.

    When a teammate upgrades, their report arrives again, split into different sections. So a
    section from a version 1 record is also retracted block by block.
    """
    hashes = {section.id: section.text_hash}
    blocks = [section.text[start:end] for start, end in markdown.blocks(section.text)]
    if section.id.startswith("t") and not section.snapshot.complete and len(blocks) > 1:
        for block in blocks:
            block_id = f"t{section_id(section.id, block)[1:]}-{section.id.partition('-')[2]}"
            hashes[block_id] = text_hash("".join(section.headings[-1:]), block)
    return hashes


def _hashed_blocks(section: Section) -> Iterator[tuple[markdown.Block, list[str]]]:
    """Yield each block with every hash under which it could have been retracted.

    A retraction's hash covers the text and its nearest heading. A label or a table header could
    also serve as that heading, so each candidate gives one hash.
    """
    labels: list[str] = []
    for block in markdown.blocks(section.text):
        text = section.text[block.start : block.end]
        above = ("", *section.headings, *labels[-_MAX_LABELS:])
        yield block, [text_hash(heading, text) for heading in above]
        is_row = text.startswith("|")
        is_label = "\n" in text if is_row else len(text) <= _LABEL_CHARS
        labels += [text] if is_label and not markdown.is_item(text) else []
