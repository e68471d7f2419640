"""Open a project's part of the index, and decide which transcripts are that project's."""

from functools import cached_property

from msgspec import structs

from ..config import Config
from ..model import Agent, Knowledge, View
from ..project import resemblance
from ..project.checkout import Checkout
from ..project.identity import Identities, Identity, moved_to
from ..project.project import Project
from .database import Index
from .hook_log import HookLog
from .store import Store

_LATEST_AGENTS = 10


class OpenProject:
    """A project's folders, its identity and its part of the index, for one call or scan."""

    def __init__(self, config: Config, index: Index, project: Project) -> None:
        self.config = config
        self.index = index
        self.project = project
        self._identities = Identities(config.data_dir)
        self.identity = self._identities.of(project)
        if self.identity.is_unconfirmed:
            self.identity = self._confirmed()
        if index.store(self.identity.id).is_empty():
            self.identity = self._renamed_folder() or self.identity
        self.store = index.store(self.identity.id)
        self.log = HookLog(config.data_dir, self.identity.id)
        self.is_disabled = self._identities.is_disabled(project, self.identity)
        # The index remembers worktrees after git has dropped them.
        remembered = self.store.sources.checkouts()
        project.add_checkouts([*remembered, *self.identity.former_folders, *project.worktrees()])
        self.new_checkouts = set(project.checkouts) - set(remembered)

    def claims(self, folder: str) -> bool:
        """Tell whether sessions started in `folder` belong to this project and are not disabled."""
        disabled = (known.folder for known in self._identities.all if known.disabled)
        is_off = not self.project.git_dir and any(
            f"{folder}/".startswith(f"{d}/") for d in disabled
        )
        return self.project.claims(folder) and not is_off

    def owns(self, found: list[Knowledge], transcripts: list[str]) -> bool:
        """Tell whether a conversation ran in this repository, not another at the same path.

        A transcript records only the folder. So the owner is taken from earlier scans or the hook's
        log if possible, and otherwise inferred from the start time and the files that were read.
        """
        if not self._rivals:
            return True
        agent, stores = found[-1].agent, (self.store, *self._rivals)
        for store in stores:
            if any(source.ours for source in filter(None, map(store.sources.get, transcripts))):
                return store is self.store
        if holders := [store for store in stores if self._has_session(store, agent.session)]:
            return self.store in holders
        is_in_former_folder = agent.checkout in self.identity.former_folders
        if agent.started >= self.identity.arrived and not is_in_former_folder:
            return True
        files = [file for knowledge in found for file in knowledge.files.values()]
        return resemblance.has_held(files, self._checkout, more_than=1 / 2)

    @cached_property
    def _checkout(self) -> Checkout:
        return Checkout(self.project.checkout_for(""))

    @cached_property
    def _rivals(self) -> list[Store]:
        return [self.index.store(rival.id) for rival in self._identities.rivals(self.identity)]

    def _has_session(self, store: Store, session: str) -> bool:
        """Tell whether a project's index or hook log knows a session.

        The log is good evidence, because the hook logs each spawn under the repository that
        occupies the folder at that time.
        """
        log = HookLog(self.config.data_dir, store.project)
        return bool(session and (store.in_session(session) or log.recent(session)))

    def _confirmed(self) -> Identity:
        """Decide whether the data already indexed under this folder belongs to this repository.

        Such data dates from before the folder had a repository, or from a version that identified
        projects by path. If its files are another repository's, this one gets a new identity.
        """
        store = self.index.store(self.identity.id)
        files = [file for agent in _latest(store) for file in store.files(agent.id).values()]
        if files:
            is_ours = not resemblance.is_foreign(files, self._checkout)
        else:
            noted = [path for path, _ in _latest_reads(store)]
            is_ours = not noted or any(map(self._checkout.exists, noted))
        identity = structs.replace(self.identity, is_unconfirmed=False)
        if not is_ours:
            return self._identities.split_off(identity)
        self._identities.save(identity)
        return identity

    def _renamed_folder(self) -> Identity | None:
        """If this folder is a known project that was renamed, move that identity here.

        A folder outside git has no fingerprint, so it is recognised by its files: a rename
        preserves their contents and timestamps. Return the moved identity, or None.
        """
        known, now = {identity.id: identity for identity in self._identities.all}, self.identity
        for project_id in self.index.projects():
            old = known.get(project_id) or Identity(project_id, project_id)
            is_candidate = not old.fingerprint and self.project.is_gone(old.folder)
            if is_candidate and self._has_files_of(self.index.store(project_id)):
                old.fingerprint, old.disabled = now.fingerprint, now.disabled or old.disabled
                self._identities.remove(now)
                self._identities.save(renamed := moved_to(old, self.project.key))
                return renamed
        return None

    def _has_files_of(self, store: Store) -> bool:
        reads, checkout = _latest_reads(store), self._checkout
        unchanged = {
            path
            for path, view in reads
            if checkout.status(path, view) == "fresh"
            and not checkout.written_since(path, view.moment)
        }
        return 2 * len(unchanged) >= len({path for path, _ in reads}) > 0


def _latest(store: Store) -> list[Agent]:
    agents = [*store.with_role("agent"), *store.with_role("notes")]
    return sorted(agents, key=lambda agent: -agent.last_active)[:_LATEST_AGENTS]


def _latest_reads(store: Store) -> list[tuple[str, View]]:
    snapshots = (
        s for agent in _latest(store) for s in store.sections.snapshots(store.key(agent.id))
    )
    return [pair for snapshot in snapshots for pair in snapshot.reads]
