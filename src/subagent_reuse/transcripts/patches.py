"""Convert a patch to edits that can be replayed on the text that an agent saw."""

import re
from collections.abc import Iterator

from .events import Action, Edited, Wrote

_HUNK = re.compile(r"(?m)^@@.*\n?")
_FILE = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File:(.*)\n?(?:\*\*\* Move to:(.*)\n?)?")


def updated(path: str, diff: str, moved_to: str, at: float, cwd: str) -> Iterator[Action]:
    """Yield an action for each hunk of one file's diff. Hunks are matched by text, not by line."""
    if moved_to:
        yield from (Wrote(name, at=at, cwd=cwd) for name in (path, moved_to))
        return
    for hunk in filter(None, _HUNK.split(diff)):
        rows = [row or " " for row in hunk.removesuffix("\n").split("\n")]
        old, new = (
            "".join(f"{row[1:]}\n" for row in rows if row[0] in marks) for marks in (" -", " +")
        )
        yield Edited(path, old, new, at=at, cwd=cwd) if old else Wrote(path, at=at, cwd=cwd)


def applied(patch: str, at: float, cwd: str) -> Iterator[Action]:
    """Yield what a patch in the format of OpenAI's `apply_patch` tool did."""
    pieces = _FILE.split(patch.rpartition("*** End Patch")[0])[1:]
    for kind, path, moved_to, body in zip(*(pieces[n::4] for n in range(4)), strict=True):
        if kind == "Update":
            yield from updated(path.strip(), body, (moved_to or "").strip(), at, cwd)
        else:
            added = "".join(f"{row[1:]}\n" for row in body.split("\n") if row.startswith("+"))
            yield Wrote(path.strip(), added if kind == "Add" else None, at=at, cwd=cwd)
