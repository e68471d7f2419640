"""Numbered SQL files, in which a later definition silently replaces an earlier one."""

import re

from ..base import lazy

_MIGRATION = lazy.pattern(r"(?:^|/)(?:[Vv]?\d[^/]*+(?<=\.sql)|\d[^/]*+/(?:migration|up)\.sql)$")
_ENDS_IN_KIND = lazy.pattern(r"(?i)\b(?:function|procedure|table|view|exists)\s*+$")


def is_migration(path: str) -> bool:
    return bool(_MIGRATION.search(path))


def has_own_folder(path: str) -> bool:
    """Tell whether it is the folder that has the number, as with Prisma and Diesel."""
    return path.endswith(("/migration.sql", "/up.sql")) and is_migration(path)


def redefining(lines: list[str], name: str) -> list[str]:
    """Return the lines of SQL that create, alter or drop something of this name."""
    lowered = name.lower()
    naming = [at for at, line in enumerate(lines) if lowered in line.lower()]
    if not naming:
        return []
    verb = r"(?i)\s*+(?:create|alter|drop)\s(?:\s*+(?!on\b|references\b)\w++\s){1,6}"
    pattern = re.compile(rf"{verb}\s*+(?:[\w\"`\[\]]++\.)?[\"`\[]?{re.escape(name)}\b")
    found = []
    for at in naming:
        first = at - bool(at and _ENDS_IN_KIND.search(lines[at - 1][-40:]))
        statement = " ".join(lines[first : at + 1])
        if "row level" not in statement.lower() and pattern.match(statement):
            found.append(lines[first])
    return found
