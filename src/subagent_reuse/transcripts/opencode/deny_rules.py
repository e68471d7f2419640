"""Which files OpenCode's permission rules forbid reading. In doubt, a file counts as denied.

Each settings file is judged alone, so an `allow` in one never overrides a `deny` in another.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ...errors import ReuseError
from ...model import ReadRule, ReadRules
from ...text import jsonc
from ..claude.documents import items
from ..claude.lines import mapping

_FILE_NAMES = ("opencode.json", "opencode.jsonc")
_VARIABLE = re.compile(r"\{(?:env|file):[^{}]*+\}")  # which OpenCode fills in


def of(folders: Sequence[str], env: Mapping[str, str]) -> Iterator[ReadRules]:
    """Yield the rules that all agents share, from each settings source for `folders`."""
    for source in (*_files(folders, env), "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"):
        try:
            text = Path(source).read_text("utf-8-sig") if os.path.isabs(source) else env.get(source)
            settings = mapping(json.loads(jsonc.plain(text))) if text and "deny" in text else {}
        except (OSError, ValueError, RecursionError) as error:
            raise ReuseError(
                f"{source} cannot be read as settings, so it is not known which files you have "
                "denied. Findings are withheld until that is fixed."
            ) from error
        if source == "OPENCODE_PERMISSION":
            settings = {"permission": settings}
        yield for_reading(_version_1(settings.get("permission")))
        rules = map(mapping, items(settings.get("permissions")))
        yield for_reading((r.get("action"), r.get("resource"), r.get("effect")) for r in rules)


def for_reading(rules: Iterable[tuple[object, object, object]]) -> ReadRules:
    """Pick the read rules out of (tool, pattern, effect) triples. Return () if none is a `deny`."""
    kept = tuple(
        ReadRule(str(pattern), effect == "deny")
        for tool, pattern, effect in rules
        if _matches(str(tool), "read")
    )
    return kept if any(rule.denies for rule in kept) else ()


def denies(rules: ReadRules, path: str, folders: Sequence[str]) -> bool:
    """Tell whether the rules deny a path, either as given or with symlinks resolved.

    The path is tried relative to each of `folders`, because OpenCode 1 matches paths relative to
    the checkout's root, and OpenCode 2 relative to the working directory.
    """
    real_folders = list(map(os.path.realpath, folders))
    return _denies(rules, path, folders) or _denies(rules, os.path.realpath(path), real_folders)


def _denies(rules: ReadRules, path: str, folders: Sequence[str]) -> bool:
    """The last rule that matches decides.

    The path has one relative form for each folder. A `deny` applies if it matches any of those
    forms, and an `allow` only if it matches them all.
    """
    same_drive = (f for f in folders if os.path.splitdrive(f)[0] == os.path.splitdrive(path)[0])
    names = [os.path.relpath(path, folder) for folder in same_drive] or [path]
    for pattern, is_denial in reversed(rules):
        pattern = os.path.expanduser(re.sub(r"^\$HOME\b", "~", pattern))
        if is_denial and any(_covers(pattern, name, path) for name in names):
            return True
        if not is_denial and all(_matches(pattern, name) for name in names):
            return False
    return False


def _covers(pattern: str, name: str, path: str) -> bool:
    pattern = _VARIABLE.sub("*", pattern).removeprefix("./").lower()
    # `*secret*` must not match the folders above the project, but `/home/me/*` must.
    spellings = [name, f"/{name}"] if pattern.startswith("*") else [name, path, path.lstrip("/")]
    return any(_matches(pattern, spelling.lower()) for spelling in spellings)


def _matches(pattern: str, text: str) -> bool:
    """Only `*` and `?` are special, and both match a slash too."""
    return fnmatchcase(text.replace("\\", "/"), pattern.replace("\\", "/").replace("[", "[[]"))


def _version_1(permission: object) -> Iterator[tuple[object, object, object]]:
    """Yield (tool, pattern, effect) triples from OpenCode 1's `permission` setting.

    A bare effect such as "deny" applies to all tools or, under a tool's name, to all patterns.
    """
    for tool, rules in (mapping(permission) or {"*": permission}).items():
        for pattern, effect in (mapping(rules) or {"*": rules}).items():
            if isinstance(effect, str):
                yield tool, pattern, effect


def _files(folders: Sequence[str], env: Mapping[str, str]) -> list[str]:
    own = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    managed = {
        "darwin": "/Library/Application Support",
        "win32": env.get("PROGRAMDATA", "C:\\ProgramData"),
    }.get(sys.platform, "/etc")
    above = [place for folder in folders for place in (Path(folder), *Path(folder).parents)]
    places = [own, Path(env.get("OPENCODE_CONFIG_DIR") or own), Path(managed, "opencode"), *above]
    places += [place / ".opencode" for place in (Path.home(), *above)]
    files = [own / "config.json", Path(env.get("OPENCODE_CONFIG") or own)]
    files += [place / name for place in places for name in _FILE_NAMES]
    return [os.path.abspath(file) for file in dict.fromkeys(files) if os.path.isfile(file)]
