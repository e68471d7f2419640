"""The hook's index lookups. They run under a deadline, so a slow index cannot block the advice."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from ..config import Config
from ..model import Caller, KnownFile, main_id
from ..project.project import Project
from ..text.display import line_words
from ..transcripts.hooks import HookEvent, Task
from . import deadline
from .compose import Quote

if TYPE_CHECKING:
    from ..store.workspace import Workspace

T = TypeVar("T")

_LOCK_SECONDS = 0.3
_REPLY_SECONDS = 0.1  # reserved before the deadline for returning the search's result
_SEARCH_SECONDS = 0.7  # reserved for the search; indexing new transcript lines stops this early


def findings(config: Config, event: HookEvent, tasks: list[Task], ends: float) -> list[Quote]:
    """Return the findings that would be selected for every one of `tasks`.

    There are several tasks when the hook cannot tell which call started the agent.
    """

    def work(workspace: "Workspace") -> list[Quote]:
        from .selection import select

        root, chosen = workspace.checkout.root, list[Quote]()
        for task in tasks:
            workspace.look_at(root)
            found = select(workspace, task, [event.agent_id])
            chosen = [quote for quote in chosen if quote in found] if chosen else found
            if not chosen:
                break
        return chosen

    return _in_workspace(config, event, ends, work, list[Quote])


def findings_for_prompt(
    config: Config, event: HookEvent, told: list[str], since: float, ends: float
) -> list[Quote]:
    """Return findings for a user's prompt, skipping those that the conversation already has.

    Those are the ids in `told`, the main conversation's own findings, and the findings of its
    subagents that were active after `since`, the time of its last compaction.
    """

    def work(workspace: "Workspace") -> list[Quote]:
        from .selection import select

        own = (a.id for a in workspace.store.in_session(event.session) if a.last_turn > since)
        return select(workspace, Task(prompt=event.prompt), [*told, *own, main_id(event.session)])

    return _in_workspace(config, event, ends, work, list[Quote])


def changed_files(config: Config, event: HookEvent, ends: float) -> dict[str, str]:
    """Map each file that changed since the agent saw it to its description in a resume notice."""

    def work(workspace: "Workspace") -> dict[str, str]:
        store = workspace.store
        own = (a for a in store.in_session(event.session) if a.own_id == event.agent_id)
        if (agent := next(own, None) or store.agent(event.agent_id)) is None:
            return {}
        workspace.look_at(workspace.project.checkout_for(agent.checkout or event.cwd))
        files = store.files(agent.id).values()
        return {file.path: words for file in files if (words := _change(workspace, file))}

    return _in_workspace(config, event, ends, work, dict[str, str])


def _change(workspace: "Workspace", file: KnownFile) -> str:
    checkout = workspace.checkout
    status, path = checkout.status(file.path, file.view), checkout.spelling(file.path)
    if status == "stale":
        lines = checkout.changed_lines(file)
        return f"{path} ({line_words(lines)})" if lines else path
    return f"{path} (deleted)" if status == "deleted" else ""


def _in_workspace(
    config: Config,
    event: HookEvent,
    ends: float,
    work: "Callable[[Workspace], T]",
    result_type: type[T],
) -> T:
    def open_and_work() -> T:
        # These are slow to import, which must count against the deadline too.
        from ..store.database import Database, Index
        from ..store.live import LiveScan
        from ..store.projects import OpenProject
        from ..store.workspace import Workspace
        from ..transcripts import registry

        def attempt(index: Index) -> T:
            opened = OpenProject(config, index, Project(config.project_path))
            for name, client in registry.clients(config).items():
                session = event.session if name == event.client else ""
                with suppress(index.connection.OperationalError):  # If locked, search it as is.
                    LiveScan(opened.project, client, session).catch_up(
                        opened, ends - _SEARCH_SECONDS
                    )
            caller = Caller(event.client, event.session, cwd=event.cwd, read_rules=event.read_rules)
            return work(Workspace(opened, caller, ends - _REPLY_SECONDS))

        with closing(Database(config.data_dir, timeout=_LOCK_SECONDS, repairs=False)) as database:
            return database.attempt(attempt)

    return deadline.run(open_and_work, result_type, ends)
