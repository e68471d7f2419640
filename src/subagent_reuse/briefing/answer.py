"""Answer one call of the hook."""

import time
from contextlib import suppress
from hashlib import sha256

from ..config import Config
from ..project.identity import Identities
from ..project.project import Project
from ..store.hook_log import Entry, HookLog
from ..text import escaping
from ..text.display import one_line
from ..transcripts.hooks import Hook, Task
from . import advice, compose, lookup, policy
from .compose import Quote

_CALL_SECONDS = 0.8  # to wait for the call that started an agent to reach the transcript
_MIN_PROMPT_CHARS = 16  # "Yes, continue" asks nothing, yet some finding has its words.
_OPENING_CHARS = 200


class Answer:
    """`ends` is the monotonic time by which the answer is needed."""

    def __init__(self, config: Config, hook: Hook, ends: float) -> None:
        self._config = config
        self._hook = hook
        self._event = hook.event
        self._ends = ends
        project, identities = Project(config.project_path), Identities(config.data_dir)
        identity = identities.of(project)
        self._applies = hook.applies(config, project) and not identities.is_disabled(
            project, identity
        )
        self._log = HookLog(config.data_dir, identity.id)

    def output(self) -> bytes:
        """Return what the hook is to print, which may be nothing."""
        kinds = {
            "start": self._start,
            "resume": self._resume,
            "stop": self._stop,
            "prompt": self._prompt,
        }
        return kinds[self._event.kind]() if self._applies else b""

    def _start(self) -> bytes:
        """If several calls may have started the agent, it gets only what each of them would."""
        config, hook, event = self._config, self._hook, self._event
        tasks = hook.tasks(min(time.monotonic() + _CALL_SECONDS, self._ends))
        own = tasks[0] if len(tasks) == 1 else Task()
        entry = self._entry(own.description or f"An agent of type {event.agent_type}")
        entry.call_id = own.call_id or event.agent_id
        entry.prompt_hash = "" if event.agent_id else escaping.prompt_hash(own.prompt)
        refusals = (
            policy.refusal(t, event.agent_type, config, hook.built_in_types) for t in tasks or [own]
        )
        if reason := next(filter(None, refusals), ""):
            is_unsure = len(tasks) > 1
            entry.reason = reason + ", as one of the calls that may have started it" * is_unsure
            return self._hand_over(entry, "")
        may_edit = event.agent_type.lower() not in hook.read_only_types
        entry.advice = advice.name_for(config.advice, may_edit=may_edit)
        quotes = lookup.findings(config, event, tasks, self._ends) if tasks else []
        # Drawn from a random id, so that two installed copies of the hook agree.
        draw = int.from_bytes(
            sha256(f"{event.agent_id or entry.call_id} {entry.prompt_hash}".encode()).digest()[:6]
        )
        entry.holdout, entry.withheld = config.holdout, draw < config.holdout * 2**48
        return self._brief(entry, quotes, is_isolated=any(task.is_isolated for task in tasks))

    def _prompt(self) -> bytes:
        """Brief the main conversation, skipping what it has been given since it last compacted."""
        config, event = self._config, self._event
        prompt = event.prompt.strip()
        is_refused = policy.prompt_refusal(prompt) or policy.is_review(prompt[:_OPENING_CHARS])
        if is_refused or not event.session:
            return b""
        since = self._hook.compacted_at()
        earlier = [entry for entry in self._log.recent(event.session) if entry.at > since]
        told = [i for entry in earlier if entry.via == "prompt" for i in entry.finding_ids]
        quotes = []
        if len(prompt.encode()) >= _MIN_PROMPT_CHARS:
            quotes = lookup.findings_for_prompt(config, event, told, since, self._ends)
        entry = self._entry("A prompt")
        entry.kind, entry.via = "prompt_briefing", "prompt"
        entry.prompt_hash = escaping.prompt_hash(prompt)
        if not any(other.kind == entry.kind and other.advice for other in earlier):
            entry.advice = advice.name_for(config.advice, may_edit=True)
        return self._brief(entry, quotes) if quotes or entry.advice else b""

    def _resume(self) -> bytes:
        return self._tell_changes(self._changed_files(), self._entry("A resumed agent"))

    def _stop(self) -> bytes:
        """Repeat a resume notice that did not arrive.

        Claude Code 2.1.358 drops what SubagentStart adds if the agent was briefed before.
        """
        event = self._event
        own = [
            entry for entry in self._log.recent(event.session) if entry.agent_id == event.agent_id
        ]
        if not (own and own[-1].kind == "resume_notice" and own[-1].via == "start"):
            return b""
        entry = self._entry("A resumed agent")
        entry.via = "stop"
        if self._hook.has_received(own[-1].briefing_hash):
            return b""
        unread = {
            p: words for p, words in self._changed_files().items() if p in own[-1].changed_files
        }
        return self._tell_changes(unread, entry)

    def _changed_files(self) -> dict[str, str]:
        return lookup.changed_files(self._config, self._event, self._ends)

    def _tell_changes(self, changes: dict[str, str], entry: Entry) -> bytes:
        if not changes:
            return b""
        text = compose.resume_notice(list(changes.values()), is_late=entry.via == "stop")
        entry.kind, entry.changed_files = "resume_notice", list(changes)
        entry.agent_ids, entry.prompt_hash = [self._event.agent_id], escaping.briefing_hash(text)
        return self._hand_over(entry, text)

    def _brief(self, entry: Entry, quotes: list[Quote], *, is_isolated: bool = False) -> bytes:
        limit, encoding = self._config.brief_chars, self._hook.size_encoding
        text, quotes = compose.limited_briefing(
            entry.advice, quotes, limit, encoding, is_isolated=is_isolated
        )
        entry.reason = "" if text else compose.why_empty(entry.advice, limit)
        entry.agent_ids = list(dict.fromkeys(quote.agent_id for quote in quotes))
        entry.finding_ids = [quote.finding_id for quote in quotes if not quote.left_out]
        entry.repeated_id = next((quote.agent_id for quote in quotes if quote.is_repeat), "")
        task = one_line(entry.description, 40)
        notice = f'subagent-reuse: Briefed "{task}" with {compose.summary(quotes)}.'
        return self._hand_over(entry, text, notice if quotes else "")

    def _hand_over(self, entry: Entry, text: str, notice: str = "") -> bytes:
        entry.briefing_hash, entry.chars = escaping.briefing_hash(text), len(text)
        with suppress(OSError):  # A full or read-only disk must not cost the briefing.
            if not self._log.append(entry):
                return b""
        return self._hook.reply(text, notice) if text and not entry.withheld else b""

    def _entry(self, description: str) -> Entry:
        event = self._event
        entry = Entry("", "", time.time(), "briefing", event.session, description, event.client)
        entry.agent_type, entry.agent_id = event.agent_type, event.agent_id
        entry.via = "prompt" if event.client == "opencode" else "start"
        return entry
