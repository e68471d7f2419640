"""Tell which repository a folder holds, so that a project keeps its id when it moves.

Two repositories can take turns at one path, as in containers, and one can move to another path.
A repository is recognised by its `origin` remote or by the first entry of its reflog. Both are read
as plain files: that is quick, and it works where git refuses a folder that another user owns.

Each project has a small file in `projects/` in the data folder. That is apart from the index, so
that the hook can read it while the index is busy.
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
    """What git knows of a repository. It is empty for a plain folder."""

    origin: str = ""  # a hash of the remote's name
    first_entry: str = ""  # a hash of the reflog's first line: the first commit, or the clone
    first_commit: str = ""  # that this line names

    def __bool__(self) -> bool:
        return bool(self.origin or self.first_entry)


class Identity(Struct):
    id: str  # under which the index files it: its first folder, with a suffix if that was taken
    folder: str
    fingerprint: Fingerprint = Fingerprint()
    former_folders: list[str] = []
    arrived: float = 0.0  # when it was last seen to take its folder over from another repository
    disabled: bool = False


class Identities:
    def __init__(self, data_dir: str) -> None:
        self._folder = os.path.join(data_dir, "projects")
        self.all: list[Identity] = []
        with suppress(OSError):
            names = [name for name in os.listdir(self._folder) if name.endswith(".json")]
            self.all = sorted(map(self._read, names), key=lambda known: -known.arrived)

    def of(self, project: Project) -> Identity:
        """Return a project's identity, and record what is new about it."""
        folder = project.key
        here = [known for known in self.all if _is_at(known, folder)]
        if not project.is_here(folder):  # Only its history is left.
            moved = (known for known in self.all if folder in known.former_folders)
            return next(iter(here), None) or next(moved, Identity(folder, folder))
        now = fingerprint(project)
        candidates = chain(
            (known for known in here if _is_same(known, now, project)),
            (known for known in self.all if _has_moved(known, now, project)),
            (known for known in here if not known.fingerprint),  # It had no repository yet.
        )
        found = next(candidates, None)
        if found is None:
            is_taken = any(known.id == folder for known in self.all)
            found = Identity(f"{folder}#{_hash(repr(now))}" if is_taken else folder, folder)
        updated = moved_to(structs.replace(found, fingerprint=now), folder)
        if here and here[0] is not found:
            updated.arrived = time.time()
        if updated not in self.all:
            with suppress(OSError):  # A read-only data folder must not stop a briefing.
                self.save(updated)
        return updated

    def rivals(self, identity: Identity) -> list[Identity]:
        """Return the other repositories that have been in a project's folder."""
        others = (known for known in self.all if known.id != identity.id)
        return [k for k in others if identity.folder in (k.folder, *k.former_folders)]

    def is_disabled(self, project: Project, identity: Identity) -> bool:
        """Outside git, a folder is also part of every folder above it."""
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
        self.all.sort(key=lambda known: -known.arrived)
        private_files.make_folder(os.path.dirname(self._folder))
        private_files.make_folder(self._folder)
        private_files.replace(self._path(identity), json.encode(identity))

    def remove(self, identity: Identity) -> None:
        self.all = [known for known in self.all if known.id != identity.id]
        with suppress(FileNotFoundError):
            os.unlink(self._path(identity))

    def _path(self, identity: Identity) -> str:
        return os.path.join(self._folder, f"{_hash(identity.id)}.json")

    def _read(self, name: str) -> Identity:
        path = os.path.join(self._folder, name)
        try:
            with open(path, "rb") as file:
                return json.decode(file.read(), type=Identity)
        except (DecodeError, UnicodeDecodeError) as error:
            raise ReuseError(f"{path} is damaged ({error}). Delete it.") from error


def moved_to(identity: Identity, folder: str) -> Identity:
    former = sorted({*identity.former_folders, identity.folder} - {folder})
    return structs.replace(identity, folder=folder, former_folders=former)


def fingerprint(project: Project) -> Fingerprint:
    if project.git_dir is None:
        return Fingerprint()
    settings, entry = (_start_of(f"{project.git_dir}/{name}") for name in ("config", "logs/HEAD"))
    remote = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(.+)', settings)
    origin = remote[1].strip() if remote else ""
    first = entry.partition("\n")[0]  # "OLD_COMMIT NEW_COMMIT WHO WHEN WHAT"
    commit = "".join(first.split(" ")[1:2])
    return Fingerprint(_hash(git.remote_name(origin) or origin), _hash(first), commit)


def _is_at(known: Identity, folder: str) -> bool:
    """A disk that ignores case or Unicode form has several names for one folder."""
    is_alike = spelling.folded(known.folder) == spelling.folded(folder)
    return known.folder == folder or (is_alike and spelling.on_disk(known.folder) == folder)


def _is_same(known: Identity, now: Fingerprint, project: Project) -> bool:
    before = known.fingerprint
    if before.first_entry and before.first_entry == now.first_entry:
        return True
    if before.origin and now.origin:
        return before.origin == now.origin
    if not (now and before.first_commit.isalnum()):
        return False
    try:  # It may have been cloned again, or git may have expired the reflog's first line.
        git.run(project.root, "cat-file", "-e", before.first_commit)
    except git.GitError:
        return False
    return True


def _has_moved(known: Identity, now: Fingerprint, project: Project) -> bool:
    """A second clone is a project of its own, for as long as the first is still in its place."""
    before = known.fingerprint
    is_same = (now.first_entry and now.first_entry == before.first_entry) or (
        now.origin and now.origin == before.origin
    )
    if not is_same:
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
