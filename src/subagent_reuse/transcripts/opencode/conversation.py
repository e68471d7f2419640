"""Turn the messages of one OpenCode session into events."""

import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec import structs

from ... import limits
from ...model import Delegation
from .. import decoding, events
from ..contract import UnknownFormatError
from ..events import Action, Event, Turn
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
        self._version = decoding.parse_version(session.version)
        if self._version[:1] > (_NEWEST_MAJOR,):
            raise UnknownFormatError(f"the unknown storage of OpenCode {label(session.version)}")
        self.damaged = 0
        named = _TITLE.fullmatch(session.title)
        self.delegation = Delegation(description=label(named[1] if named else session.title))

    def events(self) -> Iterator[Event]:
        yield events.Located(0, self._session.directory, version=self._version)
        for message_id in self._database.message_ids(self._session.id):
            message = self._decode(self._database.message(message_id), Message)
            if message is None:
                continue
            at = message.time.created / 1000
            if message.role == "assistant" and not message.time.completed:
                yield events.Rested(at, answered=False)  # It is still being written.
                continue
            parts = [self._decode(data, Part) for data in self._database.parts(message_id)]
            if message.role == "user":
                yield self._prompt(message, list(filter(None, parts)), at)
            else:
                yield from self._reply(message, list(filter(None, parts)), at)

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
