"""List findings with their status, in the form that `recall` and `findings` give them."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ..errors import ReuseError
from ..model import Agent, Json, Section
from ..project.status import Verdict
from ..project.targets import Targets
from ..store.workspace import Workspace
from ..text.display import one_line, timestamp
from ..text.paths import ancestors

_ORDER = ("current", "unverified", "stale", "retracted")
_MAX_FILES = 8


def described(
    section: Section, agent: Agent, verdict: Verdict, max_files: int = _MAX_FILES
) -> Json:
    # List the files that are not fresh first, so that the limit cuts them last.
    ordered = sorted(verdict.files.items(), key=lambda pair: pair[1] == "fresh")
    files = [
        {
            "path": verdict.checkout.spelling(path),
            "status": status,
            "lines": verdict.lines.get(path, ""),
        }
        for path, status in ordered[:max_files]
    ]
    optional = {"reason": verdict.reason, "files_omitted": len(ordered) - len(files)}
    return {
        "finding_id": section.id,
        "status": verdict.status,
        "text": section.titled_text,
        "files": files,
        "agent_id": agent.public_id,
        "source": one_line(agent.source, 70),
        "kind": section.kind,
        "last_active": timestamp(agent.last_active),
        "said": timestamp(section.moment / 1000),
    } | {name: value for name, value in optional.items() if value}


def findings(workspace: Workspace, file: str, limit: int, *, include_retracted: bool) -> Json:
    """The `findings` command."""
    workspace.use_worktree_of([file])
    wanted = workspace.resolve([file]) if file else None
    found = [
        described(section, agent, verdict) | {"status": status}
        for status, section, agent, verdict in all_findings(workspace)
        if (include_retracted or status != "retracted")
        and (not wanted or is_about(verdict.subjects, wanted))
    ]
    counts = Counter(finding["status"] for finding in found)
    return {"total": len(found), "counts": dict(counts), "findings": found[:limit]}


def finding_unless_agent(workspace: Workspace, wanted: str) -> Json:
    """Look up a finding for the `show` command. Return {} if the id should go to an agent."""
    store = workspace.store
    with suppress(ReuseError):
        store.resolve(wanted)
        return {}
    if not re.fullmatch(r"[fti][0-9a-f-]+", wanted.strip()):
        return {}
    _, agent_id, section = store.sections.resolve(wanted)
    agent = workspace.agent(agent_id)
    if workspace.is_withheld(section, agent):
        raise ReuseError(
            f"The finding {section.id} is withheld: see `deny` rules and SUBAGENT_LEARN_MAIN."
        )
    kept = workspace.visible(section, agent)
    result = described(
        kept or section, agent, workspace.verdict(kept or section, agent), sys.maxsize
    )
    return result if kept else result | {"status": "retracted"}


def all_findings(workspace: Workspace) -> list[tuple[str, Section, Agent, Verdict]]:
    """Return each distinct finding with its status, current ones first and then newest first."""
    distinct: dict[tuple[str, str], tuple[str, Section, Agent, Verdict]] = {}
    for found in sorted(_checked(workspace), key=lambda f: (_ORDER.index(f[0]), -f[1].moment)):
        distinct.setdefault((found[0], found[1].text_hash), found)
    return list(distinct.values())


def is_about(files: list[str], wanted: Targets) -> bool:
    folders = set(wanted.folders)
    return any(path in wanted.files or folders & {"", *ancestors(path)} for path in files)


def _checked(workspace: Workspace) -> Iterator[tuple[str, Section, Agent, Verdict]]:
    for _, agent_id, section in workspace.store.sections.findings():
        agent = workspace.agent(agent_id)
        if workspace.is_withheld(section, agent):
            continue
        kept, retracted = workspace.store.retractions.in_force.apply(section)
        if kept:
            verdict = workspace.verdict(kept, agent)
            yield verdict.status, kept, agent, verdict
        for _, part in retracted:
            yield "retracted", part, agent, workspace.verdict(part, agent)
