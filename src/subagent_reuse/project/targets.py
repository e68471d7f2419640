"""Turn paths, as people and models write them, into the project's files and folders."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from .. import limits
from ..text import paths, prose
from .checkout import Files
from .project import Project


class Targets(Struct):
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()


def listed(spellings: Iterable[str], project: Project, files: Files) -> Targets:
    """Resolve a list of paths. A path that does not exist is taken for a file to be created."""
    found, folders, outside = [], [], []
    for spelled in spellings:
        name = _resolve(spelled, project, files)
        if name is None:
            outside.append(spelled)
        elif not name or files.is_folder(name) or spelled.endswith(("/", "\\")):
            folders.append(name)
        else:
            found.append(name)
    return Targets(*(tuple(dict.fromkeys(names)) for names in (found, folders, outside)))


def written_in(text: str, project: Project, files: Files) -> Targets:
    """Find the project's paths in prose.

    Many words only look like paths, so a path must exist, or be a file name in an existing folder.
    """
    guesses = listed(prose.paths_in(text)[: limits.LIST_ITEMS], project, files)

    def is_plausible(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return files.exists(path) or (bool(folder) and "." in name and files.is_folder(folder))

    return Targets(
        tuple(filter(is_plausible, guesses.files)),
        tuple(folder for folder in guesses.folders if folder and files.is_folder(folder)),
    )


def _resolve(spelled: str, project: Project, files: Files) -> str | None:
    """Return the project path that a written path means, or None if it is outside the project.

    Prefer an interpretation that exists, then the only file whose path ends that way, and last the
    path as written, without any `@` or line number.
    """
    plain = paths.without_position(spelled.strip().removeprefix("@").replace("\\", "/"))
    for name in _readings((spelled, paths.without_position(spelled), plain), project):
        if files.exists(name) or files.is_folder(name):
            return name
    if prose.extension(plain) and not paths.is_absolute(plain):
        ending = plain.rpartition("../")[2].rpartition("…/")[2].removeprefix("./").lstrip("/")
        if len(found := files.ending_in(ending)) == 1:
            return found[0]
    names = list(_readings([plain], project))
    in_known_folder = (name for name in names if files.is_folder(paths.parent(name)))
    return next(in_known_folder, names[0] if names else None)


def _readings(spellings: Iterable[str], project: Project) -> Iterator[str]:
    for spelled in dict.fromkeys(spellings):
        for base in dict.fromkeys((project.workdir, project.root)):
            if (name := project.relative(spelled, base)) is not None:
                yield name
