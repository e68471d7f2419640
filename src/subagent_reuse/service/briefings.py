"""Decide what the hook adds to a spawn, a resume or a prompt, and by which way."""

import math
import os
import time
from collections.abc import Callable
from hashlib import sha256

from msgspec import structs

from ..base import prior_work, prose
from ..base.text import one_line
from ..base.words import terms
from ..clients import links
from ..clients.contract import Hook
from ..model.runs import DEFAULT_TYPE, main_id
from ..retrieve import briefing
from ..retrieve.briefing import Briefing
from ..store.hook_log import Entry, Kind
from .deliveries import AMBIGUOUS
from .drafting import drafts, refusal
from .scope import Scope
from .sessions import Sessions

_DRAFTING_SECONDS = 0.3  # of the time for searching, which catching up leaves
_WAIT_FOR_START = 600
_LEAST_PROMPT_TERMS = 3  # "Yes, continue" asks nothing, yet some finding has its words.
_OPENING_CHARS = 200
_INHERITED = "it has its parent's briefing, and beyond that "


class Answer:
    """One call of the hook."""

    def __init__(
        self,
        scope: Scope,
        sessions: list[Sessions],
        hook: Hook,
        offer: Callable[[bytes], object],
        deadline: float,
    ) -> None:
        self._deadline = deadline
        self._scope = scope
        self._store = scope.store
        self._sessions = sessions
        self._hook = hook
        self._call = hook.call
        self._offer = offer
        self._id = hook.call.call_id or os.urandom(8).hex()

    def give(self) -> None:
        if self._call.kind == "start":
            self._start()
        elif self._call.kind == "spawn":
            self._spawn()
        elif self._call.kind == "prompt":
            self._prompt()
        elif not (prior_work.is_in(self._call.text) or briefing.OPT_OUT in self._call.text):
            self._resume()

    def _spawn(self) -> None:
        call, entry = self._call, self._entry("briefing")
        entry.reason = self._refusal()
        entry.started = call.agent_id  # Some clients call the hook only once it has started.
        if entry.reason:
            self._hand_over(entry)
            return
        self._catch_up()
        # Drawn from the call's random id, so that two installed copies of the hook agree.
        draw = int.from_bytes(sha256(f"{entry.call_id} {entry.prompt_key}".encode()).digest()[:6])
        told = self._inherited()
        for found in drafts(self._scope, call, self._hook.may_read, told):
            entry.reason = _INHERITED * bool(told) + found if isinstance(found, str) else ""
            if isinstance(found, Briefing):
                entry.text, entry.agent_ids = found.text, found.run_ids
                entry.holdout = self._scope.config.holdout
                entry.withheld = draw < entry.holdout * 2**48
                if call.caller_keeps and not (call.caller.agent_id or entry.withheld):
                    entry.gists, entry.outlined = found.gists, found.files if found.outlines else []
                entry.notice = f'Briefed "{one_line(entry.description, 40)}" with {found.summary}'
            self._hand_over(entry)

    def _inherited(self) -> set[str]:
        """Return the gists that a subagent has from its parent's context."""
        keys = self._call.inherited
        entries = self._store.hook_log.entries() if keys else []
        held = (e for e in entries if e.gists and prior_work.briefing_key(e.text) in keys)
        return {gist for entry in held for gist in entry.gists}

    def _prompt(self) -> None:
        """Brief the main conversation, on nothing that its context holds already."""
        call, session = self._call, self._call.caller.session
        opening = call.text[:_OPENING_CHARS]
        asks = len(terms(opening)) >= _LEAST_PROMPT_TERMS or prose.paths_in(opening)
        if not (session and asks) or self._refusal():
            return
        self._catch_up()
        told, outlined = self._in_context(self._hook.compacted_at())

        def may_read() -> Callable[[str], bool] | None:
            rules = self._hook.may_read()
            return rules and (lambda path: path not in outlined and rules(path))

        entry = self._entry("prompt_briefing")
        asker = structs.replace(call.caller, agent_id=main_id(session))
        for found in drafts(self._scope, structs.replace(call, caller=asker), may_read, told):
            if isinstance(found, Briefing):
                entry.text, entry.agent_ids, entry.gists = found.text, found.run_ids, found.gists
                entry.outlined = found.files if found.outlines else []
                entry.notice = f"Added {found.summary} to this prompt"
                self._hand_over(entry)

    def _in_context(self, since: float) -> tuple[set[str], set[str]]:
        """Return the gists and outlines that a session got from us, or from its own agents."""
        store, call = self._store, self._call
        until = call.forked_from | {call.caller.session: math.inf}
        with store.transaction(write=False):
            entries = [e for e in store.hook_log.entries(since) if e.at <= until.get(e.session, 0)]
            told = {gist for entry in entries for gist in entry.gists}
            for session, end in until.items():
                for run in store.in_session(session):
                    if since < run.last_turn <= end:
                        said = store.findings.of_run(store.key(run.id))
                        told.update(finding.gist for finding in said if finding.kind == "summary")
            for session, end in call.forked_from.items():
                said = store.findings.of_run(store.key(main_id(session)))
                told.update(finding.gist for finding in said if finding.moment <= end * 1000)
        root = self._scope.disk.root
        return told, {f"{root}/{path}" for entry in entries for path in entry.outlined}

    def _refusal(self) -> str:
        call = self._call
        if (reason := refusal(call)) or not call.is_typed:
            return reason
        return refusal(structs.replace(call, description=call.text[:_OPENING_CHARS]))

    def _catch_up(self) -> None:
        for sessions in self._sessions:
            sessions.catch_up(self._store, self._deadline - _DRAFTING_SECONDS)

    def _resume(self) -> None:
        call, project = self._call, self._scope.project
        self._catch_up()
        with self._store.transaction(write=False):
            own = self._store.in_session(call.caller.session)
            named = [run for run in own if call.agent_id in (run.own_id, run.delegation.name)]
            run = max(named, key=lambda run: run.started, default=self._store.run(call.agent_id))
            if run is None or not run.answered:  # A running agent may have made the changes.
                return
            self._scope.look_at(project.checkout_for(run.checkout or call.caller.cwd))
            text = briefing.for_resume(self._store.files(run.id, marks=True), self._scope.disk)
        if text:
            entry = self._entry("resume_notice")
            entry.agent_ids, entry.text = [run.id], text
            self._hand_over(entry)

    def _hand_over(self, entry: Entry) -> None:
        with self._store.transaction(write=True):
            self._store.hook_log.put(entry)
        if entry.text and not (entry.withheld or entry.waits):
            self._offer(self._reply(entry))

    def _start(self) -> None:
        """Hand over what was left waiting, if only one call can have started this agent."""
        call, log = self._call, self._store.hook_log
        if not any(e.waits and not e.started for e in log.entries(time.time() - _WAIT_FOR_START)):
            return
        self._catch_up()
        with self._store.transaction(write=True):
            waiting = self._waiting(log.entries(time.time() - _WAIT_FOR_START))
            if not waiting:
                return
            for entry in waiting if len({e.text for e in waiting}) > 1 else ():
                entry.reason = AMBIGUOUS if entry.text else entry.reason
                log.put(entry)
            entry = waiting[-1]
            entry.started = call.agent_id or "?"
            log.put(entry)
        if entry.text and not (entry.withheld or entry.reason):
            self._offer(self._reply(entry))

    def _waiting(self, entries: list[Entry]) -> list[Entry]:
        call = self._call
        own = [e for e in entries if e.waits and e.session == call.caller.session]
        notices = [e for e in own if call.agent_id in e.agent_ids and e.kind == "resume_notice"]
        run = self._store.run(call.agent_id)
        if (run and run.answered) or any(entry.started == call.agent_id for entry in own):
            return [e for e in notices[:1] if not e.started]  # Or a second copy of the hook asks.
        spawns = self._store.ledger.spawns(call.caller.session)
        refused = [s for s in spawns if s.answered and not (s.agent_id or s.returned_at)]
        over = {spawn.call_id for spawn in refused}
        return [
            entry
            for entry in own
            if entry.kind == "briefing"
            and not (entry.started or entry.call_id in over)
            and entry.agent_type.lower() == (call.agent_type or DEFAULT_TYPE).lower()
        ]

    def _reply(self, entry: Entry) -> bytes:
        return self._hook.reply(entry.text, entry.notice and f"subagent-reuse: {entry.notice}.")

    def _entry(self, kind: Kind) -> Entry:
        call = self._call
        unnamed = "A prompt" if call.kind == "prompt" else "A subagent"
        description = call.description or (
            unnamed if call.is_typed else links.label(prior_work.strip(call.text))
        )
        key = prior_work.prompt_key(call.text)
        entry = Entry(self._id, key, time.time(), kind, call.caller.session, description, [], "")
        entry.agent_type = call.agent_type or ("fork" if call.is_fork else DEFAULT_TYPE)
        entry.waits = "" if call.kind == "prompt" else self._hook.obstacle()
        entry.client = call.caller.client
        return entry
