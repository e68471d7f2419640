"""Numbered SQL files, in which a later definition silently replaces an earlier one."""

import re

_MIGRATION = re.compile(r"(?:^|/)[Vv]?\d[^/]*+(?<=\.sql)$")


def is_migration(path: str) -> bool:
    return bool(_MIGRATION.search(path))


def redefining(lines: list[str], name: str) -> list[str]:
    """Return the lines of SQL that create, alter or drop something of this name."""
    naming = [line for line in lines if name in line and "row level" not in line.lower()]
    verb = r"(?i)\s*+(?:create|alter|drop)\s(?:\s*+(?!on\b|references\b)\w++\s){1,6}"
    pattern = naming and re.compile(rf"{verb}\s*+(?:[\w\"`]++\.)?[\"`]?{re.escape(name)}\b")
    return [line for line in naming if pattern and pattern.match(line)]
