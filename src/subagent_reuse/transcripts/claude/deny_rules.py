"""Which files Claude Code's permission rules forbid reading. In doubt, a file counts as denied.

So a `!` pattern never cancels a rule, matching ignores case, and a pattern is resolved against
every base folder that some version of Claude Code would use.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from unicodedata import normalize

from .documents import strings
from .lines import mapping
from .settings import Scope, Scopes

Parts = tuple[str, ...]

_DRIVE = re.compile(r"/*+(?:\?/)?([a-z]):(?=/|$)")
_GLOB = re.compile(r"[*?\[{]")
_ESCAPED = re.compile(r"\\(.)")
# Glob syntax that `fnmatch` reads differently from git, or not at all. It is treated as `*`.
_UNSURE = re.compile(r"\[[\^:\[].*\]|\{.*\}")


def of(scopes: Scopes) -> frozenset[Parts]:
    """Return the rules as globs over absolute paths, split into their segments."""
    return frozenset(
        rule
        for scope in scopes.all
        for pattern in _patterns(scope)
        for spelling in _spellings(pattern)
        for rule in _rules(spelling, scope, scopes)
    )


def denies(rules: frozenset[Parts], path: str) -> bool:
    names = {_parts(each) for name in _names(path) for each in (name, _in_main_checkout(name))}
    return any(_covers(rule, name) for rule in rules for name in names)


def _patterns(scope: Scope) -> Iterator[str]:
    permissions = mapping(scope.settings.get("permissions"))
    for rule in strings(permissions.get("deny")):
        tool, _, rest = rule.strip().partition("(")
        if fnmatchcase("read", tool.strip().lower()):
            yield rest.removesuffix(")").strip().removeprefix("file_path:") or "*"
    yield from filter(None, strings(scope.settings.get("ignorePatterns")))


def _spellings(pattern: str) -> set[str]:
    """Return every plausible reading of a pattern.

    A backslash may be an escape or a path separator. `[id]` may be a character class or a folder's
    literal name, and `_matches` tries both.
    """
    if pattern.startswith("!"):
        return set()
    plain = {pattern.replace("\\", "/"), _ESCAPED.sub(r"\1", pattern)}
    plain.add(_ESCAPED.sub(r"\1", _ESCAPED.sub(r"\1", pattern)))
    return plain | {each.removesuffix(":*") + "*" for each in plain if each.endswith(":*")}


def _rules(pattern: str, scope: Scope, scopes: Scopes) -> Iterator[Parts]:
    name = pattern.removeprefix("./")
    if name in ("*", "**") or name.startswith("**/"):
        starts = ["/**"]
    elif pattern.startswith("//") or _DRIVE.match(pattern.lower()):
        starts = [""]
    elif pattern == "~" or pattern.startswith("~/"):
        starts, name = [scopes.home], pattern[1:]
    elif pattern.startswith("/"):
        starts = ["", scope.folder, *scopes.folders]
    else:
        starts = [*scopes.folders]
        # A bare name, with or without a trailing `/*` or `/**`, matches at any depth.
        if "/" not in name.removesuffix("/**").removesuffix("/*").rstrip("/") and name[:2] != "..":
            starts += [f"{folder}/**" for folder in scopes.folders]
    for start in starts:
        whole = f"{start}/{name}" if start else name
        yield _parts(whole)
        # The folders in a rule can be symlinks too, so resolve the part before the first glob.
        glob = _GLOB.search(name)
        fixed = len(whole) - len(name) + (name.rfind("/", 0, glob.start()) if glob else len(name))
        fixed = min(fixed, len(start) - 3) if start.endswith("/**") else fixed
        for real in _names("/" + whole[:fixed].lstrip("/") if whole[:1] == "/" else whole[:fixed]):
            yield _parts(f"{real}/{whole[fixed:]}")


def _names(path: str) -> set[str]:
    """Return a path as given, after each step of following its symlinks, and fully resolved."""
    # Merely looking at a UNC path makes Windows contact that host.
    if not os.path.isabs(path) or path.replace("\\", "/").startswith("//") or "\0" in path:
        return {path}
    names = {path}
    try:
        names.add(os.path.realpath(path))
        for _ in range(40):
            folder, name = os.path.split(path)
            names.add(path := os.path.join(os.path.realpath(folder), name))
            names.add(path := os.path.join(os.path.dirname(path), os.readlink(path)))
    except (OSError, ValueError):
        pass
    return names


def _in_main_checkout(path: str) -> str:
    """Map a path in an agent's worktree to the main checkout, so that rules cover both copies."""
    return re.sub(r"/\.claude/worktrees/[^/]++", "", path.replace("\\", "/"))


def _parts(path: str) -> Parts:
    path = normalize("NFC", path).lower().replace("\\", "/")
    if drive := _DRIVE.match(path):
        path = f"/{drive[1]}{path[drive.end() :]}"
    return tuple(filter(None, posixpath.normpath(path).split("/")))


def _covers(rule: Parts, path: Parts) -> bool:
    """Tell whether a rule matches a path, or a folder above it."""
    reached = {0}
    for part in rule:
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and _matches(part, path[at])}
        if not reached:
            return False
    return True


def _matches(part: str, name: str) -> bool:
    if part == name or not _GLOB.search(part):
        return part == name
    return fnmatchcase(name, _UNSURE.sub("*", part)) or fnmatchcase(name, part.replace("[", "[[]"))
