"""The `Client` implementation for OpenCode."""

import heapq
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ..contract import Transcript, UnknownFormatError
from ..threads import RECENT_AGENTS, Thread, ThreadClient
from . import database
from .database import Database, Session

# A message's estimated size. Summing true sizes would read the whole database on every scan.
_MESSAGE_BYTES = 16_384
_OLD_STORAGE = ("storage", "session")


def storage(env: Mapping[str, str]) -> str:
    """Return where OpenCode keeps its database in this environment."""
    shared = env.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.abspath(
        os.path.join(shared, "opencode", env.get("OPENCODE_DB") or "opencode.db")
    )


class OpenCode(ThreadClient):
    name = "opencode"

    def __init__(self, path: str) -> None:
        self._path = path

    def transcripts(self, is_wanted: Callable[[str], bool]) -> list[Transcript]:
        return self._list(lambda sessions: [s for s in sessions if is_wanted(s.directory)])

    def recent_agents(self, is_wanted: Callable[[str], bool]) -> list[Transcript]:
        def choose(sessions: list[Session]) -> list[Session]:
            agents = (s for s in sessions if s.parent_id and is_wanted(s.directory))
            return heapq.nlargest(RECENT_AGENTS, agents, key=lambda session: session.updated)

        return self._list(choose)

    def faults(self) -> list[str]:
        try:
            with database.opened(self._path) as found:
                found.sessions()
        except FileNotFoundError:
            if os.path.isdir(old := os.path.join(os.path.dirname(self._path), *_OLD_STORAGE)):
                return [f"{old}: the JSON storage of an older OpenCode, which is not read"]
        except (OSError, UnknownFormatError) as error:
            return [f"{self._path}: {getattr(error, 'strerror', error)}"]
        return []

    @contextmanager
    def open(self, transcript: Transcript) -> Iterator[Thread]:
        from .conversation import Conversation

        with database.opened(self._path) as found:
            yield Conversation(found, transcript.agent_id or transcript.session)

    def _list(self, choose: Callable[[list[Session]], list[Session]]) -> list[Transcript]:
        try:
            with database.opened(self._path) as found:
                sessions = found.sessions()
                parents = {session.id: session.parent_id for session in sessions}
                return [self._describe(found, session, parents) for session in choose(sessions)]
        except (OSError, UnknownFormatError):  # `faults` reports the error.
            return []

    def _describe(self, found: Database, session: Session, parents: dict[str, str]) -> Transcript:
        messages, updated = found.progress(session)
        ancestry = [session.id]
        while (parent := parents.get(ancestry[-1])) and parent not in ancestry:
            ancestry.append(parent)
        return Transcript(
            self.name,
            f"{self._path}#{session.id}",
            session.directory,
            ancestry[-1],
            session.id if session.parent_id else "",
            messages * _MESSAGE_BYTES,
            max(updated, session.updated) / 1000,
            f"{messages} {updated} {session.updated} {session.first_undone}",
        )
