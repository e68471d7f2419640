"""Combine a fresh reading of an agent's transcripts with what the index holds of that agent."""

from msgspec import structs

from ..model.findings import ADDED_KINDS
from ..model.runs import Added, Knowledge, Run


def keep_additions(new: Knowledge, old: Knowledge) -> None:
    """Carry over what people added. A view from the transcript wins over a declared one."""
    added = old.run.added
    new.run.added = new.run.added if added == Added() else added
    for path, file in old.files.items():
        if file.declared and path not in new.files:
            new.files[path] = file
        elif added.last_logged and path in new.files:  # Earlier notes rest on earlier views.
            views = new.files[path].views
            views[:0] = [view for view in file.views if view.moment < views[0].moment]
        if file.declared_modified and path in new.files:
            new.files[path].modified = new.files[path].declared_modified = True


def keep_lost_parts(new: Knowledge, old: Knowledge, lost: list[str]) -> None:
    """Carry over what came from other files of the same agent, which have since been deleted."""
    run, before = new.run, old.run
    began = int(run.started * 1000)
    ended = max([int(run.last_turn * 1000), *(finding.moment for finding in new.findings)])
    said = {(finding.headings, finding.text) for finding in new.findings}
    kept = [
        finding
        for finding in old.findings
        if finding.kind not in ADDED_KINDS
        and (not began <= finding.moment <= ended or len(run.transcripts) > 1)
        and (finding.headings, finding.text) not in said
    ]
    if any(finding.kind == "task" for finding in kept):
        new.findings = [finding for finding in new.findings if finding.kind != "task"]
    new.findings = sorted([*kept, *new.findings], key=lambda finding: finding.moment)
    for path, file in old.files.items():
        earlier = [view for view in file.views if view.moment < began]
        if file.view.moment > ended and not file.declared:
            new.files[path] = file
        elif path in new.files and not file.declared:
            new.files[path].views[:0] = earlier
            new.files[path].modified |= file.modified
        elif earlier:
            new.files.setdefault(path, file)
    if 0 < before.started < run.started:
        run.started, run.title = before.started, before.title
    run.last_turn = max(run.last_turn, before.last_turn)
    run.transcripts = (*lost, *run.transcripts)
    run.delegation = structs.replace(
        run.delegation,
        type=run.delegation.type or before.delegation.type,
        description=run.delegation.description or before.delegation.description,
        resumable=False,
    )


def only_additions(old: Knowledge) -> Knowledge | None:
    """Return what is left of an agent without its transcript's facts, if anything."""
    if not (old.run.added.last_logged or old.run.added.done):
        return None
    rest = Knowledge(Run(old.run.id))
    keep_additions(rest, old)
    return rest
