"""The operations by which findings travel. Someone who works alone never imports this."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ..base import private_files
from ..base.config import Config
from ..base.errors import InputError, ReuseError
from ..base.text import printable
from ..code.project import Project
from ..store.database import Database
from ..store.exchange import Shared
from ..store.index import Index
from . import consent, history, record_files, sync
from .consent import Consent, Consents
from .record_files import Exported, Imported, Tally
from .sync import Sync, Synced

if TYPE_CHECKING:
    from ..store.postgres import Address

_LOCK_SECONDS = 120.0
_LEAST_PAUSE = 1.0


class Preview(Struct):
    server: str
    repository: str
    would_send: Tally
    records: list[Shared]
    withdrawn: list[str]


class Sharing:
    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        self._thread: threading.Thread | None = None

    def export(self, path: str) -> Exported:
        return self._database.attempt(
            lambda index: record_files.export(index, self._scanned(index), path)
        )

    def import_(self, path: str) -> Imported:
        records = record_files.read(path)
        return self._database.attempt(
            lambda index: record_files.import_(index, self._scanned(index), path, records)
        )

    def preview(self) -> Preview:
        """Return what `sync` would send, without contacting the server."""
        address = self._address()
        return self._database.attempt(
            lambda index: self._preview(index, self._scanned(index), address)
        )

    def sync(
        self, announce: Callable[[Preview], None], *, auto: bool = False, again: bool = False
    ) -> Synced:
        """`announce` is told before anything first goes to a server, and can stop it by raising."""
        address = self._address()

        def work(index: Index) -> Synced:
            project = self._scanned(index)
            consents = Consents(self._config, project)
            if auto and consents.could_be_planted:
                raise InputError("`--auto` needs SUBAGENT_DATA_DIR to lie outside the project.")
            wanted, given = self._consent(project, address), consents.get()
            if given is None or given.fingerprint != wanted.fingerprint:
                announce(self._preview(index, project, address))
            with self._locked():
                given = consents.get()
                wanted.auto = bool(given and given.auto and given.fingerprint == wanted.fingerprint)
                result = self._sync(index, project, address, wanted, again=again)
                result.auto = wanted.auto = wanted.auto or auto
                consents.put(wanted)
            return result

        return self._database.attempt(work)

    def set_up(self) -> str:
        """Set the database up or migrate it, and return its name."""
        from ..store import postgres

        address = self._address()
        with postgres.connect(address, ""):
            return address.shown

    def stop_syncing(self) -> None:
        def work(_: Index) -> None:
            consents = Consents(self._config, Project(self._config.project_path))
            with self._locked():
                if given := consents.get():
                    consents.put(structs.replace(given, auto=False))

        self._database.attempt(work)

    def leave(self) -> int:
        """Withdraw all of one's role's records, whichever machine sent them, and count them."""
        from ..store import postgres

        address = self._address()

        def work(index: Index) -> int:
            project = self._scanned(index)
            shares, name = index.shares(project.key), consent.repository(self._config, project)
            with self._locked(), postgres.connect(address, name) as team:
                Consents(self._config, project).put(None)
                with shares.store.transaction(write=True):
                    shares.clear(with_files=False)
                return team.withdraw_all() if team.may_write else 0

        return self._database.attempt(work)

    def start_syncing(self) -> None:
        """Sync now and then on a thread, whenever `sync --auto` has allowed exactly this."""
        if self._thread is None:
            own = Sharing(self._config, Database(self._config.data_dir))
            self._thread = threading.Thread(target=own._keep_syncing, daemon=True)
            self._thread.start()

    def _keep_syncing(self) -> None:
        told = ""
        while True:
            failure = ""
            try:
                with closing(self._database):
                    self._database.attempt(self._sync_if_allowed)
            except ReuseError as error:
                failure = printable(str(error))
            if failure not in ("", told):
                print(f"subagent-reuse: {failure}", file=sys.stderr, flush=True)
            told = failure
            time.sleep(max(self._config.sync_interval, _LEAST_PAUSE))

    def _sync_if_allowed(self, index: Index) -> None:
        project = Project(self._config.project_path)
        consents = Consents(self._config, project)
        given = consents.get()
        if not (given and given.auto) or consents.could_be_planted:
            return
        address = self._address()
        if self._consent(project, address).fingerprint != given.fingerprint:
            raise ReuseError(
                f"Not syncing: `sync --auto` was for {given.repository} at {given.server}, and the "
                "settings have changed since. Run it again if that was meant."
            )
        project = self._scanned(index, alone=True)
        with self._locked():
            if consents.get() == given:
                self._sync(index, project, address, given, again=False)

    def _sync(
        self, index: Index, project: Project, address: "Address", given: Consent, *, again: bool
    ) -> Synced:
        from ..store import postgres

        result = Synced(address.shown, given.repository)
        with postgres.connect(address, given.repository) as team:
            Consents(self._config, project).put(given)  # From here on, `forget` must withdraw.
            Sync(index.shares(project.key), project, team, result).run(
                given.fingerprint, again=again
            )
        return result

    def _preview(self, index: Index, project: Project, address: "Address") -> Preview:
        shares, wanted = index.shares(project.key), self._consent(project, address)
        progress = shares.progress()
        is_same = progress and progress.destination == wanted.fingerprint
        due = sync.pending(shares, project, progress if is_same else None)
        records = [change.record for change in due.changes if change.record]
        withdrawn = [change.key for change in due.changes if not change.record]
        return Preview(address.shown, wanted.repository, due.tally, records, withdrawn)

    def _consent(self, project: Project, address: "Address") -> Consent:
        name = consent.repository(self._config, project)
        fingerprint = Consents(self._config, project).fingerprint(address.fingerprint, name)
        return Consent(fingerprint, address.shown, name)

    def _address(self) -> "Address":
        if not self._config.team_url:
            raise InputError(
                "Set SUBAGENT_TEAM_URL to the team's database: postgresql://ROLE@HOST/DATABASE."
            )
        from ..store.postgres import Address

        return Address(self._config.team_url)

    def _scanned(self, index: Index, *, alone: bool = False) -> Project:
        [(project, _)] = history.scan(self._config, index, alone=alone)
        return project

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                path = os.path.join(self._config.data_dir, "team.lock")
                stack.enter_context(private_files.locked(path, _LOCK_SECONDS))
            except TimeoutError as error:
                raise ReuseError("Another sync is still running. Try again later.") from error
            yield
