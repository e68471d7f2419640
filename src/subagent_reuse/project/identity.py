"""Tell which repository a folder holds, so that a project keeps its id when it moves.

Two repositories can take turns at one path, as in containers, and one can move to another path.
A repository is recognised by its `origin` remote, by the first entry of its reflog, or before its
first commit by when it was created. These are read from plain files: that is quick, and it works
where git refuses a folder that another user owns.

Each project has a small file in `projects/` in the data folder. These files are separate from the
index, so that the hook can read them while the index is busy.
"""

import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from itertools import chain

from msgspec import DecodeError, Struct, json, structs

from .. import private_files
from ..errors import ReuseError
from ..text import paths
from . import git, spelling
from .project import Project


class Fingerprint(Struct, frozen=True):
    """The facts that identify a git repository. All are empty for a plain folder."""

    origin: str = ""  # a hash of the remote's name
    first_entry: str = ""  # a hash of the reflog's first line: the first commit, or the clone
    first_commit: str = ""  # the commit id in that reflog line
    created: int = 0  # the mtime of `.git/description`, in nanoseconds

    def __bool__(self) -> bool:
        return bool(self.origin or self.first_entry or self.created)

    def is_earlier_state_of(self, now: "Fingerprint") -> bool:
        """Tell whether both fingerprints are of the same clone, even if its remote has changed."""
        if self.first_entry:
            return self.first_entry == now.first_entry
        return bool(self.created) and self.created == now.created


class Identity(Struct):
    id: str  # the project's key in the index: its first folder, plus a suffix if that was taken
    folder: str
    fingerprint: Fingerprint = Fingerprint()
    former_folders: list[str] = []
    first_seen: float = 0.0
    arrived: float = 0.0  # when it was last seen to replace another repository in its folder
    disabled: bool = False
    # True until it is checked that the data indexed under this id is this repository's. The data
    # may date from before the repository was in the folder.
    is_unconfirmed: bool = False

    @property
    def folders(self) -> set[str]:
        return {self.folder, *self.former_folders}


class Identities:
    def __init__(self, data_dir: str) -> None:
        self._folder = os.path.join(data_dir, "projects")
        self.all: list[Identity] = []
        with suppress(OSError):
            names = [name for name in os.listdir(self._folder) if name.endswith(".json")]
            self.all = sorted(filter(None, map(self._read, names)), key=_latest_first)

    def of(self, project: Project) -> Identity:
        """Find or create a project's identity, and save any change of folder or fingerprint."""
        folder = project.key
        here = [known for known in self.all if _is_at(known, folder)]
        if not project.is_here(folder):  # The folder is gone, or on another machine.
            moved = (known for known in self.all if folder in known.former_folders)
            return next(iter(here), None) or next(moved, Identity(folder, folder))
        now = fingerprint(project)
        candidates = chain(
            (known for known in here if _is_same(known, now, project)),
            (known for known in self.all if _has_moved(known, now, project)),
            (known for known in here if not known.fingerprint),  # a plain folder when last seen
        )
        found = next(candidates, None) or self._new(folder, now)
        updated = moved_to(structs.replace(found, fingerprint=now), folder)
        updated.is_unconfirmed |= bool(now) and not found.fingerprint
        takes_over = here[0] is not found if here else any(folder in k.folders for k in self.all)
        if takes_over:
            updated.arrived = time.time()
        if updated not in self.all:
            with suppress(OSError):  # A read-only data folder must not stop a briefing.
                self.save(updated)
        return updated

    def split_off(self, identity: Identity) -> Identity:
        """Give a repository a new id, because the data under its old id is another repository's."""
        new = structs.replace(
            self._new(identity.folder, identity.fingerprint),
            fingerprint=identity.fingerprint,
            arrived=time.time(),
            disabled=identity.disabled,
        )
        self.save(new)
        self.save(structs.replace(identity, fingerprint=Fingerprint(), arrived=0.0))
        return new

    def rivals(self, identity: Identity) -> list[Identity]:
        """Return the other repositories that have been in one of a project's folders."""
        others = (known for known in self.all if known.id != identity.id)
        return [known for known in others if known.folders & identity.folders]

    def is_disabled(self, project: Project, identity: Identity) -> bool:
        """Tell whether a project is disabled. Outside git, a disabled folder above it counts."""
        above = () if project.git_dir else tuple(paths.ancestors(paths.parent(project.key)))
        return identity.disabled or any(k.disabled and k.folder in above for k in self.all)

    def switch(self, project: Project, *, disabled: bool) -> None:
        identity = structs.replace(self.of(project), disabled=disabled)
        try:
            self.save(identity)
        except OSError as error:
            raise ReuseError(f"{self._folder} cannot be written ({error.strerror}).") from error
        if self.is_disabled(project, identity) and not disabled:
            raise ReuseError("A folder above this one is disabled. Run `enable` there.")

    def save(self, identity: Identity) -> None:
        self.all = [identity, *(known for known in self.all if known.id != identity.id)]
        self.all.sort(key=_latest_first)
        private_files.make_folder(os.path.dirname(self._folder))
        private_files.make_folder(self._folder)
        private_files.replace(self._path(identity), json.encode(identity))

    def remove(self, identity: Identity) -> None:
        self.all = [known for known in self.all if known.id != identity.id]
        with suppress(FileNotFoundError):
            os.unlink(self._path(identity))

    def _new(self, folder: str, now: Fingerprint) -> Identity:
        taken = [known.id for known in self.all if f"{known.id}#".startswith(f"{folder}#")]
        identifier = f"{folder}#{_hash(repr((now, len(taken))))}" if folder in taken else folder
        return Identity(identifier, folder, first_seen=time.time())

    def _path(self, identity: Identity) -> str:
        return os.path.join(self._folder, f"{_hash(identity.id)}.json")

    def _read(self, name: str) -> Identity | None:
        path = os.path.join(self._folder, name)
        try:
            with open(path, "rb") as file:
                return json.decode(file.read(), type=Identity)
        except FileNotFoundError:  # Another process has just removed it.
            return None
        except (DecodeError, UnicodeDecodeError) as error:
            raise ReuseError(f"{path} is damaged ({error}). Delete it.") from error


def moved_to(identity: Identity, folder: str) -> Identity:
    former = sorted(identity.folders - {folder})
    return structs.replace(identity, folder=folder, former_folders=former)


def fingerprint(project: Project) -> Fingerprint:
    if project.git_dir is None:
        return Fingerprint()
    settings, entry = (_start_of(f"{project.git_dir}/{name}") for name in ("config", "logs/HEAD"))
    remote = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(.+)', settings)
    origin = remote[1].strip() if remote else ""
    first = entry.partition("\n")[0]  # "OLD_COMMIT NEW_COMMIT WHO WHEN WHAT"
    commit = "".join(first.split(" ")[1:2])
    created = 0
    with suppress(OSError):
        created = os.stat(f"{project.git_dir}/description").st_mtime_ns
    return Fingerprint(_hash(git.remote_name(origin) or origin), _hash(first), commit, created)


def _latest_first(known: Identity) -> float:
    return -known.arrived


def _is_at(known: Identity, folder: str) -> bool:
    """Tell whether a known project is in `folder`, allowing for case and Unicode form.

    A disk that ignores those has several names for one folder.
    """
    is_alike = spelling.folded(known.folder) == spelling.folded(folder)
    return known.folder == folder or (is_alike and spelling.on_disk(known.folder) == folder)


def _is_same(known: Identity, now: Fingerprint, project: Project) -> bool:
    before = known.fingerprint
    if before.is_earlier_state_of(now):
        return True
    if before.origin and now.origin:
        return before.origin == now.origin
    if not (now and before.first_commit.isalnum()):
        return False
    # The repository may have been cloned again, or git may have expired the reflog's first line.
    # So check whether it contains the recorded commit.
    try:
        git.run(project.root, "cat-file", "-e", before.first_commit)
    except git.GitError:
        return False
    return True


def _has_moved(known: Identity, now: Fingerprint, project: Project) -> bool:
    """Tell whether a known repository has moved to this project's folder.

    A second clone is a separate project as long as the first is still in its own folder.
    """
    before = known.fingerprint
    if not (before.is_earlier_state_of(now) or (now.origin and now.origin == before.origin)):
        return False
    old = Project(known.folder)
    return project.is_gone(known.folder) or not _is_same(known, fingerprint(old), old)


def _start_of(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(65_536)
    return ""


def _hash(text: str) -> str:
    return text and sha256(text.encode(errors="replace")).hexdigest()[:16]
