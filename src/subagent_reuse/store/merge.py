"""Merge a newly parsed agent with what the index already holds for that agent."""

from functools import cache, partial

from msgspec import structs

from ..model import ADDED_KINDS, Added, Agent, Knowledge, Snapshot, View
from ..project import merkle


def keep_additions(new: Knowledge, old: Knowledge) -> None:
    """Copy what people added from `old` to `new`. Transcript views win over declared ones."""
    if old.agent.added != Added():
        new.agent.added = old.agent.added
    for path, file in old.files.items():
        if file.declared:
            new.files.setdefault(path, file)
        if file.declared_modified and path in new.files:
            new.files[path].modified = new.files[path].declared_modified = True


def keep_lost_parts(new: Knowledge, old: Knowledge, lost: list[str]) -> None:
    """Copy from `old` to `new` what came from the agent's deleted transcripts, `lost`."""
    agent, before = new.agent, old.agent
    began = int(agent.started * 1000)
    ended = max([int(agent.last_turn * 1000), *(section.moment for section in new.sections)])
    said = {section.text_hash for section in new.sections}
    kept = [
        section
        for section in old.sections
        if section.kind not in ADDED_KINDS
        and (not began <= section.moment <= ended or len(agent.transcripts) > 1)
        and section.text_hash not in said
    ]
    lost_files = {
        path: file
        for path, file in old.files.items()
        if not file.declared and (file.view.moment > ended or path not in new.files)
    }
    # A report in the remaining transcripts may depend on reads recorded in the deleted ones.
    reads = tuple((p, f.view) for p, f in lost_files.items() if f.view.moment < began)
    earlier = [section.snapshot for section in kept if section.moment < began]
    extend = cache(partial(_extended, reads, earlier))
    sections = [
        structs.replace(s, snapshot=extend(s.snapshot))
        for s in new.sections
        if s.kind != "task" or not any(section.kind == "task" for section in kept)
    ]
    new.sections = sorted([*kept, *sections], key=lambda section: section.moment)
    for path in old.files.keys() & new.files.keys():
        new.files[path].modified |= old.files[path].modified
    new.files |= lost_files
    if 0 < before.started < agent.started:
        agent.started, agent.title = before.started, before.title
    agent.last_turn = max(agent.last_turn, before.last_turn)
    agent.transcripts = (*lost, *agent.transcripts)
    agent.delegation = structs.replace(
        agent.delegation,
        type=agent.delegation.type or before.delegation.type,
        description=agent.delegation.description or before.delegation.description,
        resumable=False,
    )


def only_additions(old: Knowledge) -> Knowledge | None:
    """Return the agent with only what people added to it, or None if they added nothing."""
    if not (old.agent.added.last_logged or old.agent.added.done):
        return None
    rest = Knowledge(Agent(old.agent.id))
    keep_additions(rest, old)
    return rest


def _extended(
    reads: tuple[tuple[str, View], ...], earlier: list[Snapshot], snapshot: Snapshot
) -> Snapshot:
    """Return `snapshot` plus `reads`, and plus the glimpses and outside paths of `earlier`."""
    everything = (*earlier, snapshot)
    return structs.replace(
        merkle.snapshot(snapshot.since, snapshot.reads + reads),
        glimpses=tuple({path: at for one in everything for path, at in one.glimpses}.items()),
        outside=tuple(sorted({path for one in everything for path in one.outside})),
    )
