"""Decide which findings may leave the machine.

There is no way to tell which file a sentence quotes. So a finding is shared only if git tracks
every file that its agent had seen and every file that it names, and the user has not denied access
to any of them.
"""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

from ..errors import ReuseError
from ..model import Agent, Section, Snapshot
from ..project import git, resemblance, wildcards
from ..store.workspace import Workspace
from ..text import paths, prose

# Files that usually hold secrets. They are private even if git tracks them, because a shared hash
# would let anyone test guesses at their contents.
_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)(?:\.[^/]*|rc)?|\.netrc|\.npmrc|\.pgpass"
    r"|\.pypirc|id_(?:rsa|ecdsa|ed25519)|[^/]*\.(?:env|pem|key|tfvars)"
    r"|(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini))?)$"
)
_MAX_MATCHES = 1000  # the most files checked for one wildcard


class Privacy:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._checkout = workspace.checkout
        try:
            tracked = self._checkout.listing.tracked if self._project.git_dir else set()
        except ReuseError as error:
            raise ReuseError(f"It is not known which files may be shared: {error}.") from error
        # Maps each path as the index stores it (lower case on Windows) to git's spelling.
        self.tracked = {path.lower() if self._project.windows else path: path for path in tracked}
        self._has_seen_private = cache(self._holds_private_path)
        self._is_private = cache(self._leads_to_private)
        self._is_foreign = cache(self._ran_in_other_repository)

    def allows(self, section: Section, agent: Agent, *, was_sent: bool) -> bool:
        """Tell whether a section may be shared.

        The check is more lenient if the section `was_sent`: it is withdrawn only on evidence that
        it is private, not on mere doubt. A missing file, for example, is only a doubt, since it may
        be missing only on this branch.
        """
        if self._workspace.is_withheld(section, agent):
            return False
        if was_sent and not self._project.git_dir:
            return not section.snapshot.outside
        snapshots = [section.snapshot]
        # An agent's note can quote any file that the agent saw, not just those it declares.
        if section.kind == "note" and agent.role == "agent":
            store = self._workspace.store
            known = tuple((path, file.view) for path, file in store.files(agent.id).items())
            snapshots += [Snapshot(0, known), *store.sections.snapshots(store.key(agent.id))]
        if any(self._has_seen_private(snapshot, was_sent) for snapshot in snapshots):
            return False
        is_older = 0 < agent.started < self._workspace.opened.identity.first_seen
        if is_older and not was_sent and self._is_foreign(agent.id):
            return False
        return not self._names_private(section)

    def _holds_private_path(self, snapshot: Snapshot, was_sent: bool) -> bool:
        glimpsed = (path for path, _ in snapshot.glimpses)
        read = [path for path, _ in snapshot.reads]
        if snapshot.outside or any(map(self._is_private, (*read, *glimpsed))):
            return True
        return not was_sent and (
            any(path not in self.tracked for path in read)
            or bool(self._workspace.checker.removed_glimpses(snapshot))
        )

    def _names_private(self, section: Section) -> bool:
        named = self._workspace.checker.named_in(section)
        files = (path for path in prose.paths_in(section.full_text) if prose.extension(path))
        return (
            self._workspace.denied.any_of([*named.files, *named.missing])
            or any(map(self._is_private, (*named.files, *files)))
            or any(f"/{path}" in self._ignored_endings for path in named.missing)
        )

    def _leads_to_private(self, written: str) -> bool:
        """Tell whether a path, which may have wildcards, leads to something that is not tracked."""
        # A UNC path: even checking that it exists makes Windows contact that host.
        if written.startswith(("//", "\\\\")):
            return False
        return not all(map(self._is_public, self._places(written)))

    def _places(self, written: str) -> Iterator[str]:
        path = self._checkout.full_path(os.path.expanduser(re.sub(r".*/~/", "~/", written)))
        return islice(wildcards.expand(path), _MAX_MATCHES)

    def _is_public(self, full_path: str) -> bool:
        # Git tracks a link, but an agent sees what the link points to.
        name = self._project.relative(os.path.realpath(full_path), self._checkout.root)
        if os.path.isdir(full_path):
            return name in self._tracked_folders
        if not os.path.isfile(full_path):  # a device, or a word that only looks like a path
            return True
        is_program = "bin" in full_path.split("/") and os.access(full_path, os.X_OK)
        return is_program or (name in self.tracked and not _SECRET_FILE.search(name or ""))

    def _ran_in_other_repository(self, agent_id: str) -> bool:
        """Tell whether an agent's files evidently belong to another repository.

        An agent from before the first scan may have run in another repository at this path.
        """
        files = list(self._workspace.store.files(agent_id).values())
        return resemblance.is_foreign(files, self._checkout)

    @cached_property
    def _tracked_folders(self) -> set[str]:
        nearest = set(map(paths.parent, self.tracked))
        return {"", *(folder for path in nearest for folder in paths.ancestors(path))}

    @cached_property
    def _ignored_endings(self) -> set[str]:
        """Return `/name` and `/folder/name` for each ignored file.

        Git is asked directly, because the checkout's file listing omits ignored files.
        """
        if not self._project.git_dir:
            return set()
        options = ("-z", "--others", "--ignored", "--exclude-standard")
        ignored = git.run(self._checkout.root, "ls-files", *options).split("\0")[:-1]
        parts = (f"/{path.lower() if self._project.windows else path}" for path in ignored)
        return {"/" + "/".join(path.split("/")[-count:]) for path in parts for count in (1, 2)}
