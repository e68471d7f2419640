"""The sharing operations: export, import and sync. Imported only when sharing is used."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, structs

from .. import private_files
from ..config import Config
from ..errors import InputError, ReuseError
from ..project.project import Project
from ..store.database import Database, Index
from ..store.projects import OpenProject
from ..store.scan import scan
from ..store.shares import Shares
from ..store.workspace import Workspace
from ..text.display import printable
from . import consent, files, sync
from .consent import Consent, Consents
from .files import Exported, Imported, Tally
from .records import Record
from .sync import Sync, Synced

if TYPE_CHECKING:
    from .postgres import Address

T = TypeVar("T")

_LOCK_SECONDS = 120.0
_MIN_PAUSE = 1.0


class Preview(Struct):
    server: str
    repository: str
    would_send: Tally
    records: list[Record]
    withdrawn: list[str]
    kept_in: int


class Sharing:
    def __init__(self, config: Config) -> None:
        self._config = config

    def export(self, path: str) -> Exported:
        return self._scanned(lambda workspace: files.export(workspace, path))

    def import_(self, path: str) -> Imported:
        records = files.read(path)
        return self._scanned(lambda workspace: files.import_(workspace, path, records))

    def preview(self) -> Preview:
        """Return what `sync` would send, without contacting the server."""
        address = self._address()
        return self._scanned(lambda workspace: self._preview(workspace, address))

    def sync(
        self, announce: Callable[[Preview], None], *, auto: bool = False, again: bool = False
    ) -> Synced:
        """Sync with the team's database.

        If the user has not yet consented to this server and repository, `announce` is first called
        with a preview. It can raise an exception to cancel the sync.
        """
        address = self._address()

        def work(workspace: Workspace) -> Synced:
            consents = Consents(workspace.opened)
            if auto and consents.could_be_planted:
                raise InputError("`--auto` needs SUBAGENT_DATA_DIR to lie outside the project.")
            wanted, given = self._consent(workspace.opened, address), consents.get()
            if given is None or given.fingerprint != wanted.fingerprint:
                announce(self._preview(workspace, address))
            with self._locked():
                given = consents.get()
                wanted.auto = bool(given and given.auto and given.fingerprint == wanted.fingerprint)
                result = self._sync(workspace, address, wanted, again=again)
                result.auto = wanted.auto = wanted.auto or auto
                consents.put(wanted)
            return result

        return self._scanned(work)

    def set_up(self) -> str:
        """Set the database up or migrate it, and return its name."""
        from . import postgres

        address = self._address()
        with postgres.connect(address, ""):
            return address.shown

    def stop_syncing(self) -> None:
        def work(opened: OpenProject) -> None:
            with self._locked():
                if given := Consents(opened).get():
                    Consents(opened).put(structs.replace(given, auto=False))

        self._opened(work)

    def leave(self) -> int:
        """Withdraw all of this role's records, whichever machine sent them. Return the count."""
        from . import postgres

        address = self._address()

        def work(opened: OpenProject) -> int:
            name = consent.repository(self._config, opened.project)
            with self._locked(), postgres.connect(address, name) as team:
                Consents(opened).put(None)
                with opened.store.writing():
                    Shares(opened.store).clear(with_files=False)
                opened.index.wipe_if_due()
                return team.withdraw_all() if team.may_write else 0

        return self._opened(work)

    def keep_syncing(self) -> None:
        """Sync periodically, forever, whenever `sync --auto` covers the current settings."""
        told = ""
        while True:
            failure = ""
            try:
                self.sync_if_allowed()
            except ReuseError as error:
                failure = printable(str(error))
            if failure not in ("", told):
                print(f"subagent-reuse: {failure}", file=sys.stderr, flush=True)
            told = failure
            time.sleep(max(self._config.sync_interval, _MIN_PAUSE))

    def sync_if_allowed(self) -> None:
        self._opened(self._sync_if_allowed)

    def _sync_if_allowed(self, opened: OpenProject) -> None:
        consents = Consents(opened)
        given = consents.get()
        if not (given and given.auto) or consents.could_be_planted or opened.is_disabled:
            return
        address = self._address()
        if self._consent(opened, address).fingerprint != given.fingerprint:
            raise ReuseError(
                f"Not syncing: `sync --auto` was for {given.repository} at {given.server}, and the "
                "settings have changed since. Run it again if that was meant."
            )
        scan(self._config, opened.index, in_parallel=False)
        with self._locked():
            if consents.get() == given:
                self._sync(Workspace(opened), address, given, again=False)

    def _sync(
        self, workspace: Workspace, address: "Address", given: Consent, *, again: bool
    ) -> Synced:
        from . import postgres

        result = Synced(address.shown, given.repository)
        with postgres.connect(address, given.repository) as team:
            # Save the consent before sending, so that `forget` knows there may be records to
            # withdraw even if this sync is interrupted.
            Consents(workspace.opened).put(given)
            Sync(workspace, team, result).run(given.fingerprint, again=again)
        return result

    def _preview(self, workspace: Workspace, address: "Address") -> Preview:
        wanted = self._consent(workspace.opened, address)
        progress = Shares(workspace.store).progress()
        is_same = progress and progress.destination == wanted.fingerprint
        due = sync.pending(workspace, progress if is_same else None)
        records = [change.record for change in due.changes if change.record]
        withdrawn = [change.key for change in due.changes if not change.record]
        return Preview(
            address.shown, wanted.repository, due.tally, records, withdrawn, due.outgoing.kept_in
        )

    def _consent(self, opened: OpenProject, address: "Address") -> Consent:
        name = consent.repository(self._config, opened.project)
        return Consent(Consents(opened).fingerprint(address.fingerprint, name), address.shown, name)

    def _address(self) -> "Address":
        if not self._config.team_url:
            raise InputError(
                "Set SUBAGENT_TEAM_URL to the team's database: postgresql://ROLE@HOST/DATABASE."
            )
        from .postgres import Address

        return Address(self._config.team_url)

    def _opened(self, work: Callable[[OpenProject], T]) -> T:
        def attempt(index: Index) -> T:
            return work(OpenProject(self._config, index, Project(self._config.project_path)))

        with closing(Database(self._config.data_dir)) as database:
            return database.attempt(attempt)

    def _scanned(self, work: Callable[[Workspace], T]) -> T:
        def after_scan(opened: OpenProject) -> T:
            if opened.is_disabled:
                raise ReuseError("This project is disabled. `subagent-reuse enable` turns it on.")
            scan(self._config, opened.index)
            return work(Workspace(opened))

        return self._opened(after_scan)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                path = os.path.join(self._config.data_dir, "team.lock")
                stack.enter_context(private_files.locked(path, _LOCK_SECONDS))
            except TimeoutError as error:
                raise ReuseError("Another sync is still running. Try again later.") from error
            yield
