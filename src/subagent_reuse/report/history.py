"""Read a project's transcripts again, with the detail that the index does not keep."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec import Struct, structs

from ..model import Added, Agent, KnownFile
from ..store.scan import History, Progress
from ..transcripts.contract import (
    Client,
    Parsed,
    Request,
    UnknownFormatError,
    by_conversation,
    size_of,
    trace_key,
)
from ..transcripts.trace import Trace


class Conversation(Struct):
    """A subagent or a main conversation."""

    agent: Agent
    trace: Trace
    files: dict[str, KnownFile] = {}
    is_indexed: bool = False  # True for subagents in the index, so not for forgotten ones.
    is_nested: bool = False  # Another subagent started it.
    copied: set[int] = set()  # the indexes of requests that another conversation paid for


def read(history: History, clients: Mapping[str, Client], progress: Progress) -> list[Conversation]:
    """Return all conversations, oldest first, whatever SUBAGENT_LEARN_MAIN says."""
    indexed = {
        (agent.own_id, path): agent
        for agent in history.opened.store.with_role("agent")
        for path in agent.transcripts
    }
    conversations = []
    nested_calls: set[str] = set()
    for parsed in _parse(history, clients, progress):
        for knowledge in parsed.agents:
            agent = knowledge.agent
            conversation = Conversation(agent, parsed.traces[trace_key(agent)], knowledge.files)
            # Only the index has what the parent's transcript says of an agent, such as its type.
            if known := indexed.get((agent.id, agent.transcripts[-1])):
                conversation.agent = structs.replace(known, added=Added())
                conversation.is_indexed = True
            conversations.append(conversation)
        if parsed.main:
            agent = parsed.main.agent
            conversations.append(Conversation(agent, parsed.traces[trace_key(agent)]))
        else:
            nested_calls.update(spawn.call_id for spawn in parsed.spawns)
    for conversation in conversations:
        conversation.is_nested = conversation.agent.delegation.call_id in nested_calls
    conversations.sort(key=lambda conversation: (conversation.agent.started, conversation.agent.id))
    _mark_copies(conversations)
    return conversations


def in_order(agents: list[Conversation]) -> Iterator[tuple[list[Conversation], Conversation]]:
    """Yield `(finished, starting)` for each of `agents`, which must be sorted by start time.

    `finished` lists the agents that finished between the previous start and this one.
    """
    running = sorted(agents, key=lambda one: one.agent.last_turn, reverse=True)
    for starting in agents:
        finished = []
        while running and running[-1].agent.last_turn < starting.agent.started:
            finished.append(running.pop())
        yield finished, starting


def _parse(history: History, clients: Mapping[str, Client], progress: Progress) -> Iterator[Parsed]:
    opened = history.opened
    sources = () if opened.is_disabled else opened.store.sources.all()
    scanned = {source.path for source in sources if source.ours and not source.skipped}
    for group in by_conversation(t for t in history.transcripts if t.path in scanned):
        with suppress(OSError, UnknownFormatError):  # It may have changed since the scan.
            request = Request(learn=True, traced=True)
            yield clients[group[0].client].read(group, opened.project, request)
        progress(size_of(group))


def _mark_copies(conversations: list[Conversation]) -> None:
    """Fill in each conversation's `copied`, so that no request is billed twice.

    Resuming or forking a session can copy its requests into another transcript.
    """
    seen: set[tuple[str | float, int]] = set()
    originals_first = sorted(
        conversations, key=lambda one: (one.agent.role != "main", not one.is_indexed)
    )
    for conversation in originals_first:
        keys = [(turn.id or turn.at, turn.context) for turn in conversation.trace.turns]
        conversation.copied = {index for index, key in enumerate(keys) if key in seen}
        seen.update(keys)
