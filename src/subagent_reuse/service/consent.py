"""Where a project's findings go, and whether its user has agreed to that."""

import os
import re
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from ..base import limits, paths, private_files
from ..base.config import Config
from ..base.errors import InputError
from ..code.checkout import Checkout
from ..code.project import Project
from ..store import exchange

_REMOTE = re.compile(
    r"(?!file:)[\w+]+://(?:.*@)?(?P<host>[^/@]+?)(?::\d*)?/(?P<path>[^?#]+).*"
    r"|(?:[^/]*@)?(?P<ssh_host>[^/:@]{2,}):(?!//)(?P<ssh_path>.+)"
)


class Consent(Struct):
    """Only the fingerprint counts. The server and the repository are there for people to read."""

    fingerprint: str
    server: str
    repository: str
    auto: bool = False


def repository(config: Config, project: Project) -> str:
    """Return a name that is the same in every clone, whichever protocol it was made with."""
    name = config.team_project
    if not name and (origin := Checkout(project.root).tree.origin()):
        if found := _REMOTE.fullmatch(origin):
            path = (found["path"] or found["ssh_path"]).strip("/").removesuffix(".git")
            name = f"{found['host'] or found['ssh_host']}/{path}".lower()
        else:  # a folder, whose path is not to leave the machine
            folder = paths.canonical(origin.removeprefix("file://"), project.key)
            name = f"folder-{exchange.digest(folder.encode())[:16]}"
    if not name:
        raise InputError(
            "This project has no `origin` remote to know it by. Set SUBAGENT_TEAM_PROJECT to a "
            "name that the whole team uses for it."
        )
    if len(name) > limits.ID_CHARS or not name.isprintable():
        raise InputError(
            f"Set SUBAGENT_TEAM_PROJECT to a name of up to {limits.ID_CHARS} printable characters."
        )
    return name


class Consents:
    """By project. They are kept beside the index, where no repository can put one."""

    def __init__(self, config: Config, project: Project) -> None:
        self._folder = config.data_dir
        self._path = os.path.join(config.data_dir, "team.json")
        self._project = project

    @property
    def could_be_planted(self) -> bool:
        """A checked-out settings file can point SUBAGENT_DATA_DIR at a checked-out folder."""
        return self._project.relative(os.path.realpath(self._folder)) is not None

    def fingerprint(self, server: str, repository: str) -> str:
        """With the folder's inode in it, it cannot be made elsewhere and copied here."""
        return exchange.digest(f"{server} {os.stat(self._folder).st_ino} {repository}".encode())

    def get(self) -> Consent | None:
        return self._all().get(self._project.key)

    def put(self, consent: Consent | None) -> None:
        """Call this under the lock for syncing."""
        before = self._all()
        after = before | {self._project.key: consent}
        if after != before:
            private_files.replace(self._path, json.format(json.encode(after)) + b"\n")

    def _all(self) -> dict[str, Consent | None]:
        with suppress(FileNotFoundError, DecodeError, UnicodeError), open(self._path, "rb") as file:
            return json.decode(file.read(), type=dict[str, Consent | None])
        return {}
