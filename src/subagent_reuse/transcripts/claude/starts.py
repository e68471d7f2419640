"""Find the call that started a subagent. SubagentStart names the agent, but not its task.

The call is in the parent's transcript. For a background agent, so is the call's result, which has
the agent's id. A foreground agent can only be matched by its type, against the calls that have no
result yet.
"""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from ...model import DEFAULT_TYPE, Json
from ..backwards import lines_with
from ..hooks import HookEvent, Task
from ..links import label
from .lines import SPAWN_TOOLS, blocks, decode_object, mapping, records_in, string, text_of

# The client flushes transcripts about every 100 ms. Before the next flush, a call without a result
# may be another agent's, and this agent's own call may not be on disk yet.
_SETTLE_SECONDS = 0.15
_POLL_SECONDS = 0.025
_TAIL_BYTES = 4 * 1024 * 1024
_MAX_PARENTS = 16
_MAX_CALLS = 64


def agents_folder(session_transcript: str) -> str:
    return os.path.join(session_transcript.removesuffix(".jsonl"), "subagents")


def find(transcript: str, event: HookEvent, env: Mapping[str, str], deadline: float) -> list[Task]:
    """Return every call that may have started the agent, or none if none appears in time."""
    settled = time.monotonic() + _SETTLE_SECONDS
    # With this variable set, some versions of Claude Code start a fork (a copy of the
    # conversation) when a call has no `subagent_type`.
    untyped = ("fork",) if env.get("CLAUDE_CODE_FORK_SUBAGENT") == "1" else (DEFAULT_TYPE, "claude")
    while True:
        is_settled = time.monotonic() >= settled
        running, taken = _running_agents(agents_folder(transcript), event.agent_id)
        waiting = []
        for parent, path in {"": transcript, **running}.items():
            for call, result in _latest_calls(path):
                given = mapping(call.get("input"))
                types = (string(given["subagent_type"]),) if given.get("subagent_type") else untyped
                task = Task(
                    label(call.get("id")),
                    label(given.get("description")),
                    string(given.get("prompt")),
                    parent,
                    is_isolated=bool(given.get("isolation")),
                    is_fork="fork" in types,
                )
                if result and event.agent_id and f"agentId: {event.agent_id}" in result:
                    return [task]
                is_alike = _plain(event.agent_type) in map(_plain, types)
                if result is None and is_alike and task.call_id not in taken:
                    waiting.append(task)
        if (waiting and is_settled) or not transcript or time.monotonic() > deadline:
            return waiting
        time.sleep(_POLL_SECONDS)


def _latest_calls(path: str) -> Iterator[tuple[Json, str | None]]:
    """Yield a conversation's latest calls that start agents, each with its result if it has one."""
    calls = (b for b in _blocks(path, b'"prompt"') if b.get("name") in SPAWN_TOOLS)
    with suppress(OSError):
        for call in islice(calls, _MAX_CALLS):
            call_id = string(call.get("id"))
            results = (
                b for b in _blocks(path, call_id.encode()) if b.get("tool_use_id") == call_id
            )
            yield call, next((text_of(result.get("content")) for result in results), None)


def _blocks(path: str, needle: bytes) -> Iterator[Json]:
    """Yield the content blocks of the latest messages that contain `needle`, last first."""
    for data in lines_with(path, needle or b"\0", last_bytes=_TAIL_BYTES):
        for line in records_in(data):
            if line.type in ("user", "assistant"):
                yield from blocks(decode_object(line.message).get("content"))


def _running_agents(folder: str, own_id: str) -> tuple[dict[str, str], set[str]]:
    """Look at the session's other recent agents, and return two things.

    The first is the transcripts of the unfinished ones, by id: any could be this agent's parent.
    The second is the ids of the calls that started them all, none of which can be this agent's.
    """
    transcripts: dict[str, str] = {}
    calls = set()
    with suppress(OSError):
        found = [entry for entry in os.scandir(folder) if entry.name.endswith(".jsonl")]
        found.sort(key=lambda entry: -entry.stat().st_mtime)
        for entry in islice(found, _MAX_PARENTS):
            agent_id = entry.name.removeprefix("agent-").removesuffix(".jsonl")
            sidecar: Json = {}
            with suppress(OSError), open(f"{folder}/agent-{agent_id}.meta.json", "rb") as file:
                sidecar = decode_object(file.read())
            if agent_id != own_id:
                calls.add(string(sidecar.get("toolUseId")))
                transcripts |= {} if sidecar.get("finished") else {agent_id: entry.path}
    return transcripts, calls


def _plain(agent_type: str) -> str:
    """The client accepts a type in any case, and with any separators."""
    return "".join(filter(str.isalnum, agent_type.lower()))
