"""Expand the wildcards in a path that a command named."""

import os
from collections.abc import Iterator


def expand(full_path: str) -> Iterator[str]:
    """Yield what a path's `*` wildcards match on disk. A final `**` matches at any depth."""
    if "*" not in full_path or full_path.startswith(("//", "\\\\")):  # Never contact a UNC host.
        return iter([full_path])
    import glob  # Slow to import, and seldom needed.

    pattern, is_deep = glob.escape(full_path).replace("[*]", "*"), full_path.endswith("**")
    found = glob.iglob(pattern, recursive=is_deep, include_hidden=is_deep)
    return (path.replace(os.sep, "/") for path in found)
