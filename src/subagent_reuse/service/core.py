"""Every tool call goes through here: check the arguments, catch up, run the operation."""

import sqlite3
import time
from collections.abc import Callable, Mapping

from msgspec import structs

from ..base.config import Config
from ..base.errors import InputError
from ..clients.claude import versions as clients
from ..code.disk import Disk, HashCache
from ..code.project import Project
from ..model import Caller
from ..retrieve.roster import RosterCache
from ..store.database import Database, transaction
from ..store.journal import Journal
from ..store.runs import Store
from . import context, recall, records, route, scans
from .scanner import Scanner
from .scope import Scope
from .sessions import Sessions
from .tools import TOOLS, Json

_OPERATIONS: dict[str, Callable[..., Json]] = {
    "route_task": route.route_task,
    "get_context": context.get_context,
    "recall": recall.recall,
    "list_agents": records.list_agents,
    "register_agent": records.register_agent,
    "log_work": records.log_work,
    "mark_done": records.mark_done,
}


class Service:
    """For one thread at a time.

    A server scans in the background and answers promptly. A command has `patient` set, and
    finishes its scan first.
    """

    def __init__(self, config: Config, *, session: str = "", patient: bool = False) -> None:
        self.database = Database(config.data_dir)
        self._config = config
        self._project = Project(config.project_path)
        self._background = None if patient else scans.Background(config)
        self._sessions = Sessions(self._project, config.projects_dir, session)
        self._rosters = RosterCache()
        self._hashes: HashCache = {}
        self._connection: sqlite3.Connection | None = None

    def start_scan(self) -> None:
        if self._background:
            self._background.start(time.monotonic())

    def call(
        self, name: str, arguments: Mapping[str, object], call_id: str = "", client: str = ""
    ) -> Json:
        """Run a tool. `call_id` tells who is calling, and `client` is the client's version."""
        if name not in TOOLS:
            raise InputError(f"There is no tool {name!r:.40}. There are: {', '.join(TOOLS)}.")
        checked = TOOLS[name].check(arguments)
        return self.database.attempt(
            lambda connection: self._run(connection, name, checked, call_id, client)
        )

    def close(self) -> None:
        self.database.close()

    def _run(
        self, connection: sqlite3.Connection, name: str, arguments: Json, call_id: str, client: str
    ) -> Json:
        store = Store(connection, self._project.key)
        journal = Journal(connection, self._config.data_dir)
        journal.catch_up()
        Scanner(store, self._project).learn_checkouts()
        caller, remarks = self._catch_up(store, call_id)
        version = clients.parse_version(client) or caller.version
        tool = clients.resume_tool(version, agent_teams=self._config.agent_teams)
        caller = structs.replace(caller, resume_tool=tool)
        disk = Disk(self._project.checkout_for(caller.cwd), self._hashes)
        with transaction(connection, write=TOOLS[name].writes):
            if TOOLS[name].writes:
                journal.apply_rest()  # A killed server may have left an entry just now.
            roster = self._rosters.current(store)
            scope = Scope(self._project, store, journal, roster, disk, caller, time.time(), remarks)
            result = _OPERATIONS[name](scope, **arguments)
        if self._project.workdir != self._project.root and not TOOLS[name].writes:
            remarks["paths_relative_to"] = disk.root
        return result | remarks

    def _catch_up(self, store: Store, call_id: str) -> tuple[Caller, Json]:
        if self._background is None:
            scans.scan(self._config, store.connection)
            return Caller(), {}
        if self._connection not in (None, store.connection):
            self._background.make_due()  # The index was replaced.
        self._connection = store.connection
        caller = self._sessions.follow_call(store, call_id)
        if self._sessions.left_some:
            self._background.make_due()
        incomplete = self._background.catch_up()
        return caller, {"index_incomplete": incomplete} if incomplete else {}
