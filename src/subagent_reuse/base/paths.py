"""Path spellings, as pure string operations: a history can come from any operating system."""

import posixpath
import re
from collections.abc import Iterator

from . import limits

_WINDOWS = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\")
_MSYS_DRIVE = re.compile(r"(?:/cygdrive)?/([a-z])(?=/|$)")
_POSITION = re.compile(r"(?::\d{1,9}(?:[-:]\d{1,9})?|#L\d{1,9}(?:-L?\d{1,9})?)$")
_SEPARATORS = re.compile(
    r"\]\(|[,;\"'`<>|*=\u2014\u2018-\u201d\u3001\u3002\uff08\uff09\uff0c\uff1a]"
)
_QUOTED = re.compile(r"[`\"']((?:[\w.:/\\-]{1,200} ){1,5}[\w./\\-]{1,200}\.\w{1,8})[`\"']")
_ASCII_RUN = re.compile(r"[A-Za-z0-9_./\\-]+")
# One pattern each: with a literal first character, a search is many times faster.
_SIGNS = [re.compile(sign) for sign in ("/", r"\\", r"\.[A-Za-z]", r"file\b")]
_PATH_LIKE = re.compile(r"[/\\]|\.[A-Za-z]|^[A-Z][a-z]+file$")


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


def written_in(text: str) -> list[str]:
    """Return whatever looks like a path in prose, in order. Only the disk can say which are."""
    words = list(_suspects(text))
    if not words:
        return []
    found = _QUOTED.findall(text) if any(quote in text for quote in "`\"'") else []
    for word in words:
        for part in _SEPARATORS.split(word):
            found.append(_unwrapped(part))
            if not part.isascii():  # Chinese and Japanese put no space around a path.
                found += (run.rstrip(".") for run in _ASCII_RUN.findall(part))
    paths = (path for path in found if _PATH_LIKE.search(path) and path.strip("./\\"))
    return [path for path in dict.fromkeys(paths) if "://" not in path]


def _suspects(text: str) -> Iterator[str]:
    """Yield the words that could hold a path. Most prose has none, so jump from sign to sign."""
    signs = [match.start() for pattern in _SIGNS for match in pattern.finditer(text)]
    end = 0
    for at in sorted(signs):
        if at >= end:
            start = max(text.rfind(" ", end, at), end)
            end = text.find(" ", at) % (len(text) + 1)
            yield from (w for w in text[start:end].split() if len(w) <= limits.PATH_CHARS)


def _unwrapped(word: str) -> str:
    # Brackets inside a path stay: app/(shop)/[id]/page.tsx.
    word = word.rstrip(".:!?)]}").removesuffix("(")
    while word[:1] in ("(", "[", "{") and not re.match(r"[(\[][^/]*[)\]][/.]", word):
        word = word[1:]
    return without_position(word.partition("::")[0])
