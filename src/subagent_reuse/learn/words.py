"""Gather what an agent said, and pick out its reports."""

from collections import deque

from msgspec import Struct, structs

from ..base import lazy, limits
from ..model.findings import Finding, Kind

# A sign-off is short beside the report, and has less to say about the code.
_SIGN_OFF_CHARS = 600
_ONLY_POINTS = lazy.pattern(r"(?i)\b(?:above|previous|earlier|sent|already)\b")
_MOST_CANDIDATES = 8


class Saying(Struct):
    kind: Kind
    findings: list[Finding]
    to: str = ""

    @property
    def sent(self) -> bool:
        return self.to == "parent"

    @property
    def chars(self) -> int:
        return sum(len(finding.text) for finding in self.findings)

    @property
    def anchored(self) -> int:
        return sum(finding.is_anchored for finding in self.findings)


class Words:
    def __init__(self) -> None:
        self._said: deque[tuple[Saying, int]] = deque()
        self._chars = 0
        self._turn: deque[Saying] = deque(maxlen=_MOST_CANDIDATES)  # since it was last prompted
        self._sent: list[Saying] = []
        self._summaries: list[Saying] = []

    def add(self, saying: Saying) -> None:
        self._said.append((saying, saying.chars))
        self._chars += self._said[-1][1]
        while self._chars > limits.AGENT_CHARS and len(self._said) > 1:
            self._chars -= self._said.popleft()[1]
        if saying.kind == "learning" and saying.findings and saying.to != "peer":
            (self._sent if saying.sent else self._turn).append(saying)

    def end_turn(self) -> None:
        """Mark the report of a stretch of work that ended with an answer."""
        reports, sign_offs = self._choose()
        for saying in sign_offs:
            saying.findings = []
        if reports:
            for earlier in self._summaries:
                earlier.kind = "report"
            for saying in reports:
                saying.kind = "summary"
            self._summaries = reports
        self._turn.clear()
        self._sent = []

    def findings(self) -> list[Finding]:
        return [
            finding if finding.kind == saying.kind else structs.replace(finding, kind=saying.kind)
            for saying, _ in self._said
            for finding in saying.findings
        ]

    def _choose(self) -> tuple[list[Saying], list[Saying]]:
        """Return the report's parts, and what merely follows it."""
        said = sorted([*self._sent, *self._turn], key=lambda saying: saying.findings[0].moment)
        if not said:
            return [], []
        at = len(said) - 1
        for earlier in reversed(range(at)):
            one = said[earlier]
            if said[at].sent and at < len(said) - 1 and not (one.sent and one.anchored):
                continue  # Only a message about the code outranks a later one that was sent.
            if all(_signs_off(later, one) for later in said[earlier + 1 :]):
                at = earlier
                if (one.sent and one.anchored) or one.chars > _SIGN_OFF_CHARS:
                    break
        report, after = said[at], said[at + 1 :]
        # What was sent on the way is a part of the report, unless it only told of progress.
        parts = [s for s in said[:at] if s.sent and (s.anchored or 2 * s.chars > report.chars)]
        additions = [saying for saying in after if _adds_to(saying, report)]
        return [*parts, report, *additions], [s for s in after if s not in additions]


def _signs_off(last: Saying, report: Saying) -> bool:
    chars = last.chars
    if chars > _SIGN_OFF_CHARS or last.anchored > report.anchored:
        return False
    if report.sent and not last.sent:
        return report.anchored > last.anchored or report.chars > chars or chars < 100
    if not last.anchored and chars <= 12:
        return report.chars > 2 * chars
    points_back = report.anchored > last.anchored and _only_points(last)
    return points_back or report.chars >= max(4 * chars, 200)


def _only_points(saying: Saying) -> bool:
    return saying.chars < 200 and any(_ONLY_POINTS.search(f.text) for f in saying.findings)


def _adds_to(saying: Saying, report: Saying) -> bool:
    return saying.anchored > 0 and not _only_points(saying) and saying is not report
