"""Decide what the hook adds to a call that starts or resumes an agent."""

import json
import os
import sqlite3
import time
from collections.abc import Mapping
from hashlib import sha256

from ..base import config, limits, prior_work
from ..base.text import printable
from ..clients.claude.lines import mapping, string
from ..clients.claude.spawns import SPAWN_TOOLS, label
from ..code import targets
from ..code.disk import Disk
from ..code.project import Project
from ..model import Agent, Caller
from ..retrieve import briefing
from ..retrieve.roster import RosterCache
from ..retrieve.routing import Request, Router
from ..store import briefing_log
from ..store.briefing_log import Entry
from ..store.database import Database, transaction
from ..store.journal import Journal
from ..store.runs import Store
from .scanner import Scanner
from .sessions import Sessions
from .tools import Json

_PATIENCE = 0.3
_CATCH_UP_BYTES = 4 * limits.MIB


def answer_hook(data: bytes, env: Mapping[str, str] = os.environ) -> bytes:
    """Return the hook's output for its input: the same call with a longer prompt, or nothing."""
    event = mapping(json.loads(data.decode("utf-8-sig")))
    given, tool = mapping(event.get("tool_input")), event.get("tool_name")
    field = "message" if tool == "SendMessage" else "prompt"
    text = string(given.get(field))
    resumed = string(given.get("to" if tool == "SendMessage" else "resume"))
    is_ours = event.get("hook_event_name", "PreToolUse") == "PreToolUse" and (
        tool in SPAWN_TOOLS or (tool == "SendMessage" and resumed)
    )
    if not (is_ours and text) or prior_work.is_in(text) or briefing.OPT_OUT in text:
        return b""
    kind, description = string(given.get("subagent_type")), string(given.get("description"))
    if not kind and env.get("CLAUDE_CODE_FORK_SUBAGENT") == "1":
        kind = "fork"  # Some clients fork when no type is given.
    if not (resumed or briefing.suits(kind, description)):
        return b""
    settings = config.load(env, cwd=string(event.get("cwd")) or None)
    call = _Call(settings, event, text, printable(resumed))
    addition = Database(settings.data_dir, patience=_PATIENCE, repairs=False).attempt(call.addition)
    if not addition:
        return b""
    output = {
        "hookEventName": "PreToolUse",
        "updatedInput": given | {field: f"{text}\n\n{addition}"},
    }
    return json.dumps({"hookSpecificOutput": output}).encode()


class _Call:
    def __init__(self, settings: config.Config, event: Json, text: str, resumed: str) -> None:
        self._settings = settings
        self._project = Project(settings.project_path)
        self._given = mapping(event.get("tool_input"))
        self._text = text
        self._resumed = resumed
        self._id = label(event.get("tool_use_id")) or os.urandom(8).hex()
        self._caller = Caller(
            session=label(event.get("session_id")),
            agent_id=label(event.get("agent_id")),
            cwd=string(event.get("cwd")),
        )

    def addition(self, connection: sqlite3.Connection) -> str:
        store = Store(connection, self._project.key)
        Journal(connection, self._settings.data_dir).catch_up()
        Scanner(store, self._project).learn_checkouts()
        sessions = Sessions(self._project, self._settings.projects_dir, self._caller.session)
        sessions.catch_up(store, _CATCH_UP_BYTES)
        with transaction(connection, write=False):
            entry = self._notice(store) if self._resumed else self._briefing(store)
        if entry is None:
            return ""
        with transaction(connection, write=True):
            briefing_log.record(store, entry)
        return "" if entry.withheld else entry.text

    def _briefing(self, store: Store) -> Entry | None:
        disk, now = Disk(self._project.checkout_for(self._caller.cwd)), time.time()
        prompt = printable(self._text[: limits.TEXT_ARGUMENT_CHARS])
        wanted = targets.written_in(prompt, self._project, disk)
        if not wanted.files:
            return None
        request = Request(wanted.files, wanted.folders, caller=self._caller)
        router = Router(request, RosterCache().current(store), disk, now)
        isolated = bool(self._given.get("isolation"))
        found = briefing.for_spawn(router, store.knowledge, disk, now, isolated=isolated)
        if found is None:
            return None
        entry = self._entry("briefing", found.agent_ids, found.text)
        # Drawn from the call's random id, so that two installed copies of the hook agree.
        draw = int.from_bytes(sha256(f"{entry.call_id} {entry.prompt_key}".encode()).digest()[:6])
        entry.holdout = self._settings.holdout
        entry.withheld = draw < entry.holdout * 2**48
        return entry

    def _notice(self, store: Store) -> Entry | None:
        agent = store.agent(self._resumed) or self._named(store)
        if agent is None or not agent.answered:  # A running agent may have made the changes.
            return None
        disk = Disk(self._project.checkout_for(agent.checkout or self._caller.cwd))
        text = briefing.for_resume(store.files(agent.id, marks=True), disk)
        return self._entry("resume_notice", [agent.id], text) if text else None

    def _named(self, store: Store) -> Agent | None:
        named = [a for a in store.in_session(self._caller.session) if a.name == self._resumed]
        return max(named, key=lambda agent: agent.started, default=None)

    def _entry(self, kind: briefing_log.Kind, agent_ids: list[str], text: str) -> Entry:
        description = label(
            self._given.get("description") or self._given.get("summary") or self._text
        )
        key = prior_work.prompt_key(self._text)
        return Entry(
            self._id, key, time.time(), kind, self._caller.session, description, agent_ids, text
        )
