"""Turn the messages of one OpenCode session into events."""

import re
from collections.abc import Iterator

from msgspec import structs

from ...model import Delegation
from .. import decoding, events
from ..contract import UnknownFormatError
from ..events import Event, Turn
from ..links import label
from . import actions
from .database import Database
from .records import Message

_NEWEST_MAJOR = 2
_TITLE = re.compile(r"(.*) \(@.+ subagent\)", re.S)  # as version 1 writes it
_TASK_PREFIX = "You are a subagent spawned by another session.\n"  # which version 2 adds


class Conversation:
    def __init__(self, database: Database, session_id: str) -> None:
        self._database = database
        self._session = session = database.session(session_id)
        self._version = decoding.parse_version(session.version)
        if self._version[:1] > (_NEWEST_MAJOR,):
            raise UnknownFormatError(f"the unknown storage of OpenCode {label(session.version)}")
        named = _TITLE.fullmatch(session.title)
        self.delegation = Delegation(description=label(named[1] if named else session.title))

    @property
    def damaged(self) -> int:
        return self._database.damaged

    def events(self) -> Iterator[Event]:
        cwd = self._database.first_directory(self._session)
        yield events.Located(0, cwd, version=self._version)
        has_answered = False
        for message in self._database.messages(self._session):
            at = message.time.created / 1000
            if message.type == "user":
                task = message.text.removeprefix(_TASK_PREFIX) if self._session.parent_id else ""
                yield events.Prompted(at, task)
            elif message.type == "synthetic" and has_answered:  # such as a background job's result
                yield events.Prompted(at)
            elif message.type == "assistant":
                has_answered = message.is_answer
                if not self.delegation.type:
                    self.delegation = structs.replace(self.delegation, type=label(message.agent))
                yield from _reply(message, at, cwd)
            elif message.type == "location-switched":
                cwd = message.location.directory or cwd
                yield events.Located(at, cwd)
            elif message.is_compaction:
                yield events.Compacted(at, message.summary)


def _reply(message: Message, at: float, cwd: str) -> Iterator[Event]:
    if not message.time.completed:
        yield events.Rested(at, answered=False)  # The reply is still being written.
        return
    texts = [one.text for one in message.content if one.type == "text" and one.text.strip()]
    calls = [one for one in message.content if one.type == "tool"]
    tokens = message.tokens
    yield Turn(
        at,
        message.model.id,
        uncached=int(tokens.input),
        cache_read=int(tokens.cache.read),
        cache_write=int(tokens.cache.write),
        recorded_output=int(tokens.output + tokens.reasoning),
        output_chars=sum(map(len, texts)),
        calls=len(calls),
    )
    # The texts come first, because the model sees no result until its next request.
    yield from (events.Said(at, text) for text in texts)
    for call in calls:
        if call.state.status == "completed":
            yield from actions.of(call, (call.time.completed or 0) / 1000 or at, cwd)
    yield events.Rested(message.time.completed / 1000, message.is_answer)
