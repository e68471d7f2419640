"""A project's findings as one call sees them: without the withdrawn, and judged against files."""

from collections.abc import Iterable
from functools import cache, cached_property

from msgspec import Struct

from ..code.check import Files, Judge, Standing
from ..model.findings import Correction, Finding, Section
from ..model.runs import Run
from ..store.runs import Store
from .roster import Roster


class Judged(Struct):
    """A section. `standings` has None for each finding that was withdrawn."""

    key: int
    run: Run
    standings: list[Standing | None]

    @property
    def parts(self) -> list[Standing]:
        return [standing for standing in self.standings if standing]


class Library:
    def __init__(
        self, store: Store, files: Files, roster: Roster | None = None, *, with_main: bool = True
    ) -> None:
        self.store = store
        self.files = files
        self.judge = Judge(files, store.files)
        self.with_main = with_main
        self.section = cache(store.findings.section)
        self._runs: dict[str, Run] = {}
        self._agents = roster.agents if roster else {}
        self._judged: dict[int, Judged] = {}

    def run(self, run_id: str) -> Run:
        if run_id not in self._runs:
            self._runs[run_id] = self._agents.get(run_id) or self.store.run(run_id) or Run(run_id)
        return self._runs[run_id]

    def judged(self, key: int) -> Judged:
        if key not in self._judged:
            section: Section = self.section(key)
            run = self.run(section.run_id)
            standings = [
                None if self.is_hidden(finding, run) else self.judge.standing(finding, run.id)
                for finding in section.findings
            ]
            self._judged[key] = Judged(key, run, standings)
        return self._judged[key]

    def is_hidden(self, finding: Finding, run: Run) -> bool:
        return (run.role == "main" and not self.with_main) or bool(self.correction_of(finding))

    def correction_of(self, finding: Finding) -> Correction | None:
        by_id, by_gist = self._corrections
        if not by_id or finding.id in by_id:
            return by_id.get(finding.id)
        alike = by_gist.get(finding.gist)
        return alike if alike and finding.moment < int(alike.at * 1000) else None

    def visible(self, findings: Iterable[Finding], run: Run) -> list[Finding]:
        return [finding for finding in findings if not self.is_hidden(finding, run)]

    @cached_property
    def _corrections(self) -> tuple[dict[str, Correction], dict[str, Correction]]:
        made = self.store.findings.corrections()
        return {c.finding_id: c for c in made}, {c.gist: c for c in made}
