"""One project's findings, by section, and people's corrections of them."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..base import paths
from ..base.errors import ReuseError
from ..base.text import listing
from ..base.words import terms
from ..model.findings import ADDED_KINDS, Correction, Finding, Section
from ..model.runs import Run
from .records import FINDING
from .search import SectionAbout, Terms

_SECTION = (
    "SELECT runs.id, findings.body FROM findings CROSS JOIN runs ON runs.key = run"
    " WHERE findings.key >= ?1 AND findings.key < ?1 + (SELECT size FROM findings WHERE key = ?1)"
)


class Findings:
    """Writes must be inside a transaction."""

    def __init__(self, connection: sqlite3.Connection, project: str, keys: tuple[int, int]) -> None:
        self.terms = Terms(connection, "section_terms", SectionAbout, keys)
        self._connection = connection
        self._project = project
        self._keys = keys

    def count_sections(self) -> int:
        query = "SELECT sections FROM projects WHERE project = ?"
        return int((self._connection.execute(query, (self._project,)).fetchone() or [0])[0])

    def of_run(self, run_key: int) -> list[Finding]:
        query = "SELECT body FROM findings WHERE run = ? ORDER BY moment, key"
        return [FINDING.decode(body) for (body,) in self._connection.execute(query, (run_key,))]

    def last_moment(self, run_key: int) -> int:
        query = "SELECT max(moment) FROM findings WHERE run = ?"
        return int(self._connection.execute(query, (run_key,)).fetchone()[0] or 0)

    def section(self, key: int) -> Section:
        rows = self._connection.execute(_SECTION, (key,)).fetchall()
        return Section(key, rows[0][0], [FINDING.decode(body) for _, body in rows])

    def about(self, path: str, most: int = -1, *, below: bool = False) -> list[int]:
        """Return the keys of the sections that speak of a file, or of a folder's, newest first."""
        ends = (f"{path}/", f"{path}0") if path else ("", "\U0010ffff")
        where = "path >= ? AND path < ?" if below else "path = ?"
        query = (
            f"SELECT DISTINCT section FROM subjects WHERE {where} AND section BETWEEN ? AND ?"
            " ORDER BY section DESC LIMIT ?"
        )
        values = (*(ends if below else [path]), *self._keys, most)
        return [key for (key,) in self._connection.execute(query, values)]

    def paths(self) -> list[str]:
        query = "SELECT DISTINCT path FROM subjects WHERE section BETWEEN ? AND ?"
        return [path for (path,) in self._connection.execute(query, self._keys)]

    def keys(self, run_key: int | None = None) -> list[int]:
        """Return the keys of a run's sections or of all, newest first."""
        where, values = ("run = ?", [run_key]) if run_key else ("key BETWEEN ? AND ?", self._keys)
        query = f"SELECT key FROM findings WHERE {where} AND size ORDER BY moment DESC, key"
        return [key for (key,) in self._connection.execute(query, values)]

    def resolve(self, prefix: str) -> Finding:
        """Return the finding with this id, or the only one whose id starts so."""
        prefix = prefix.strip()
        query = (
            "SELECT id, body FROM findings INDEXED BY findings_by_id"
            " WHERE id >= ? AND id < ? AND key BETWEEN ? AND ? LIMIT 50"
        )
        found = dict(self._connection.execute(query, (prefix, prefix + "\U0010ffff", *self._keys)))
        if len(found) == 1 and len(prefix) > 3:
            return FINDING.decode(*found.values())
        if found:
            ids = listing(list(found), 5)
            raise ReuseError(f"The finding_id {prefix!r} is too short: {ids}. Give more of it.")
        raise ReuseError(
            f"Unknown finding_id {prefix!r} in this project. "
            "`recall` (on the command line also `findings`) shows the known ones."
        )

    def replace(self, run: Run, run_key: int, findings: list[Finding], after: int = -1) -> None:
        """Replace what was learnt after a moment. Mostly words only grow, so most rows stay."""
        query = (
            "SELECT key, size, body FROM findings WHERE run = ? AND moment > ? AND NOT added"
            " ORDER BY key"
        )
        old = self._connection.execute(query, (run_key, after)).fetchall()
        new = list(_sections(f for f in findings if f.kind not in ADDED_KINDS))
        same = kept = 0
        for section in new if old else ():
            rows = old[kept : kept + len(section)]
            is_same_size = len(rows) == len(section) == rows[0][1] if rows else False
            if not is_same_size or [row[2] for row in rows] != list(map(FINDING.encode, section)):
                break
            same, kept = same + 1, kept + len(section)
        self._remove([key for key, size, _ in old[kept:] if size])
        self.insert(run, run_key, new[same:])

    def add(self, run: Run, run_key: int, findings: Iterable[Finding]) -> None:
        """Add what people wrote, unless it is there already."""
        query = "SELECT 1 FROM findings INDEXED BY findings_by_id WHERE id = ? AND run = ?"
        new = (
            f for f in findings if not self._connection.execute(query, (f.id, run_key)).fetchone()
        )
        self.insert(run, run_key, list(_sections(new)))

    def remove_run(self, run_key: int) -> None:
        self._remove(self.keys(run_key))

    def remove_section(self, run_key: int, first_id: str) -> None:
        query = (
            "SELECT key FROM findings INDEXED BY findings_by_id WHERE id = ? AND run = ? AND size"
        )
        self._remove([key for (key,) in self._connection.execute(query, (first_id, run_key))])

    def holder(self, finding_id: str) -> str:
        """Return the id of the run that has a finding, or ""."""
        query = (
            "SELECT runs.id FROM findings INDEXED BY findings_by_id CROSS JOIN runs"
            " ON runs.key = run WHERE findings.id = ? AND run BETWEEN ? AND ?"
        )
        row = self._connection.execute(query, (finding_id, *self._keys)).fetchone()
        return str(row[0]) if row else ""

    def corrections(self, *, with_others: bool = True) -> list[Correction]:
        """Return them oldest first. Someone else's does not count once it has been undone here."""
        query = (
            "SELECT finding_id, gist, at, replaced_by FROM corrections WHERE project = ?1 UNION ALL"
            " SELECT finding_id, gist, r.at, '' FROM retractions r LEFT JOIN reinstated undone"
            " USING (project, finding_id) WHERE ?2 AND project = ?1"
            " AND r.at > ifnull(undone.at, -1) ORDER BY 3"
        )
        rows = self._connection.execute(query, (self._project, with_others))
        return [Correction(*row) for row in rows]

    def was_corrected_here(self, finding_id: str, at: float) -> bool:
        """Tell whether a finding is retracted here, or was brought back at that time or later."""
        query = (
            "SELECT 1 FROM corrections WHERE project = ?1 AND finding_id = ?2 UNION ALL"
            " SELECT 1 FROM reinstated WHERE project = ?1 AND finding_id = ?2 AND at >= ?3"
        )
        return bool(self._connection.execute(query, (self._project, finding_id, at)).fetchone())

    def has_received(self) -> bool:
        query = "SELECT 1 FROM received WHERE project = ?"
        return bool(self._connection.execute(query, (self._project,)).fetchone())

    def correct(self, made: Correction, *, undo: bool = False) -> None:
        values = (self._project, made.finding_id, made.gist, made.at, made.replaced_by)
        if undo:
            query = "DELETE FROM corrections WHERE project = ? AND finding_id = ?"
            self._connection.execute(query, values[:2])
            query = (  # Another machine's clock may be ahead.
                "REPLACE INTO reinstated SELECT ?1, ?2, max(?3, ifnull(max(at), 0))"
                " FROM retractions WHERE project = ?1 AND finding_id = ?2"
            )
            self._connection.execute(query, (*values[:2], made.at))
        else:
            self._connection.execute("REPLACE INTO corrections VALUES (?, ?, ?, ?, ?)", values)

    def insert(self, run: Run, run_key: int, sections: list[list[Finding]]) -> None:
        if not sections:
            return
        query = "SELECT max(key) FROM findings WHERE key BETWEEN ? AND ?"
        key = (self._connection.execute(query, self._keys).fetchone()[0] or self._keys[0]) + 1
        rows, searched = [], []
        subjects: list[tuple[str, int]] = []
        for section in sections:
            first = section[0]
            added, about = first.kind in ADDED_KINDS, _paths(section)
            rows += [
                (
                    key + at,
                    run_key,
                    f.id,
                    0 if at else len(section),
                    added,
                    f.moment,
                    FINDING.encode(f),
                )
                for at, f in enumerate(section)
            ]
            subjects += ((path, key) for path in about)
            summary = SectionAbout(run.id, run.role, first.kind, first.moment, about[:12])
            searched.append((key, section_terms(section), summary))
            key += len(section)
        self._connection.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self._connection.executemany("INSERT INTO subjects VALUES (?, ?)", subjects)
        self.terms.put(searched)
        self._recount(len(sections))

    def _remove(self, keys: list[int]) -> None:
        for section in map(self.section, keys):
            subjects = [(path, section.key) for path in _paths(section.findings)]
            self._connection.executemany(
                "DELETE FROM subjects WHERE path = ? AND section = ?", subjects
            )
            ends = (section.key, section.key + len(section.findings))
            self._connection.execute("DELETE FROM findings WHERE key >= ? AND key < ?", ends)
        self.terms.remove(keys)
        self._recount(-len(keys))

    def _recount(self, change: int) -> None:
        if change:
            query = "UPDATE projects SET sections = sections + ? WHERE project = ?"
            self._connection.execute(query, (change, self._project))


def section_terms(section: list[Finding]) -> list[list[str]]:
    """Return the terms of the headings, and then of each finding with its own labels and files."""
    shared = section[0].headings
    lines = [terms(" ".join(shared[-3:]))]
    for finding in section:
        labels = (heading for heading in finding.headings[-2:] if heading not in shared)
        names = (paths.name(path).partition(".")[0] for path in finding.paths[:4])
        lines.append(terms(" ".join((*labels, finding.text, *names))))
    return lines


def _sections(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    return (list(group) for _, group in groupby(findings, lambda f: (f.moment, f.section)))


def _paths(section: list[Finding]) -> list[str]:
    return list(dict.fromkeys(path for finding in section for path in finding.paths))
