"""Turn one conversation's events into `Knowledge`: the agent, its files and what it said."""

import html
import re

from msgspec import structs

from .. import limits
from ..model import Agent, Kind, Knowledge, Section, Usage, section_id
from ..project.project import Project
from ..text import escaping, paths, prose
from ..text.display import one_line
from . import events, reports
from .events import Event, Turn
from .links import label
from .replay import Replay
from .reports import Message
from .trace import Trace

_LONG_CACHE_SECONDS = 3600
_MAX_NAMES = 10
_TEAM_ENVELOPE = re.compile(r'\s*+<teammate-message((?:[^>"]|"[^"]*+")*+)>')


class Learner:
    """Tracks what main conversations and subagents share: times, API requests, reads and edits."""

    def __init__(self, agent: Agent, project: Project, *, traced: bool = False) -> None:
        self.agent = agent
        self.trace = Trace() if traced else None
        self._project = project
        self._replay = Replay(project, self.trace, with_checksums=agent.role == "agent")
        self._turns: list[Turn] = []
        self._moment = 0
        self._cwd = ""

    def feed(self, event: Event) -> None:
        agent, at = self.agent, event.at
        if at > agent.last_turn:
            agent.started, agent.last_turn = agent.started or at, at
        if self.trace is not None:
            self.trace.follow(event)
        if isinstance(event, Turn):
            self._turns.append(event)
        elif isinstance(event, events.Action):
            self._replay.apply(event, self._tick(at))
        elif isinstance(event, events.Inherited):
            self._replay.inherit(event.action, self._tick(event.action.at if event.action else 0))
        elif isinstance(event, events.Located):
            self._cwd = event.cwd or self._cwd
            agent.session = event.session or agent.session
            agent.version = agent.version or event.version
        elif isinstance(event, events.Compacted):
            self._replay.compact()

    def release(self) -> None:
        """Free the file text early, when no more events are expected."""
        self._replay.release()

    def finish(self, fallback_time: float) -> Knowledge:
        agent = self.agent
        agent.started = agent.started or fallback_time
        agent.last_turn = agent.last_turn or fallback_time
        agent.checkout = self._project.checkout_of(self._cwd) if self._cwd else ""
        return Knowledge(agent)

    def _tick(self, at: float) -> int:
        self._moment = max(self._moment + 1, int(at * 1000))
        return self._moment


class SubagentLearner(Learner):
    """Keeps a subagent's task, files, remarks and reports."""

    def __init__(self, agent: Agent, project: Project, *, traced: bool = False) -> None:
        super().__init__(agent, project, traced=traced)
        self.summary = ""  # of its task, if an agent team gave one
        self._messages: list[Message] = []
        self._chars = 0
        # Messages of the current run that could be the report. Resuming the agent starts a new run.
        self._candidates: list[Message] = []

    def feed(self, event: Event) -> None:
        super().feed(event)
        agent = self.agent
        if isinstance(event, events.Rested):
            agent.answered = event.answered
        elif isinstance(event, events.Said):
            message = self._add("learning", event.text, event.at)
            if message.text and event.to != "peer":
                message.snapshot = self._replay.snapshot(int(agent.started * 1000))
                message.is_sent = event.to == "parent"
                self._candidates.append(message)
        elif isinstance(event, events.Prompted) and not (agent.prompt_hash or self._turns):
            self._take_task(event.text, event.at)
        elif isinstance(event, events.Prompted) and agent.answered:  # The agent was resumed.
            self._mark_report()
            agent.answered = False
        elif isinstance(event, events.Briefed):
            agent.briefing_hash = agent.briefing_hash or escaping.briefing_hash(event.text)
        elif isinstance(event, events.Compacted) and event.summary:
            self._add("compaction", escaping.strip(event.summary), event.at)

    def finish(self, fallback_time: float) -> Knowledge:
        agent = super().finish(fallback_time).agent
        if agent.answered:
            self._mark_report()
        agent.usage = _usage(self._turns)
        self._replay.release()
        latest = self._replay.snapshot(int(agent.started * 1000))
        sections = list(reports.sections(agent.id, self._messages, latest))
        return Knowledge(agent, self._replay.known, sections)

    def _take_task(self, prompt: str, at: float) -> None:
        if envelope := _TEAM_ENVELOPE.match(prompt):
            summary = re.search(r'\bsummary="([^"]*+)"', envelope[1])
            self.summary = label(html.unescape(summary[1])) if summary else ""
            prompt = prompt[envelope.end() :].replace("</teammate-message>", "")
        task = escaping.strip(prompt)
        self.agent.prompt_hash = escaping.prompt_hash(prompt)
        self.agent.briefing_hash = escaping.briefing_hash(prompt) or self.agent.briefing_hash
        self.agent.title = one_line(self._add("task", task, at).text, 100)
        if self.trace is not None:
            self.trace.prompt = task

    def _add(self, kind: Kind, text: str, at: float) -> Message:
        message = Message(kind, self._tick(at), reports.storable(text, self._project))
        self._messages.append(message)
        self._chars += len(message.text)
        while self._chars > limits.AGENT_CHARS and len(self._messages) > 2:
            self._chars -= len(self._messages.pop(1).text)  # the oldest, after the task
        return message

    def _mark_report(self) -> None:
        if report := reports.pick(self._candidates):
            for message in self._messages:
                message.kind = "report" if message.kind == "summary" else message.kind
            for message in report:
                message.kind = "summary"
            sign_offs = {m.moment for m in self._candidates if m.moment > report[-1].moment}
            self._messages = [m for m in self._messages if m.moment not in sign_offs]
        self._candidates = []


class MainLearner(Learner):
    """Keeps only a main conversation's final answers about files that it read."""

    def __init__(self, agent: Agent, project: Project, *, traced: bool = False) -> None:
        super().__init__(agent, project, traced=traced)
        self._sections: list[Section] = []
        self._prompted = 0.0
        self._said: list[events.Said] = []  # in the latest reply

    def feed(self, event: Event) -> None:
        if isinstance(event, events.Said):
            self._said.append(event)
        elif isinstance(event, events.Prompted):
            self._end_reply()
            self._prompted = event.at
        elif isinstance(event, Turn | events.Action):
            self._said = []  # The conversation went on working, so that was no final answer.
        super().feed(event)

    def finish(self, fallback_time: float) -> Knowledge:
        self._end_reply()
        self._replay.release()
        return Knowledge(super().finish(fallback_time).agent, self._replay.known, self._sections)

    def _end_reply(self) -> None:
        said, self._said = self._said, []
        if not (said and self._turns) or self._turns[-1].calls:
            return
        text, at = "\n\n".join(one.text for one in said), said[0].at
        if not self._is_about_its_files(text):
            return
        snapshot = self._replay.snapshot(int((self._prompted or self.agent.started) * 1000))
        moment, parts = (
            self._tick(at),
            reports.split("summary", reports.storable(text, self._project)),
        )
        for place, (kind, (headings, words)) in enumerate(parts):
            # A resumed session's transcript repeats the earlier lines. The id leaves out the
            # session, so that the repeated findings keep their ids.
            identifier = section_id("main", at, place, words)
            section = Section(identifier, kind, moment, words, headings, snapshot)
            if section.is_finding and reports.references(section.full_text):
                self._sections.append(section)

    def _is_about_its_files(self, text: str) -> bool:
        lowered = text.lower()
        if any(paths.name(path).lower() in lowered for path in self._replay.known):
            return True
        return self._replay.has_shown(list(prose.code_names(text, []).values())[:_MAX_NAMES])


def _usage(turns: list[Turn]) -> Usage:
    metered = [turn for turn in turns if turn.context]
    if not metered:
        return Usage()
    total = sum(turn.context + turn.output for turn in metered)
    # The context's size is 0 (unknown) unless the last turn has token counts.
    context = turns[-1].context and turns[-1].context + turns[-1].output
    last_write = next((turn for turn in reversed(turns) if turn.cache_write), turns[-1])
    usage = Usage(len(turns), total, metered[0].context, context)
    is_long = last_write.long_cache_write
    return structs.replace(usage, cache_seconds=_LONG_CACHE_SECONDS) if is_long else usage
