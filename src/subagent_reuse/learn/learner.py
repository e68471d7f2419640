"""Turn one conversation's events into what it knows."""

from collections import Counter

from msgspec import structs

from ..base import limits, prior_work
from ..base.redact import scrub
from ..base.text import clip, one_line
from ..code.project import Project
from ..model import events
from ..model.events import Event, Turn
from ..model.findings import Finding, Kind, finding_id
from ..model.runs import Cursor, Knowledge, Run, Usage
from . import mentions
from .findings import Cutter
from .trace import Trace
from .words import Saying, Words
from .workspace import Workspace

_LONG_CACHE_SECONDS = 3600
_MOST_ORIGINS = 1500


class Learner:
    """Of a main conversation it keeps only the assistant's findings that have anchors."""

    def __init__(
        self, run: Run, project: Project, *, traced: bool = False, after: Cursor | None = None
    ) -> None:
        self.run = run
        self.trace = Trace() if traced else None
        self._project = project
        self._is_main = run.role == "main"
        self._workspace = Workspace(project, self.trace)
        self._words = Words()
        self._turns: list[Turn] = []
        self._mark = after or Cursor()
        self._moment, self._cwd = self._mark.moment, self._mark.cwd
        self._main_findings: list[Finding] = []

    def feed(self, event: Event) -> None:
        run, at = self.run, event.at
        if at > run.last_turn:
            run.started, run.last_turn = run.started or at, at
        # The commonest come first, and `type` is quicker than `isinstance` where it says no.
        if type(event) is events.Bookmark:
            self._mark = Cursor(event.offset, b"", event.damaged, self._moment, self._cwd)
        elif type(event) is Turn:
            self._turns.append(event)
            if self.trace is not None:
                self.trace.readings.append([])
        elif type(event) is events.Rested:
            run.answered = event.answered
        elif type(event) is events.Said:
            self._say(event.text, "learning", at, to=event.to)
        elif isinstance(event, events.Action):
            self._workspace.apply(event, self._action_moment(at))
        else:
            self._note(event)

    def release(self) -> None:
        """Let go of file text early, when no more is expected."""
        self._workspace.release()

    def cursor(self) -> Cursor:
        origins = [o for o in self._workspace.origins() if o and max(o) < self._mark.offset]
        return structs.replace(self._mark, origins=tuple(origins[-_MOST_ORIGINS:]))

    def finish(self, fallback_time: float) -> Knowledge:
        run = self.run
        run.started, run.last_turn = run.started or fallback_time, run.last_turn or fallback_time
        run.checkout = self._project.checkout_of(self._cwd) if self._cwd else ""
        if self.trace is not None:
            self.trace.turns = self._turns
        if self._is_main:
            return Knowledge(run, {}, self._main_findings)
        if run.answered:
            self._words.end_turn()
        run.usage = _usage(self._turns)
        self._workspace.release()
        findings = []
        repeats: Counter[tuple[str, ...]] = Counter()
        for finding in self._words.findings():
            words = (*finding.headings[-1:], finding.text)
            repeats[words] += 1
            identifier = finding_id(run.id, words, repeats[words])
            findings.append(structs.replace(finding, id=identifier))
        return Knowledge(run, self._workspace.known, findings)

    def _note(self, event: Event) -> None:
        run = self.run
        if isinstance(event, events.Setting):
            self._cwd = event.cwd or self._cwd
            run.session, run.version = event.session or run.session, run.version or event.version
        elif isinstance(event, events.Compacted):
            self._compact(event)
        elif self._is_main:
            return
        elif isinstance(event, events.Briefed):
            run.briefing_key = run.briefing_key or prior_work.briefing_key(event.text)
        elif isinstance(event, events.Prompted):
            if not (run.prompt_key or self._turns):
                self._task(event.text, event.at)
            elif run.answered:  # It is being resumed.
                self._words.end_turn()
                run.answered = False

    def _task(self, prompt: str, at: float) -> None:
        task = prior_work.strip(prompt)
        self.run.prompt_key = prior_work.prompt_key(prompt)
        self.run.briefing_key = prior_work.briefing_key(prompt) or self.run.briefing_key
        self.run.title = one_line(self._say(task, "task", at), 100)
        if self.trace is not None:
            self.trace.prompt = task

    def _compact(self, event: events.Compacted) -> None:
        if self.trace is not None:
            self.trace.compacted = True
        if self._is_main:  # What it says from now on rests on what it reads from now on.
            self._workspace = Workspace(self._project, self.trace)
            return
        self._workspace.seen()
        self._workspace.compact()
        if event.summary:
            self._say(prior_work.strip(event.summary), "compaction", event.at)

    def _say(self, text: str, kind: Kind, at: float, *, to: str = "") -> str:
        moment = self._tick(at)
        if self._is_main and not mentions.may_have_any(text):
            return ""
        seen, text = self._workspace.seen(), storable(text)
        findings = Cutter(self._project, seen, self._cwd, []).cut(text, kind, moment)
        if not self._is_main:
            self._words.add(Saying(kind, findings, to))
            return text
        for place, finding in enumerate(findings):
            if finding.is_anchored:
                # A resumed session repeats its lines, and so its findings with their ids.
                identifier = finding_id("main", at, place, finding.text)
                self._main_findings.append(structs.replace(finding, id=identifier))
        return text

    def _tick(self, at: float) -> int:
        self._moment = max(self._moment + 1, int(at * 1000))
        return self._moment

    def _action_moment(self, at: float) -> int:
        """A main conversation's actions are replayed, so they must not move its clock."""
        return max(int(at * 1000), 1) if self._is_main else self._tick(at)


def storable(text: str) -> str:
    # Redacted first: a cut through a secret would hide it from the rules.
    return clip(scrub(text[: 2 * limits.MESSAGE_CHARS]).strip(), limits.MESSAGE_CHARS)


def _usage(turns: list[Turn]) -> Usage:
    metered = [turn for turn in turns if turn.context]
    if not metered:
        return Usage()
    total = sum(turn.context + turn.output for turn in metered)
    # Unless the last turn is metered too, the context's size is not known.
    context = turns[-1].context and turns[-1].context + turns[-1].output
    last_write = next((turn for turn in reversed(turns) if turn.cache_write), turns[-1])
    seconds = _LONG_CACHE_SECONDS if last_write.long_cache_write else Usage().cache_seconds
    return Usage(len(turns), total, metered[0].context, context, seconds)
