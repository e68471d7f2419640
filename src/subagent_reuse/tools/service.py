"""Run tools for the server and the command line, after bringing the index up to date."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import structs

from .. import limits
from ..config import Config
from ..model import Caller, Json
from ..project.project import Project
from ..store.background import BackgroundScan
from ..store.database import Database, Index
from ..store.forget import Forgotten, forget
from ..store.live import LiveScan
from ..store.projects import OpenProject
from ..store.scan import Meter, Summary, no_meter, scan, sum_up
from ..store.workspace import Workspace
from ..transcripts import registry
from ..transcripts.contract import Asker
from . import arguments
from .catalog import TOOLS

T = TypeVar("T")

_CALL_SECONDS = 5.0  # the time limit for searching the project; then findings are unverified
_DISABLED = "This project is not being scanned. `subagent-reuse enable` turns that on again."


class Service:
    """Runs tools and scans on the index. Not thread-safe.

    The server scans in the background and answers promptly. The command line sets `waits`, so that
    a scan finishes before each call.
    """

    def __init__(self, config: Config, *, waits: bool = False) -> None:
        self.config = config
        self.database = Database(config.data_dir)
        self.background = BackgroundScan(config)
        self._waits = waits
        self._live: dict[str, LiveScan] = {}
        self._index: Index | None = None

    def call(self, name: str, given: Mapping[str, object], asker: Asker | None = None) -> Json:
        tool = TOOLS[name]
        checked = arguments.check(tool.arguments, name, given)

        def work(workspace: Workspace) -> Json:
            if tool.writes:
                with workspace.store.writing():
                    return tool.run(workspace, checked) | workspace.extra_fields
            result = tool.run(workspace, checked) | workspace.extra_fields
            is_below = workspace.project.workdir != workspace.project.root
            return result | ({"paths_relative_to": workspace.checkout.root} if is_below else {})

        return self.run(work, asker)

    def run(self, work: Callable[[Workspace], T], asker: Asker | None = None) -> T:
        """Call a function with the project's index, once that is up to date."""
        return self.database.attempt(lambda index: work(self._workspace(index, asker)))

    def scan(
        self,
        *,
        all_projects: bool = False,
        meter: Meter = no_meter,
        again: bool = False,
        verify: bool = False,
    ) -> Summary:
        def work(index: Index) -> Summary:
            started = time.monotonic()
            if verify:
                index.verify()
            found = scan(self.config, index, all_projects=all_projects, meter=meter, again=again)
            summary = sum_up(found, started)
            summary.skipped += (
                fault for c in registry.clients(self.config).values() for fault in c.faults()
            )
            return summary

        return self.database.attempt(work)

    def forget(self, agent_id: str | None, *, all_projects: bool) -> Forgotten:
        return self.database.attempt(
            lambda index: forget(self.config, index, agent_id, all_projects=all_projects)
        )

    def close(self) -> None:
        self.database.close()

    def _workspace(self, index: Index, asker: Asker | None) -> Workspace:
        if self._waits:
            scan(self.config, index)
        opened = OpenProject(self.config, index, Project(self.config.project_path))
        caller, incomplete = (Caller(), "") if self._waits else self._catch_up(opened, asker)
        if self._waits:
            workspace = Workspace(opened)
        else:
            workspace = Workspace(opened, caller, time.monotonic() + _CALL_SECONDS)
            workspace.max_result_size = limits.RESULT_SIZE
        if incomplete or opened.is_disabled:
            workspace.extra_fields["index_incomplete"] = incomplete or _DISABLED
        return workspace

    def _catch_up(self, opened: OpenProject, asker: Asker | None) -> tuple[Caller, str]:
        if self._index and opened.index is not self._index:
            self.background.make_due()  # The index was replaced.
        self._index, caller = opened.index, Caller()
        asker = asker or registry.asker("", "", {})
        if not opened.is_disabled and (client := registry.clients(self.config).get(asker.client)):
            if client.name not in self._live:
                self._live[client.name] = LiveScan(opened.project, client, asker.session)
            live = self._live[client.name]
            caller = live.follow_call(opened, asker.call_id)
            caller = structs.replace(caller, version=asker.version or caller.version)
            caller = structs.replace(caller, can_resume=client.can_resume(caller))
            if live.left_some:
                self.background.make_due()
        return caller, self.background.catch_up()
