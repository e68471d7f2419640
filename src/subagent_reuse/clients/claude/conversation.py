"""Turn the lines of one agent's conversation into what it knows."""

from ...base import paths, prior_work
from ...base.text import one_line
from ...code.project import Project
from ...learn.passages import Splitter
from ...learn.trace import Trace, Turn
from ...learn.words import Words
from ...learn.workspace import FILE_TOOLS, Call, Workspace
from ...model import Agent, Knowledge, Usage
from .lines import Json, Line, blocks, integer, mapping, opened, string, text_of
from .spawns import label

_FORK_DIRECTIVE = "</fork-boilerplate>"


class Conversation:
    def __init__(self, agent_id: str, project: Project, *, traced: bool = False) -> None:
        self.agent = Agent(agent_id)
        self.trace = Trace() if traced else None
        self._project = project
        self._workspace = Workspace(project, self.trace)
        self._words = Words()
        self._seen: set[int] = set()
        self._turns: dict[str, Turn] = {}
        self._calls: dict[str, Call] = {}
        self._results: dict[str, Call] = {}
        self._reply_id = ""
        self._spoke_last = self._handed_back = self._inherited = False
        self._cwd = self._first_cwd = ""
        self._moment = self._first_moment = 0
        self._cache_seconds = Usage().cache_seconds

    @property
    def is_warm_up(self) -> bool:
        return self._words.task == "Warmup"

    def feed(self, line: Line) -> None:
        if line.type == "attachment":
            self._attachment(line)
        elif line.type == "fork-context-ref":
            self._inherited = True  # A fork's first reply is its parent's.
        elif line.type == "system" and line.subtype == "compact_boundary":
            self._compact()
        elif line.type in ("user", "assistant") and self._is_new(string(line.uuid)):
            message = opened(line.message)
            self._note_setting(line)
            if line.type == "user":
                self._user(line, message)
            elif not self._inherited:
                self._assistant(line, message)

    def release(self) -> None:
        """Let go of file text early, when no more edits are expected."""
        self._settle()
        self._workspace.release()

    def finish(self, fallback_time: float) -> Knowledge:
        self._settle()
        agent = self.agent
        if agent.answered:
            self._words.end_run()
        agent.started = agent.started or fallback_time
        agent.last_turn = agent.last_turn or fallback_time
        agent.title = one_line(self._words.task, 100)
        agent.checkout = self._project.checkout_of(self._cwd) if self._cwd else ""
        turns = list(self._turns.values())
        if metered := [turn for turn in turns if turn.context]:
            total = sum(turn.context + turn.output for turn in metered)
            # Unless the last turn is metered too, the context's size is not known.
            context = turns[-1].context and turns[-1].context + turns[-1].output
            agent.usage = Usage(len(turns), total, metered[0].context, context, self._cache_seconds)
        if self.trace is not None:
            self.trace.turns = turns
        files = self._workspace.release()
        splitter = Splitter(self._project, files, self._first_cwd)
        return Knowledge(agent, files, self._words.passages(splitter, self._first_moment))

    def _is_new(self, identifier: str) -> bool:
        """Tell whether this is no copy of a line or call, as resuming a session leaves them."""
        known = len(self._seen)
        self._seen.add(hash(identifier))
        return not identifier or len(self._seen) > known

    def _note_setting(self, line: Line) -> None:
        agent = self.agent
        if time := line.time:
            agent.started = agent.started or time
            agent.last_turn = max(agent.last_turn, time)
        self._first_moment = self._first_moment or self._tick()
        if line.cwd != self._cwd and paths.is_absolute(string(line.cwd)):
            self._cwd = line.cwd
            self._first_cwd = self._first_cwd or line.cwd
        agent.session = string(line.session_id) or agent.session
        agent.version = agent.version or line.client_version

    def _tick(self) -> int:
        self._moment = max(self._moment + 1, int(self.agent.last_turn * 1000))
        return self._moment

    def _user(self, line: Line, message: Json) -> None:
        content = message.get("content")
        has_results = False
        for block in blocks(content):
            if block.get("type") == "tool_result":
                has_results = True
                call_id = string(block.get("tool_use_id"))
                call = self._calls.pop(call_id, None)
                if call and not block.get("is_error"):
                    call.result = text_of(block.get("content"))
                    self._results[call_id] = call
        text = text_of(content)
        self._spoke_last = False
        if line.is_compact_summary:
            self._compact()
            self._words.compact(prior_work.strip(text), self._tick())
        elif text and not self.agent.prompt_key and not self._turns:
            if not (line.is_meta and text.startswith("<system-reminder>")):
                self._task(text.rpartition(_FORK_DIRECTIVE)[2].strip())
        elif text and not has_results and self.agent.answered:  # It is being resumed.
            self._words.end_run()
            self.agent.answered = self._handed_back = False

    def _task(self, prompt: str) -> None:
        prompt = prompt.removeprefix("Your directive: ")
        self._inherited = False
        self.agent.briefed = prior_work.is_in(prompt)
        self.agent.prompt_key = prior_work.prompt_key(prompt)
        self._words.prompt(prior_work.strip(prompt))
        if self.trace is not None:
            self.trace.prompt = prior_work.strip(prompt)

    def _assistant(self, line: Line, message: Json) -> None:
        if line.is_api_error_message or message.get("model") == "<synthetic>":
            return
        reply_id = string(message.get("id")) or f"line {len(self._seen)} {len(self._turns)}"
        if reply_id != self._reply_id:
            self._settle()
            self._reply_id, self._spoke_last = reply_id, False
        turn = self._meter(reply_id, mapping(message.get("usage")))
        for block in blocks(message.get("content")):
            text = string(block.get("text")) if block.get("type") == "text" else ""
            if text.strip() and self._is_new(reply_id + text):
                self._workspace.snapshot()
                self._words.say(text, self._tick(), same_reply=self._spoke_last)
                self._spoke_last = True
            elif block.get("type") == "tool_use" and self._is_new(string(block.get("id"))):
                self._call(block, turn)
        more_to_come = turn.calls > 0 or message.get("stop_reason") == "tool_use"
        self.agent.answered = self._handed_back or (self._spoke_last and not more_to_come)

    def _meter(self, reply_id: str, usage: Json) -> Turn:
        """Count a reply's tokens once, although each of its lines repeats them."""
        turn = self._turns.setdefault(reply_id, Turn(self.agent.last_turn))
        if usage:
            turn.uncached = integer(usage.get("input_tokens"))
            turn.cache_read = integer(usage.get("cache_read_input_tokens"))
            turn.cache_write = integer(usage.get("cache_creation_input_tokens"))
            turn.output = max(turn.output, integer(usage.get("output_tokens")))
            if turn.cache_write:
                long = integer(
                    mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
                )
                self._cache_seconds = 3600 if long else Usage().cache_seconds
        return turn

    def _call(self, block: Json, turn: Turn) -> None:
        tool, given = string(block.get("name")), mapping(block.get("input"))
        turn.calls += 1
        self._spoke_last = False
        if tool in FILE_TOOLS:
            call = Call(len(self._seen), tool, given, self._cwd, turn, self.agent.version)
            self._calls[string(block.get("id"))] = call
        elif tool == "SubagentHandback" and string(given.get("message")).strip():
            self._workspace.snapshot()
            self._words.hand_back(given["message"], self._tick())
            self._handed_back = True

    def _attachment(self, line: Line) -> None:
        if self._results and b"read_truncation_notice" in bytes(line.attachment)[:200]:
            notice = opened(line.attachment)
            reads = [call for call in self._results.values() if call.tool == "Read"]
            named = [
                c for c in reads if string(c.input.get("file_path")) in string(notice.get("banner"))
            ]
            exact = self._results.get(string(notice.get("toolUseID")))
            for call in [exact] if exact else named or reads:
                call.cut_short = True

    def _settle(self) -> None:
        """Replay the results so far.

        They wait until the next reply, because they arrive in any order and a notice that a read
        was cut short comes after it.
        """
        for call in sorted(self._results.values(), key=lambda call: call.order):
            self._workspace.apply(call, self._tick())
        self._results.clear()

    def _compact(self) -> None:
        self._settle()
        self._workspace.snapshot()
        self._workspace.compact()
        if self.trace is not None:
            self.trace.compacted = True


def add_sidecar(agent: Agent, sidecar: Json) -> None:
    agent.type = label(sidecar.get("agentType"))
    agent.description = label(sidecar.get("description"))
    agent.name = label(sidecar.get("name"))
    agent.call_id = string(sidecar.get("toolUseId"))
    agent.returned = sidecar.get("finished") is True
    if any(sidecar.get(key) for key in ("isFork", "parentAgentId", "stoppedByUser")):
        agent.resumable = False
