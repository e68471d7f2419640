"""`list_agents`, and the three operations by which people add to the index."""

import os
import re
from collections.abc import Sequence

from ..base.errors import InputError
from ..base.redact import scrub
from ..base.text import clip, one_line
from ..learn.passages import Splitter
from ..model import DEFAULT_TYPE, Agent, Kind, Knowledge
from ..store.journal import Addition
from .scope import Scope, timestamp
from .tools import Json


def list_agents(scope: Scope, include_done: bool = False, limit: int = 20, offset: int = 0) -> Json:
    agents = scope.roster.newest if include_done else scope.roster.not_done
    page = [
        {
            "agent_id": agent.id,
            "agent_type": agent.type or DEFAULT_TYPE,
            "description": clip(agent.label, 100),
            "file_count": agent.file_count,
            "last_active": timestamp(agent.last_active),
            "done": agent.done,
        }
        for agent in agents[offset : offset + limit]
    ]
    later = len(agents) - offset - len(page)
    return {"total": len(agents), "agents": page} | ({"omitted": later} if later > 0 else {})


def register_agent(
    scope: Scope,
    description: str,
    agent_id: str = "",
    files: Sequence[str] = (),
    directory: str = "",
) -> Json:
    agent_id = agent_id.strip() or "r" + os.urandom(8).hex()
    if not re.fullmatch(r"[\w.:@/-]+", agent_id) or scrub(agent_id) != agent_id:
        raise InputError("`agent_id` may hold only letters, digits and _.:@/-, and no secret.")
    knowledge = scope.store.load(agent_id) or Knowledge(Agent(agent_id))
    addition = _addition(scope, knowledge, files, (), description, "registration")
    addition.registered_as = one_line(scrub(description), 200)
    place = scope.resolve([directory] if directory.strip() else [])
    addition.directory = next(iter((*place.folders, *place.files)), addition.directory)
    scope.journal.add(addition)
    return {"agent_id": agent_id}


def log_work(
    scope: Scope,
    agent_id: str,
    notes: str = "",
    files_read: Sequence[str] = (),
    files_modified: Sequence[str] = (),
) -> Json:
    knowledge = scope.store.knowledge(scope.store.resolve(agent_id))
    scope.journal.add(_addition(scope, knowledge, files_read, files_modified, notes, "note"))
    return {"agent_id": knowledge.agent.id}


def mark_done(scope: Scope, agent_id: str, done: bool = True) -> Json:
    agent = scope.store.resolve(agent_id)
    scope.journal.add(Addition(scope.store.project, agent.id, done=done))
    return {"agent_id": agent.id, "done": done}


def _addition(
    scope: Scope,
    knowledge: Knowledge,
    read: Sequence[str],
    modified: Sequence[str],
    text: str,
    kind: Kind,
) -> Addition:
    moments = [passage.moment for passage in knowledge.passages]
    moments += (file.view.moment for file in knowledge.files.values())
    moment = max(int(scope.now * 1000), max(moments, default=0) + 1)
    seen, changed = scope.resolve(read), scope.resolve(modified)
    files = [
        scope.disk.declare(path, moment, modified=path in changed.files)
        for path in dict.fromkeys((*seen.files, *changed.files))
    ]
    splitter = Splitter(scope.project, {*knowledge.files, *seen.files, *changed.files})
    return Addition(
        scope.store.project,
        knowledge.agent.id,
        at=scope.now,
        directory=next(iter((*seen.folders, *changed.folders)), None),
        files=files,
        passages=splitter.split(scrub(text), kind, moment),
    )
