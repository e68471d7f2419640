"""Tell when names that differ in case or in Unicode form are one entry on this disk."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

_LONGEST_NAME = 1024  # No disk has more, and putting a long run of accents in order is quadratic.


def forms(path: str) -> set[str]:
    """Return a path as it is, composed and decomposed."""
    return {path} if path.isascii() else {path, _normal("NFC", path), _normal("NFD", path)}


def folded(path: str) -> str:
    return _normal("NFC", path).casefold()


def on_disk(path: str, folder: str = "") -> str:
    """Return an absolute path, or one below `folder`, as the folders on its way list it."""
    names = path.split("/")
    here = folder.rstrip("/")
    for at, name in enumerate(names):
        if at or folder:
            listed = _entry(f"{here}/", name)
            if listed is None:
                break
            names[at], here = listed, f"{here}/{listed}"
        else:
            here = name  # nothing, or a drive
    return "/".join(names)


def composed(path: str, folder: str) -> str:
    """Return a path below `folder` in composed form, unless that is the name of something else."""
    other = _normal("NFC", path)
    is_one = other == path or on_disk(other, folder) == on_disk(path, folder)
    return other if is_one or not os.path.lexists(f"{folder}/{on_disk(path, folder)}") else path


def _entry(folder: str, name: str) -> str | None:
    """Another case counts only if the disk ignores it. Another form counts if it is the only one.

    Clients and models compose the names that they write down, even where the disk does not.
    """
    if not name:
        return name
    if os.path.lexists(folder + name):
        others = {name.swapcase(), *forms(name)} - {name}
        if not any(os.path.lexists(folder + other) for other in others):
            return name
        alike = _alike(folder, name)
        return alike[0] if len(alike) == 1 else name
    if name.isascii():
        return None
    alike = [one for one in _alike(folder, name) if _normal("NFC", one) == _normal("NFC", name)]
    return alike[0] if len(alike) == 1 else None


def _alike(folder: str, name: str) -> list[str]:
    with suppress(OSError, ValueError):
        stat = os.stat(folder)
        return _listing(folder, stat.st_ino, stat.st_mtime_ns).get(folded(name), [])
    return []


@lru_cache(256)
def _listing(folder: str, *_stamp: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names


def _normal(form: Literal["NFC", "NFD"], path: str) -> str:
    if path.isascii():
        return path
    names = path.split("/")
    return "/".join(normalize(form, n) if len(n) <= _LONGEST_NAME else n for n in names)
