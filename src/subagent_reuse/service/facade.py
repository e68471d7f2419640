"""The one way in, for the server, the hook and the commands.

Operations are imported when they are first used: the hook must start fast.
"""

import math
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ..base.config import Config
from ..base.errors import InputError
from ..clients import registry
from ..clients.contract import Asker, Hook, Transcript
from ..code.checkout import Checkout
from ..code.disk import HashCache
from ..code.project import Project
from ..model.runs import Caller, Run
from ..retrieve.library import Library
from ..retrieve.roster import RosterCache
from ..store.database import Database
from ..store.hook_log import Entry
from ..store.index import Index
from . import projects
from .scope import Scope
from .sessions import Sessions
from .tools import COMMANDS, TOOLS, Json, Tool

if TYPE_CHECKING:
    from .forget import Forgotten
    from .history import Background, Meter, Summary
    from .sharing import Sharing

_HOOK_PATIENCE = 0.3
_CALL_SECONDS = 5.0  # for searching the project, after which a finding is unverified


class ProjectHistory(Struct):
    project: Project
    transcripts: list[Transcript]  # that the scan has read
    agents: list[Run]
    entries: list[Entry]


class Service:
    """For one thread at a time.

    A server scans in the background and answers promptly. A command has `patient` set, and
    finishes its scan first. The hook is `hurried`: it neither waits for the index nor repairs it.
    """

    def __init__(self, config: Config, *, patient: bool = False, hurried: bool = False) -> None:
        self.config = config
        self.clients = registry.clients(config)
        patience = _HOOK_PATIENCE if hurried else 60.0
        self.database = Database(config.data_dir, patience=patience, repairs=not hurried)
        self._is_patient = patient
        self._project = Project(config.project_path)
        self._sessions: dict[str, Sessions] = {}
        self._rosters = RosterCache()
        self._hashes: HashCache = {}
        self._index: Index | None = None

    def start_scan(self) -> None:
        self._background.start(time.monotonic())
        if self.config.team_url:
            self.sharing.start_syncing()

    def call(self, name: str, arguments: Mapping[str, object], asker: Asker | None = None) -> Json:
        """Run a tool, or a command that works like one."""
        tool = TOOLS.get(name) or COMMANDS.get(name)
        if tool is None:
            raise InputError(f"There is no tool {name!r:.40}. There are: {', '.join(TOOLS)}.")
        checked, who = tool.check(arguments), asker or registry.asker("", "", {})
        return self.database.attempt(lambda index: self._run(index, tool, checked, who))

    def answer(self, hook: Hook, offer: Callable[[bytes], object], deadline: float) -> None:
        """Offer the hook's output. If it is offered again, the later is the better."""
        from .briefings import Answer

        def work(index: Index) -> None:
            caller = hook.call.caller
            index.journal.catch_up()
            projects.follow_rename(index, self._project)
            scope = self._scope(index, caller, deadline)
            sessions = [
                Sessions(self._project, client, caller.session * (name == caller.client))
                for name, client in self.clients.items()
            ]
            Answer(scope, sessions, hook, offer, deadline).give()

        self.database.attempt(work)

    def scan(
        self,
        *,
        all_projects: bool = False,
        meter: "Meter | None" = None,
        again: bool = False,
        verify: bool = False,
    ) -> "Summary":
        from . import history

        def work(index: Index) -> "Summary":
            started = time.monotonic()
            if verify:
                index.verify()
            found = history.scan(
                self.config, index, all_projects=all_projects, meter=meter, again=again
            )
            summary = history.sum_up(index, found, started)
            summary.skipped += (fault for c in self.clients.values() for fault in c.faults())
            return summary

        return self.database.attempt(work)

    def histories(self, *, all_projects: bool, meter: "Meter") -> list[ProjectHistory]:
        from . import history

        def work(index: Index) -> list[ProjectHistory]:
            found = []
            for project, near in history.scan(
                self.config, index, all_projects=all_projects, meter=meter
            ):
                store = index.store(project.key)
                read = {s.path for s in store.ledger.sources() if s.ours and not s.skipped}
                transcripts = [transcript for transcript in near if transcript.path in read]
                found.append(
                    ProjectHistory(project, transcripts, store.everyone(), store.hook_log.entries())
                )
            return found

        return self.database.attempt(work)

    def forget(self, agent_id: str | None, *, all_projects: bool) -> "Forgotten":
        from .forget import forget

        return self.database.attempt(
            lambda index: forget(self.config, index, agent_id, all_projects=all_projects)
        )

    @cached_property
    def sharing(self) -> "Sharing":
        from .sharing import Sharing

        return Sharing(self.config, self.database)

    def close(self) -> None:
        self.database.close()

    @cached_property
    def _background(self) -> "Background":
        from .history import Background

        return Background(self.config)

    def _run(self, index: Index, tool: Tool, arguments: Json, asker: Asker) -> Json:
        index.journal.catch_up()
        caller, remarks = self._catch_up(index, asker)
        scope = self._scope(
            index, caller, math.inf if self._is_patient else time.monotonic() + _CALL_SECONDS
        )
        scope.remarks = remarks
        operation = getattr(import_module(f".{tool.module}", __package__), tool.name)
        with scope.store.transaction(write=tool.writes):
            if tool.writes:
                index.journal.apply_rest()  # A killed server may have left an entry just now.
            scope.roster = self._rosters.current(scope.store)
            scope.look_at(scope.disk.root)
            result: Json = operation(scope, **arguments)
        if self._project.workdir != self._project.root and not tool.writes:
            scope.remarks["paths_relative_to"] = scope.disk.root
        return result | scope.remarks

    def _scope(self, index: Index, caller: Caller, deadline: float) -> Scope:
        store = index.store(self._project.key)
        projects.learn_checkouts(store, self._project)
        disk = Checkout(self._project.checkout_for(caller.cwd), self._hashes, deadline)
        library = Library(store, disk, with_main=self.config.learn_main)
        return Scope(
            self.config,
            self.clients,
            self._project,
            index,
            store,
            disk,
            library,
            caller,
            time.time(),
        )

    def _catch_up(self, index: Index, asker: Asker) -> tuple[Caller, Json]:
        if self._is_patient:
            from . import history

            history.scan(self.config, index)
            return Caller(), {}
        if index is not self._index:
            projects.follow_rename(index, self._project)
            if self._index:
                self._background.make_due()  # The index was replaced.
        self._index, caller = index, Caller()
        if client := self.clients.get(asker.client):
            if client.name not in self._sessions:
                self._sessions[client.name] = Sessions(self._project, client, asker.session)
            sessions, store = self._sessions[client.name], index.store(self._project.key)
            projects.learn_checkouts(store, self._project)
            caller = sessions.follow_call(store, asker.call_id)
            caller = structs.replace(caller, version=asker.version or caller.version)
            caller = structs.replace(caller, can_resume=client.can_resume(caller))
            if sessions.left_some:
                self._background.make_due()
        incomplete = self._background.catch_up()
        return caller, {"index_incomplete": incomplete} if incomplete else {}
