"""Find what a fork had in its context. Its own transcript only refers to its parent's."""

import os

from .. import events
from .conversation import Conversation
from .lines import Reader


def inherited(path: str, parent_id: str) -> list[events.Inherited]:
    """Return what a fork's parent and the main conversation did before the fork began."""
    folder = os.path.dirname(path)
    parents = [f"{folder.rpartition(f'{os.sep}subagents')[0]}.jsonl"]
    parents += [os.path.join(folder, f"agent-{parent_id}.jsonl")] if parent_id else []
    if not all(map(os.path.isfile, parents)):
        return [events.Inherited(None)]
    began = next((line.time for line, _ in Reader(path) if line.time), 0.0)
    found: list[events.Event] = []
    for parent in parents:
        conversation = Conversation(found.append, is_main=True, metered=False)
        for line, _ in Reader(parent):
            if line.time > began:
                break
            conversation.feed(line)
        conversation.end()
    return [events.Inherited(event) for event in found if isinstance(event, events.Action)]
