"""Open a project's part of the index, and decide which transcripts are that project's."""

from functools import cached_property

from ..config import Config
from ..model import Knowledge, KnownFile
from ..project import hashing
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
        """Tell whether a session that started in a folder is this project's, and may be read."""
        disabled = (known.folder for known in self._identities.all if known.disabled)
        is_off = not self.project.git_dir and any(
            f"{folder}/".startswith(f"{d}/") for d in disabled
        )
        return self.project.claims(folder) and not is_off

    def owns(self, found: list[Knowledge], transcripts: list[str]) -> bool:
        """Tell whether a conversation ran in this repository, or in another that had its folder.

        A transcript names only the folder. So earlier scans decide, or else its time and its files.
        """
        if not self._rivals:
            return True
        agent = found[-1].agent
        for store in (self.store, *self._rivals):
            sources = filter(None, map(store.sources.get, transcripts))
            if any(source.ours for source in sources) or _has_session(store, agent.session):
                return store is self.store
        checkout = Checkout(self.project.checkout_for(""))
        alike = [_resembles(file, checkout) for k in found for file in k.files.values()]
        return agent.started >= self.identity.arrived or 2 * sum(alike) > len(alike)

    @cached_property
    def _rivals(self) -> list[Store]:
        return [self.index.store(rival.id) for rival in self._identities.rivals(self.identity)]

    def _renamed_folder(self) -> Identity | None:
        """Git cannot vouch for a plain folder. Its files can: a rename keeps their times."""
        known = {identity.id: identity for identity in self._identities.all}
        for project_id in self.index.projects():
            old = known.get(project_id) or Identity(project_id, project_id)
            is_candidate = not old.fingerprint and self.project.is_gone(old.folder)
            if is_candidate and self._has_files_of(self.index.store(project_id)):
                old.fingerprint, old.disabled = (
                    self.identity.fingerprint,
                    self.identity.disabled or old.disabled,
                )
                self._identities.remove(self.identity)
                self._identities.save(renamed := moved_to(old, self.project.key))
                return renamed
        return None

    def _has_files_of(self, store: Store) -> bool:
        agents = sorted([*store.everyone(), *store.everyone("notes")], key=lambda a: -a.last_active)
        snapshots = (
            s for a in agents[:_LATEST_AGENTS] for s in store.sections.snapshots(store.key(a.id))
        )
        reads = [pair for snapshot in snapshots for pair in snapshot.reads]
        checkout = Checkout(self.project.root)
        unchanged = {
            path
            for path, view in reads
            if checkout.status(path, view) == "fresh"
            and not checkout.written_since(path, view.moment)
        }
        return 2 * len(unchanged) >= len({path for path, _ in reads}) > 0


def _has_session(store: Store, session: str) -> bool:
    return bool(session and (store.in_session(session) or store.sources.spawns(session)))


def _resembles(file: KnownFile, checkout: Checkout) -> bool:
    """Tell whether most of the lines that an agent saw of a file are still in it."""
    if not file.checksums:
        return checkout.status(file.path, file.view) in ("fresh", "unverified")
    seen = {line for packed in file.checksums for line in hashing.unpack(packed)} - {0}
    today = set(hashing.checksums(checkout.lines(file.path) or ()))
    return 2 * len(seen & today) > len(seen)
