"""Match file names that differ only in case or Unicode form to their entry on this disk."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

_LONGEST_NAME = 1024  # No file system allows more, and normalising many accents is quadratic.


def forms(path: str) -> set[str]:
    """Return a path as given, and in the Unicode forms NFC and NFD."""
    return {path} if path.isascii() else {path, _normal("NFC", path), _normal("NFD", path)}


def folded(path: str) -> str:
    return _normal("NFC", path).casefold()


def on_disk(path: str, folder: str = "") -> str:
    """Respell each segment of a path as its parent folder lists it.

    The path is absolute, or else relative to `folder`.
    """
    names = path.split("/")
    here = folder.rstrip("/")
    for at, name in enumerate(names):
        if at or folder:
            listed = _entry(f"{here}/", name)
            if listed is None:
                break
            names[at], here = listed, f"{here}/{listed}"
        else:
            here = name  # empty for a POSIX root, or a Windows drive
    return "/".join(names)


def composed(path: str, folder: str) -> str:
    """Return a path below `folder` in NFC, unless that would stop it from naming the same file."""
    other = _normal("NFC", path)
    is_one = other == path or on_disk(other, folder) == on_disk(path, folder)
    return other if is_one or not os.path.lexists(f"{folder}/{on_disk(path, folder)}") else path


def _entry(folder: str, name: str) -> str | None:
    """Return the entry of `folder` that `name` refers to, or None if there is none.

    A difference in case matches only if the disk ignores case. A difference in Unicode form matches
    if exactly one entry fits, because clients and models write names in NFC even where the disk
    does not.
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
