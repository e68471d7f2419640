"""Path handling as pure string operations, since transcripts can come from any operating system."""

import posixpath
import re
from collections.abc import Iterator

_WINDOWS = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\")
_MSYS_DRIVE = re.compile(r"(?:/cygdrive)?/([a-z])(?=/|$)")
_POSITION = re.compile(r"(?::\d{1,9}(?:[-:]\d{1,9})?|#L\d{1,9}(?:-L?\d{1,9})?)$")


def is_windows(path: str) -> bool:
    return bool(_WINDOWS.match(path))


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def canonical(path: str, base: str = "", *, windows: bool = False) -> str:
    """Return one spelling of a path: `/` throughout, and lower case if it is a Windows path."""
    if not (is_absolute(path) or (windows and path.startswith("\\"))) and base:
        path = f"{base.rstrip('/')}/{path}"
    if windows or is_windows(path):
        path = path.replace("\\", "/").lower().removeprefix("//?/")
        if drive := _MSYS_DRIVE.match(path):
            path = f"{drive[1]}:{path[drive.end() :]}"
    return posixpath.normpath(path)


def below(path: str, root: str) -> str | None:
    """Return a canonical path relative to a root ("" for the root), or None if it is outside."""
    if path == root:
        return ""
    prefix = root.rstrip("/") + "/"
    return path[len(prefix) :] if path.startswith(prefix) else None


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """Yield a path, then each folder above it short of the root."""
    while path:
        yield path
        path = parent(path)


def without_position(path: str) -> str:
    """Drop a trailing `:12`, `:12-20` or `#L12`."""
    return _POSITION.sub("", path)


def name(path: str) -> str:
    return path.rpartition("/")[2]
