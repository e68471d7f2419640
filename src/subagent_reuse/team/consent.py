"""Where a project's findings go, and whether its user has agreed to that."""

import os
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from .. import limits, private_files
from ..config import Config
from ..errors import InputError
from ..project import git
from ..project.project import Project, key_of
from ..store.projects import OpenProject
from ..store.shares import digest
from ..text import paths


class Consent(Struct):
    """The user's agreement to sync a project with one server and repository.

    Only `fingerprint` is checked against the settings. `server` and `repository` are readable forms
    of what it covers.
    """

    fingerprint: str
    server: str
    repository: str
    auto: bool = False


def repository(config: Config, project: Project) -> str:
    """Return the project's name on the server, the same in every clone whatever the protocol."""
    name = config.team_project
    if not name and (origin := _origin(project)):
        # A remote that is a local folder is named by a hash, so its path never leaves the machine.
        folder = paths.canonical(origin.removeprefix("file://"), project.key)
        name = git.remote_name(origin) or f"folder-{digest(folder.encode())[:16]}"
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


def _origin(project: Project) -> str:
    with suppress(git.GitError):
        return git.run(project.root, "config", "--get", "remote.origin.url").strip()
    return ""


class Consents:
    """Each project's consent, stored beside the index so that a repository cannot supply one."""

    def __init__(self, opened: OpenProject) -> None:
        config = opened.config
        self._folder = config.data_dir
        self._path = os.path.join(config.data_dir, "team.json")
        self._project = opened.project
        self._id = opened.identity.id

    @property
    def could_be_planted(self) -> bool:
        """Whether the data folder is inside the project, where a repository could forge consent.

        A committed settings file can point SUBAGENT_DATA_DIR at a committed folder.
        """
        return self._project.relative(os.path.realpath(self._folder)) is not None

    def fingerprint(self, server: str, repository: str) -> str:
        """Hash the server and the repository together with the data folder's inode.

        The inode makes a consent invalid if it was created elsewhere and copied here.
        """
        return digest(f"{server} {os.stat(self._folder).st_ino} {repository}".encode())

    def get(self) -> Consent | None:
        return self._all().get(self._id)

    def put(self, consent: Consent | None) -> None:
        """Save this project's consent, or revoke it with None. Hold the sync lock to call this."""
        before = self._all()
        after = before | {self._id: consent}
        if after != before:
            private_files.replace(self._path, json.format(json.encode(after)) + b"\n")

    def _all(self) -> dict[str, Consent | None]:
        with suppress(FileNotFoundError, DecodeError, UnicodeError), open(self._path, "rb") as file:
            given = json.decode(file.read(), type=dict[str, Consent | None])
            # Version 0.1 could file a project under its bare repository.
            return {key_of(project): consent for project, consent in given.items()}
        return {}
