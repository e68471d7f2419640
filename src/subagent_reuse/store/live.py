"""Index the sessions that are currently active, without a full scan."""

import time

from .. import limits
from ..model import Caller
from ..project.project import Project
from ..transcripts.contract import Client, Transcript, by_conversation
from .projects import OpenProject
from .scanner import Scanner

# A transcript lags its agent by up to about 100 ms.
_MOST_WAIT = 0.3
_POLL = 0.015
_JUST_NOW = 5.0
_CALL_BYTES = 16 * limits.MIB
_HOOK_BYTES = 4 * limits.MIB


class LiveScan:
    def __init__(self, project: Project, client: Client, session: str = "") -> None:
        self.left_some = False  # whether changed transcripts were skipped to stay within budget
        self._client = client
        self._live = client.live(project, session)

    def follow_call(self, opened: OpenProject, call_id: str) -> Caller:
        """Find who made a call, and index what that session's agents have done."""
        live, deadline = self._live, time.monotonic() + _MOST_WAIT
        who = None
        while call_id and not (who := live.identify(call_id)) and time.monotonic() < deadline:
            time.sleep(_POLL)
        transcripts = live.current()
        if call_id and not (who and live.is_all_in_session(who)):
            transcripts += live.recent()
        self._read(opened, transcripts)
        while self._is_lagging(opened) and time.monotonic() < deadline:
            time.sleep(_POLL)
            self._read(opened, [*live.current(), *(live.recent() if call_id else ())])
        return who or Caller()

    def catch_up(self, opened: OpenProject, until: float) -> None:
        """For the hook: index the session given to the constructor, and other recent ones.

        After the monotonic time `until`, no further transcript is started, and the next call picks
        up the rest. The first in line, normally the newest agent's, is read in any case.
        """
        deadline = min(time.monotonic() + _MOST_WAIT, until)
        scanner = self._scanner(opened)
        transcripts = [*self._live.current(), *self._live.recent()]
        for group in by_conversation(self._affordable(scanner, transcripts, _HOOK_BYTES)):
            scanner.scan(group)
            if time.monotonic() > until:
                return
        while self._is_lagging(opened) and time.monotonic() < deadline:
            time.sleep(_POLL)
            self._read(opened, self._live.current(), _HOOK_BYTES)

    def _read(
        self, opened: OpenProject, transcripts: list[Transcript], most_bytes: int = _CALL_BYTES
    ) -> None:
        scanner = self._scanner(opened)
        scanner.scan(self._affordable(scanner, transcripts, most_bytes))

    def _scanner(self, opened: OpenProject) -> Scanner:
        return Scanner(opened, {self._client.name: self._client}, learn_main=False)

    def _affordable(
        self, scanner: Scanner, transcripts: list[Transcript], most_bytes: int
    ) -> list[Transcript]:
        """Return the changed transcripts that fit in a budget of `most_bytes`.

        Subagents come before main conversations, and newer transcripts before older ones.
        """
        changed = scanner.changed(dict.fromkeys(transcripts))
        affordable = []
        for transcript in sorted(changed, key=lambda found: (not found.agent_id, -found.mtime)):
            if (cost := scanner.cost(transcript)) <= most_bytes:
                affordable.append(transcript)
                most_bytes -= cost
        self.left_some = len(affordable) < len(changed)
        return affordable

    def _is_lagging(self, opened: OpenProject) -> bool:
        """Tell whether an agent has just returned, and its transcript does not show it yet."""
        if not self._live.session:
            return False
        since = time.time() - _JUST_NOW
        agents = opened.store.in_session(self._live.session)
        if any(a.delegation.returned and not a.answered and a.last_turn > since for a in agents):
            return True
        answered = {key for a in agents if a.answered for key in (a.own_id, a.delegation.call_id)}
        return any(
            spawn.returned_at > since and not answered & {spawn.agent_id, spawn.call_id} - {""}
            for spawn in opened.store.sources.spawns(self._live.session)
        )
