"""Follow a parent's calls that start agents, and the results that end them."""

import re
from collections.abc import Iterable

from ...model import Json, Spawn
from ...text import escaping
from ..contract import Cursor, Parsed, Request, Transcript
from ..links import label
from . import storage
from .lines import SPAWN_TOOLS, Line, Reader, blocks, decode_object, mapping, string, text_of

_AGENT_ID = re.compile(r"(?m)^\s*agentId: ([\w-]+)")
_NOTIFIED = re.compile(rb"<task-id>([\w-]+)</task-id>.{0,2000}?<status>completed</status>")


class SpawnLog:
    """Gathers the spawns in one transcript. `earlier` has those that a previous read found."""

    def __init__(self, earlier: Iterable[Spawn] = ()) -> None:
        self._all = {spawn.call_id: spawn for spawn in earlier}
        self._waiting = {s.call_id.encode() for s in self._all.values() if not s.answered}
        self.changed: dict[str, Spawn] = {}

    def feed(self, line: Line, data: bytes) -> None:
        """Process a line. A byte search rules out most lines before their message is decoded."""
        if line.type == "assistant":
            if b'"Task' in data or b'"Agent' in data:
                for block in blocks(decode_object(line.message).get("content")):
                    self._call(block, line.time)
        elif (
            self._waiting
            and line.type == "user"
            and any(call_id in data for call_id in self._waiting)
        ):
            for block in blocks(decode_object(line.message).get("content")):
                self._result(block, line.time)
        elif self._all and line.type in ("user", "queue-operation") and b"<task-id>" in data:
            finished = {agent_id.decode() for agent_id in _NOTIFIED.findall(data)}
            for spawn in self._all.values():
                if spawn.agent_id in finished:
                    spawn.returned_at = line.time
                    self.changed[spawn.call_id] = spawn

    def _call(self, block: Json, at: float) -> None:
        call_id, given = string(block.get("id")), mapping(block.get("input"))
        if block.get("name") in SPAWN_TOOLS and call_id and call_id not in self._all:
            self._waiting.add(call_id.encode())
            self._all[call_id] = self.changed[call_id] = Spawn(
                call_id,
                at,
                escaping.prompt_hash(string(given.get("prompt"))),
                label(given.get("subagent_type")),
                label(given.get("description")),
                agent_id=label(given.get("resume")),
            )

    def _result(self, block: Json, at: float) -> None:
        spawn = self._all.get(string(block.get("tool_use_id")))
        if spawn is None:
            return
        text = text_of(block.get("content"))
        self._waiting.discard(spawn.call_id.encode())
        spawn.answered = True
        spawn.agent_id = [spawn.agent_id, *_AGENT_ID.findall(text)][-1]
        if not block.get("is_error") and not text.startswith("Async agent launched"):
            spawn.returned_at = at
        self.changed[spawn.call_id] = spawn


def skim(transcript: Transcript, request: Request) -> Parsed | None:
    """Read only a session's spawns.

    Return None if the file also holds subagents' lines, as with old clients. Such a file needs a
    full parse.
    """
    after = storage.still_valid(request.after, transcript)
    reader = Reader(transcript.path, after.offset, damaged=after.damaged)
    log = SpawnLog(request.earlier if after.offset else ())
    for line, data in reader:
        if line.is_sidechain is True:
            return None
        log.feed(line, data)
    return Parsed(
        spawns=list(log.changed.values()),
        damaged={transcript.path: reader.damaged},
        from_start=not after.offset,
        cursor=storage.with_hash(Cursor(reader.offset, damaged=reader.damaged), transcript),
    )
