"""Remove secrets and absolute paths from findings that are sent or received."""

import re
from collections.abc import Iterable

from ..project import spelling
from ..text.redact import scrub

_OUTSIDE = "[path]"
# Only paths under these top-level folders count as absolute file paths: `/api/users` is not one.
_TOP_FOLDERS = (
    "home|Users|root|tmp|var|private|mnt|media|Volumes|opt|srv|etc|usr|nix|workspaces?|cygdrive"
)
_START = r"(?:file://|(?<![\w.~/\\)\]}@-]))"
_REST = r"""[^\s`'"<>|*,;:()\[\]]*(?<!\.)"""
_AGENT_WORKTREE = r"(?:[/\\]\.claude[/\\]worktrees[/\\][^/\\\s`]+)?"


class Cleaner:
    """Redacts secrets, and rewrites absolute paths.

    Paths under `checkouts` become relative. Other paths become `[path]` if they are under
    `folders`, under the same top-level folder as any of those, under a well-known top-level folder,
    or on a Windows drive or share.
    """

    def __init__(self, checkouts: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        roots = sorted(filter(_is_folder, checkouts), key=len, reverse=True)
        homes = list(filter(_is_folder, folders))
        tops = [re.escape(path.split("/")[1]) for path in (*roots, *homes) if path[0] == "/"]
        self._inside = re.compile(
            rf"{_START}(?:{'|'.join(map(_spelt, roots)) or '(?!)'}){_AGENT_WORKTREE}"
            r"(?:(?P<below>[/\\](?=[\w.@\[(]))|[/\\]?(?![\w-]|\.\w))"
        )
        starts = (
            # Matched whole, as it may contain spaces.
            *(rf"{_spelt(home)}(?!\w)" for home in homes),
            rf"/(?:{'|'.join([_TOP_FOLDERS, *tops])})/(?=[\w.])",
            r"[A-Za-z]:[/\\]{1,2}(?=\w\w)",
            r"\\\\[\w.-]{2,}\\(?=\w\w)",
        )
        self._outside = re.compile(rf"{_START}(?:{'|'.join(starts)}){_REST}")

    def clean(self, text: str) -> str:
        if "/" in text or "\\" in text:
            text = self._inside.sub(lambda found: "" if found["below"] else ".", text)
            text = self._outside.sub(_OUTSIDE, text)
        return scrub(text) or "\ufffd"


def _is_folder(path: str) -> bool:
    return len(path.strip("/")) > 2


def _spelt(folder: str) -> str:
    forms = (map(re.escape, form.split("/")) for form in sorted(spelling.forms(folder)))
    return "(?i:" + "|".join(map(r"[/\\]".join, forms)) + ")"
