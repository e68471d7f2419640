"""Add notes and declared files to the journal, and retract findings."""

from collections.abc import Sequence

from msgspec import structs

from ..errors import InputError
from ..model import NOTES_ID, Json, Kind, Section, View, section_id
from ..project import merkle
from ..project.mentions import Resolver
from ..text import paths
from ..transcripts import reports
from .journal import Addition, Entry, Retract
from .retractions import hashes_to_retract
from .workspace import Workspace

_MAX_NAMED = 200


def log(
    workspace: Workspace,
    agent_id: str,
    text: str,
    read: Sequence[str],
    modified: Sequence[str] = (),
    replaces: str = "",
) -> Json:
    """Add a note or files to an agent. If `replaces` is a finding's id, retract that finding."""
    store = workspace.store
    old = store.sections.resolve(replaces).section if replaces.strip() else None
    retracted = store.retractions.in_force.apply(old) if old else None
    newer = retracted.retracted[0][0].replaced_by if retracted and not retracted.kept else ""
    if old and newer and text.strip():
        raise InputError(f"{old.id} has been replaced by {newer}. Replace that one.")
    added = addition(workspace, agent_id, text, "note", read, modified, old)
    ids = [section.id for section in added.sections]
    entries: list[Entry] = [added] if ids or added.files or not old else []
    entries += _retractions(workspace, old, "".join(ids[:1])) if old else []
    workspace.opened.index.journal.add(*entries)
    result: Json = {"finding_id": ids[0]} if ids else {}
    result |= {"finding_ids": ids} if len(ids) > 1 else {}
    return result | ({"replaced" if ids else "retracted": old.id} if old else {})


def own_note(workspace: Workspace, text: str, files: Sequence[str], replaces: str) -> Json:
    """The `note` command."""
    workspace.use_worktree_of(files)
    wanted = workspace.resolve(files)
    missing = [path for path in wanted.files if not workspace.checkout.exists(path)]
    for path in (*wanted.outside, *wanted.folders, *missing):
        raise InputError(f"{path or '.'} is not a file in this project, so no note can rest on it.")
    with workspace.store.writing():
        return log(workspace, NOTES_ID, text, files, (), replaces)


def retract(workspace: Workspace, finding_id: str, *, undo: bool) -> Json:
    store, journal = workspace.store, workspace.opened.index.journal
    in_force, finding_id = store.retractions.in_force, finding_id.strip()
    if undo and in_force.with_id(finding_id) and not store.sections.with_id(finding_id):
        journal.add(Retract(store.project, finding_id, "", workspace.now, undo=True))
        # The retraction was undone, but its finding is no longer in the index.
        return {"finding_id": finding_id, "retracted": False, "text": ""}
    section = store.sections.resolve(finding_id).section
    if undo:
        made = {retraction.finding_id for retraction, _ in in_force.apply(section).retracted}
        if not made:
            raise InputError(f"The finding {section.id} has not been retracted.")
        ids = made.union(filter(in_force.with_id, hashes_to_retract(section)))
        journal.add(*(Retract(store.project, one, "", workspace.now, undo=True) for one in ids))
    else:
        journal.add(*_retractions(workspace, section))
    return {"finding_id": section.id, "retracted": not undo, "text": section.text}


def _retractions(workspace: Workspace, section: Section, replaced_by: str = "") -> list[Retract]:
    return [
        Retract(workspace.store.project, finding_id, words, workspace.now, replaced_by)
        for finding_id, words in hashes_to_retract(section).items()
    ]


def addition(
    workspace: Workspace,
    agent_id: str,
    text: str,
    kind: Kind,
    read: Sequence[str],
    modified: Sequence[str] = (),
    replaced: Section | None = None,
) -> Addition:
    """Build, without saving, a record of the given files' hashes and the text's sections."""
    workspace.use_worktree_of([*read, *modified])
    store, checkout = workspace.store, workspace.checkout
    known = {path: file.view for path, file in store.files(agent_id).items()}
    latest = max(
        [store.sections.last_moment(store.key(agent_id)), *(v.moment for v in known.values())]
    )
    moment = max(int(workspace.now * 1000), latest + 1)
    seen, changed = workspace.resolve(read), workspace.resolve(modified)
    files = [
        checkout.declare(path, moment, modified=path in changed.files)
        for path in dict.fromkeys((*seen.files, *changed.files))
    ]
    text = reports.storable(text, workspace.project)
    views = {file.path: file.view for file in files}
    if kind == "note":
        views = _note_views(workspace, text, moment, views, {} if replaced else known, replaced)
    outside = (paths.canonical(path, checkout.root) for path in (*seen.outside, *changed.outside))
    snapshot = structs.replace(merkle.snapshot(moment, views.items()), outside=tuple(outside))
    sections = [
        Section(section_id(agent_id, moment, place, words), kind, moment, words, headings, snapshot)
        for place, (_, (headings, words)) in enumerate(reports.split(kind, text))
    ]
    directory = next(iter((*seen.folders, *changed.folders)), None)
    files = [] if agent_id == NOTES_ID else files
    return Addition(store.project, agent_id, workspace.now, "", directory, files, sections)


def _note_views(
    workspace: Workspace,
    text: str,
    moment: int,
    declared: dict[str, View],
    known: dict[str, View],
    replaced: Section | None,
) -> dict[str, View]:
    """Return the file views that a note is checked against: of files it declares or names.

    For a file that the note names but does not declare, the agent's own earlier view is used if
    there is one. A note with no files takes those of the finding that it replaces, or, if it
    replaces none, all of its agent's files.
    """
    checkout = workspace.checkout
    resolver = Resolver(workspace.project, checkout, [*declared, *known])
    named = list(resolver.named_in(text).files)
    if replaced and not (named or declared):
        named = list(filter(checkout.exists, workspace.checker.check(replaced).subjects))
    views = {p: known.get(p) or checkout.declare(p, moment).view for p in named[:_MAX_NAMED]}
    return (views | declared) or known
