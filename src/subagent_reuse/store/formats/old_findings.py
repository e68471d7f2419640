"""Locate the findings of formats 1 and 2 within sections of the current format.

In those formats each paragraph, list item and table row was a finding with its own id. People,
retractions and the hook log still refer to those ids. The index keeps a hash of each old finding's
text, so that it can be located however its report is split into sections.
"""

import re
from hashlib import sha256
from itertools import accumulate
from typing import NamedTuple

from msgspec import structs

from ...model import Section
from ...text import markdown
from ..connection import Connection

SAME_MESSAGE_MS = 1000  # Versions can give the same message slightly different timestamps.


class OldFinding(NamedTuple):
    id: str
    agent_id: str
    moment: int
    size: int  # the number of letters and digits in its text
    digest: bytes  # a hash of those letters and digits

    @classmethod
    def of(cls, finding_id: str, agent_id: str, moment: int, text: str) -> "OldFinding":
        return cls(finding_id, agent_id, moment, len(letters(text)), _digest(letters(text)))

    def blocks_in(self, section: Section) -> list[markdown.Block]:
        """Return the blocks of a section that hold this finding's words."""
        if not self.size or abs(section.moment - self.moment) > SAME_MESSAGE_MS:
            return []
        lines = section.text.split("\n")
        words, line_ends = letters(section.text), {*accumulate(len(letters(n)) for n in lines)}
        found = [
            (start, start + self.size)
            for start in {0, *line_ends}
            if start + self.size in line_ends
            and _digest(words[start : start + self.size]) == self.digest
        ]
        blocks = list(markdown.blocks(section.text)) if found else []
        ends = [0, *accumulate(len(letters(section.text[slice(*block)])) for block in blocks)]
        return [
            block
            for block, first, last in zip(blocks, ends, ends[1:], strict=False)
            if any(start < last and first < end for start, end in found)
        ]

    def cut_from(self, section: Section) -> Section | None:
        """Return this finding as a section of its own, if it is a part of `section`."""
        text = "\n".join(section.text[slice(*block)] for block in self.blocks_in(section))
        return structs.replace(section, id=self.id, text=text) if text else None


def letters(text: str) -> str:
    """Drop all but letters and digits. Versions differ in spacing and in how they write paths."""
    return re.sub(r"[\W_]+", "", text)


def get(connection: Connection, project: str, finding_id: str) -> OldFinding | None:
    query = "SELECT * FROM old_findings WHERE project = ? AND id = ?"
    rows = connection.rows(query, project, finding_id)
    return OldFinding(*rows[0][1:]) if rows else None


def put(connection: Connection, project: str, findings: list[OldFinding]) -> None:
    query = "REPLACE INTO old_findings VALUES (?, ?, ?, ?, ?, ?)"
    connection.executemany(query, ((project, *finding) for finding in findings))


def _digest(words: str) -> bytes:
    return sha256(words.encode()).digest()[:8]
