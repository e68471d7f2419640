"""Turn the messages of one OpenCode session into events. An offset counts messages."""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import TypeVar

from msgspec import structs

from ...base import limits
from ...model import events
from ...model.events import Action, Event, Turn
from ...model.runs import Delegation
from .. import decoding
from ..contract import UnknownFormatError
from ..links import label
from . import actions
from .database import Database
from .records import Message, Part

T = TypeVar("T")

_NEWEST_MAJOR = 1
_TITLE = re.compile(r"(.*) \(@(.+) subagent\)", re.S)


class Conversation:
    def __init__(self, database: Database, session_id: str) -> None:
        self._database = database
        self._session = session = database.session(session_id)
        self._version = decoding.version(session.version)
        if self._version[:1] > (_NEWEST_MAJOR,):
            raise UnknownFormatError(f"the unknown storage of OpenCode {label(session.version)}")
        self._ids = database.message_ids(session_id)
        self.damaged = 0
        named = _TITLE.fullmatch(session.title)
        self.delegation = Delegation(description=label(named[1] if named else session.title))

    def edges(self, offset: int) -> bytes:
        """Undoing a prompt deletes messages, and later ones take their places."""
        return sha256(" ".join(self._ids[: offset + 1]).encode()).digest()

    def events(self, offset: int) -> Iterator[Event]:
        yield events.Setting(0, self._session.directory, version=self._version)
        is_settled = True
        for place in range(offset, len(self._ids)):
            damaged = self.damaged
            message = self._decode(self._database.message(self._ids[place]), Message)
            if message is None:
                continue
            at = message.time.created / 1000
            if is_settled:
                yield events.Bookmark(at, place, damaged)
            if message.role == "assistant" and not message.time.completed:
                # It is still being written, unless the client died and has since replied anew.
                is_settled = is_settled and self._is_abandoned(place)
                yield events.Rested(at, answered=False)
                continue
            parts = [self._decode(data, Part) for data in self._database.parts(self._ids[place])]
            if message.role == "user":
                yield self._prompt(message, list(filter(None, parts)), at)
            else:
                yield from self._reply(message, list(filter(None, parts)), at)

    def _is_abandoned(self, place: int) -> bool:
        later = (self._database.message(found) for found in self._ids[place + 1 :])
        return any(b'"completed"' in data for data in later)

    def _prompt(self, message: Message, parts: list[Part], at: float) -> Event:
        if not self.delegation.type:
            self.delegation = structs.replace(self.delegation, type=label(message.agent))
        typed = (part.text for part in parts if part.type == "text" and not part.synthetic)
        return events.Prompted(at, next(typed, "") if self._session.parent_id else "")

    def _reply(self, message: Message, parts: list[Part], at: float) -> Iterator[Event]:
        if message.summary is True:
            if message.is_compaction:
                yield events.Compacted(at, "\n\n".join(p.text for p in parts if p.type == "text"))
            return
        cwd = message.path.cwd or self._session.directory
        turn: Turn | None = None
        done: list[Action] = []  # The model sees no result until its next request.
        for part in parts:
            if turn is None or part.type == "step-start":
                yield from done
                turn, done = Turn(at, message.model_id), []
                yield turn
            if part.type == "text" and part.text.strip():
                turn.output_chars += len(part.text)
                yield events.Said(part.time.start / 1000 or at, part.text)
            elif part.type == "tool":
                turn.calls += 1
                if part.state.status == "completed":
                    ended = (part.state.time.end or 0) / 1000 or at
                    done += actions.of(part.tool, part.state, ended, cwd)
            elif part.type == "step-finish":
                tokens = part.tokens
                turn.uncached = int(tokens.input)
                turn.recorded_output = int(tokens.output + tokens.reasoning)
                turn.cache_read, turn.cache_write = int(tokens.cache.read), int(tokens.cache.write)
        yield from done
        is_over = turn is not None and not (turn.calls or message.error)
        yield events.Rested((message.time.completed or 0) / 1000, is_over)

    def _decode(self, data: bytes, shape: type[T]) -> T | None:
        try:
            if len(data) <= limits.LINE_BYTES:
                return decoding.decode(data, shape)
        except ValueError:
            pass
        self.damaged += 1
        return None
