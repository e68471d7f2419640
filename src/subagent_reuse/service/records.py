"""`list_agents`, and the operations by which people add to the index and correct it."""

import os
import re
from collections.abc import Sequence

from ..base import prose
from ..base.errors import InputError
from ..base.redact import scrub
from ..base.text import clip, one_line
from ..code import targets
from ..learn.notes import Desk
from ..model.findings import Finding, Kind
from ..model.runs import NOTES_ID
from ..store.journal import Addition, Entry, Withdrawal
from ..store.records import FileRecord, FindingRecord, as_type
from .scope import Scope, timestamp
from .tools import Json

_MOST_OPENED = 40
_NOT_AGENTS = ("main", "notes", "team")


def list_agents(scope: Scope, include_done: bool = False, limit: int = 20, offset: int = 0) -> Json:
    agents = scope.roster.newest if include_done else scope.roster.not_done
    page = [
        {
            "agent_id": agent.id,
            "agent_type": agent.type,
            "client": agent.client,
            "description": clip(agent.label, 100),
            "file_count": agent.footprint.file_count,
            "last_active": timestamp(agent.last_active),
            "done": agent.added.done,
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
    is_known = bool(scope.store.key(agent_id))
    if not re.fullmatch(r"[\w.:@/-]+", agent_id) or (scrub(agent_id) != agent_id and not is_known):
        raise InputError("`agent_id` may hold only letters, digits and _.:@/-, and no secret.")
    addition = _addition(scope, agent_id, description, "registration", files)
    addition.registered_as = one_line(scrub(description), 200)
    place = scope.resolve([directory] if directory.strip() else [])
    addition.directory = next(iter((*place.folders, *place.files)), addition.directory)
    scope.index.journal.add(addition)
    return {"agent_id": agent_id}


def log_work(
    scope: Scope,
    agent_id: str,
    notes: str = "",
    files_read: Sequence[str] = (),
    files_modified: Sequence[str] = (),
    replaces: str = "",
) -> Json:
    """`recall` gives "main", "notes" and "team" as an `agent_id`, so they work here too."""
    is_own = agent_id in _NOT_AGENTS and not scope.store.key(agent_id)
    run_id = NOTES_ID if is_own else scope.store.resolve(agent_id).id
    result = _log(scope, run_id, notes, files_read, files_modified, replaces)
    return {"agent_id": "notes" if is_own else run_id, **result}


def mark_done(scope: Scope, agent_id: str, done: bool = True) -> Json:
    agent = scope.store.resolve(agent_id)
    scope.index.journal.add(Addition(scope.store.project, agent.id, done=done))
    return {"agent_id": agent.id, "done": done}


def note(scope: Scope, text: str, files: Sequence[str] = (), replaces: str = "") -> Json:
    """The `note` command."""
    wanted = scope.resolve(files)
    missing = [
        *wanted.outside,
        *wanted.folders,
        *(p for p in wanted.files if not scope.disk.exists(p)),
    ]
    if missing:
        raise InputError(
            f"{missing[0] or '.'} is not a file in this project, so no note can rest on it."
        )
    return _log(scope, NOTES_ID, text, files, (), replaces)


def retract(scope: Scope, finding_id: str, undo: bool = False) -> Json:
    """The `retract` command."""
    finding = scope.store.findings.resolve(finding_id)
    made = scope.library.correction_of(finding)
    if undo and made is None:
        raise InputError(f"The finding {finding.id} has not been retracted.")
    own_id = made.finding_id if made and undo else finding.id
    scope.index.journal.add(
        Withdrawal(scope.store.project, own_id, finding.gist, scope.now, undo=undo)
    )
    return {"finding_id": finding.id, "retracted": not undo, "text": finding.text}


def _log(
    scope: Scope,
    run_id: str,
    text: str,
    read: Sequence[str],
    modified: Sequence[str],
    replaces: str,
) -> Json:
    old = scope.store.findings.resolve(replaces) if replaces.strip() else None
    made = scope.library.correction_of(old) if old and text.strip() else None
    if old and made and made.replaced_by:
        raise InputError(f"{old.id} has been replaced by {made.replaced_by}. Replace that one.")
    addition = _addition(scope, run_id, text, "note", read, modified, old)
    ids = [finding.id for finding in addition.findings]
    entries: list[Entry] = [addition] if ids or addition.files or not old else []
    if old:
        entries.append(
            Withdrawal(scope.store.project, old.id, old.gist, scope.now, "".join(ids[:1]))
        )
    scope.index.journal.add(*entries)
    result: Json = {"finding_id": ids[0]} if ids else {}
    result |= {"finding_ids": ids} if len(ids) > 1 else {}
    return result | ({"replaced" if ids else "retracted": old.id} if old else {})


def _addition(
    scope: Scope,
    run_id: str,
    text: str,
    kind: Kind,
    read: Sequence[str],
    modified: Sequence[str] = (),
    old: Finding | None = None,
) -> Addition:
    scope.follow([*read, *modified])
    store, disk = scope.store, scope.disk
    known = {} if run_id == NOTES_ID else store.files(run_id)
    moments = [
        store.findings.last_moment(store.key(run_id)),
        *(f.view.moment for f in known.values()),
    ]
    moment = max(int(scope.now * 1000), max(moments) + 1)
    seen, changed = scope.resolve(read), scope.resolve(modified)
    declared = list(dict.fromkeys((*seen.files, *changed.files)))
    about, desk = declared[:_MOST_OPENED], Desk(scope.project, disk, moment)
    if kind == "note" and text.strip():
        named = targets.listed(prose.paths_in(text)[:200], scope.project, disk).files
        unchanged = [
            p for p, f in known.items() if f.view.whole and disk.status(p, f.view) == "fresh"
        ]
        # An agent's note may well be about a file as that agent saw it.
        desk.recall(file for path, file in known.items() if path not in declared)
        desk.open(unchanged[-_MOST_OPENED:])
        if old or run_id == NOTES_ID:
            rested_on = scope.library.judge.standing(old, run_id).places if old else []
            desk.open(
                [*dict.fromkeys(p.path for p in rested_on if p.path), *named][: 2 * _MOST_OPENED]
            )
            about = about or [
                p for p in (old.paths if old else ()) if not any(map(disk.exists, named))
            ]
        desk.open([*about, *(path for path in named if path in declared)])
    files = [disk.declare(path, moment, modified=path in changed.files) for path in declared]
    return Addition(
        store.project,
        run_id,
        at=scope.now,
        directory=next(iter((*seen.folders, *changed.folders)), None),
        files=as_type(files * (run_id != NOTES_ID), list[FileRecord]),
        findings=as_type(desk.write(text, kind, run_id, about), list[FindingRecord]),
    )
