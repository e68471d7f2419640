"""Keep up with the sessions that are going on now, without a full scan."""

import heapq
import time
from collections.abc import Iterable

from ..base import limits
from ..clients.claude import caller, storage
from ..clients.claude import versions as clients
from ..clients.claude.storage import Transcript
from ..code.project import Project
from ..model import Caller
from ..store.ledger import Ledger
from ..store.runs import Store
from .scanner import Scanner

# A transcript lags its agent by up to about 100 ms.
_MOST_WAIT = 0.3
_POLL = 0.015
_JUST_NOW = 5.0
_RECENT_SESSIONS = 4
_RECENT_FILES = 8


class Sessions:
    def __init__(self, project: Project, projects_dir: str, session: str = "") -> None:
        """`session` is only a hint: the environment's is wrong after /clear."""
        self._project = project
        self._projects_dir = projects_dir
        self._session = session
        self._folders: list[str] = []
        self.left_some = False  # too much to read at once

    def follow_call(self, store: Store, call_id: str) -> Caller:
        """Find who made a call, and index what that session's agents have done."""
        deadline = time.monotonic() + _MOST_WAIT
        who = self._identify(call_id, deadline) if call_id else None
        transcripts = self._current()
        if call_id and (who is None or who.version < clients.FIRST_WITH_SUBAGENT_FOLDERS):
            transcripts += self._recent()
        self._read(store, transcripts)
        while self._is_lagging(store) and time.monotonic() < deadline:
            time.sleep(_POLL)
            self._read(store, [*self._current(), *(self._recent() if call_id else ())])
        return who or Caller()

    def catch_up(self, store: Store, most_bytes: int) -> None:
        """Index the hinted session and the newest others, for the hook."""
        deadline = time.monotonic() + _MOST_WAIT
        self._read(store, [*self._current(), *self._recent()], most_bytes)
        while self._is_lagging(store) and time.monotonic() < deadline:
            time.sleep(_POLL)
            self._read(store, self._current(), most_bytes)

    def _current(self) -> list[Transcript]:
        if not self._session:
            return []
        folders = self._folders or storage.folders_named_for(self._project, self._projects_dir)
        return [found for folder in folders for found in storage.in_session(folder, self._session)]

    def _recent(self) -> list[Transcript]:
        """Return the newest sessions with their agents, and the newest agents of old clients."""
        folders = storage.folders_named_for(self._project, self._projects_dir)
        beside = [found for folder in folders for found in storage.beside_sessions(folder)]
        sessions = _newest((found for found in beside if not found.agent_id), _RECENT_SESSIONS)
        flat = _newest((found for found in beside if found.agent_id), 4 * _RECENT_FILES)
        return [*flat, *(t for s in sessions for t in storage.in_session(s.folder, s.session))]

    def _read(
        self, store: Store, transcripts: list[Transcript], most_bytes: int = 16 * limits.MIB
    ) -> None:
        """Index what has changed, agents before sessions and newest first, up to a size."""
        scanner = Scanner(store, self._project)
        changed = scanner.changed(dict.fromkeys(transcripts))
        affordable = []
        for transcript in sorted(changed, key=lambda found: (not found.agent_id, -found.mtime)):
            if (cost := scanner.cost(transcript)) <= most_bytes:
                affordable.append(transcript)
                most_bytes -= cost
        self.left_some = len(affordable) < len(changed)
        scanner.scan(affordable)

    def _identify(self, call_id: str, deadline: float) -> Caller | None:
        while True:
            for candidates in (self._current, self._recent):
                if found := caller.find(call_id, _newest(candidates(), _RECENT_FILES)):
                    who, transcript = found
                    self._session, self._folders = who.session, [transcript.folder]
                    return who
            if time.monotonic() > deadline:
                return None
            time.sleep(_POLL)

    def _is_lagging(self, store: Store) -> bool:
        """Tell whether an agent has just returned, and its transcript does not show it yet."""
        if not self._session:
            return False
        since = time.time() - _JUST_NOW
        agents = store.in_session(self._session)
        if any(
            agent.returned and not agent.answered and agent.last_turn > since for agent in agents
        ):
            return True
        answered = {key for a in agents if a.answered for key in (a.id, a.call_id)}
        return any(
            spawn.returned_at > since and not answered & {spawn.agent_id, spawn.call_id} - {""}
            for spawn in Ledger(store).spawns(self._session)
        )


def _newest(transcripts: Iterable[Transcript], most: int) -> list[Transcript]:
    return heapq.nlargest(most, transcripts, key=lambda transcript: transcript.mtime)
