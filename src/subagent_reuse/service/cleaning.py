"""Take secrets and absolute paths out of a finding that leaves or arrives."""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import structs

from ..base import spelling
from ..base.redact import scrub
from ..store import exchange
from ..store.exchange import LINE_NUMBER, Shared, SharedFinding, SharedLink, SharedSection

_OUTSIDE = "[path]"
# Only these first folders, because `/api/users` is no file.
_TOP_FOLDERS = (
    "home|Users|root|tmp|var|private|mnt|media|Volumes|opt|srv|etc|usr|nix|workspaces?|cygdrive"
)
_START = r"(?:file://|(?<![\w.~/\\)\]}@-]))"
_REST = r"""[^\s`'"<>|*,;:()\[\]]*(?<!\.)"""
_AGENT_WORKTREE = r"(?:[/\\]\.claude[/\\]worktrees[/\\][^/\\\s`]+)?"


class Cleaner:
    """Paths below `checkouts` become relative. Those beside or below `folders` go."""

    def __init__(self, checkouts: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        roots = sorted(filter(_is_folder, checkouts), key=len, reverse=True)
        homes = list(filter(_is_folder, folders))
        tops = [re.escape(path.split("/")[1]) for path in (*roots, *homes) if path[0] == "/"]
        self._inside = re.compile(
            rf"{_START}(?:{'|'.join(map(_spelt, roots)) or '(?!)'}){_AGENT_WORKTREE}"
            r"(?:(?P<below>[/\\](?=[\w.@\[(]))|[/\\]?(?![\w-]|\.\w))"
        )
        starts = (
            *(rf"{_spelt(home)}(?!\w)" for home in homes),  # which can hold a space
            rf"/(?:{'|'.join([_TOP_FOLDERS, *tops])})/(?=[\w.])",
            r"[A-Za-z]:[/\\]{1,2}(?=\w\w)",
            r"\\\\[\w.-]{2,}\\(?=\w\w)",
        )
        self._outside = re.compile(rf"{_START}(?:{'|'.join(starts)}){_REST}")

    def accept(self, line: bytes) -> Shared:
        """Return someone else's record as it may be stored, or raise `BadRecordError`."""
        record = exchange.decode(line)
        if not isinstance(record, SharedSection):
            return record
        for anchor in (anchor for finding in record.findings for anchor in finding.anchors):
            if not all(map(is_clean, (anchor.path, anchor.name, *dict(anchor.known)))):
                raise exchange.BadRecordError("an anchor's path or name holds a secret")
        cleaned = structs.replace(record, findings=list(map(self.clean, record.findings)))
        # Redacting can make it longer than a record may be.
        return record if cleaned == record else exchange.decode(exchange.encode(cleaned))

    def clean(self, finding: SharedFinding) -> SharedFinding:
        """A line number that can no longer be followed makes the finding doubtful."""
        parts, links = [], []
        for at, part in enumerate((*finding.headings, finding.text)):
            own = sorted({link.start: link for link in finding.links if link.part == at}.items())
            plain, moved = self._without_paths(part, [link for _, link in own])
            parts.append(scrub(plain))
            links += moved if parts[-1] == plain else _followed(moved, plain, parts[-1])
        is_lost = len(links) < len({(link.part, link.start) for link in finding.links})
        return structs.replace(
            finding,
            text=parts[-1] or "\ufffd",
            headings=tuple(parts[:-1]),
            links=tuple(links),
            doubtful=finding.doubtful or is_lost,
        )

    def _without_paths(self, text: str, links: list[SharedLink]) -> tuple[str, list[SharedLink]]:
        whole = self._replaced(text)
        if whole == text:
            return text, links
        done, out, moved = 0, "", []
        for link in links:
            out += self._replaced(text[done : link.start])
            moved.append(_shifted(link, len(out) - link.start))
            out, done = out + text[link.start : link.end], link.end
        is_same = out + self._replaced(text[done:]) == whole  # unless a link lies within a path
        return whole, moved if is_same else []

    def _replaced(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        text = self._inside.sub(lambda found: "" if found["below"] else ".", text)
        return self._outside.sub(_OUTSIDE, text)


@lru_cache(4096)
def is_clean(word: str) -> bool:
    return scrub(word) == word


def _followed(links: list[SharedLink], old: str, new: str) -> list[SharedLink]:
    """Keep the links before the first change and after the last."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    kept = [link for link in links if link.end <= head]
    kept += (_shifted(n, len(new) - len(old)) for n in links if n.start >= len(old) - tail)
    return [link for link in kept if LINE_NUMBER.fullmatch(new[link.start : link.end])]


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _shifted(link: SharedLink, by: int) -> SharedLink:
    return structs.replace(link, start=link.start + by, end=link.end + by)


def _is_folder(path: str) -> bool:
    return len(path.strip("/")) > 2


def _spelt(folder: str) -> str:
    forms = (map(re.escape, form.split("/")) for form in sorted(spelling.forms(folder)))
    return "(?i:" + "|".join(map(r"[/\\]".join, forms)) + ")"
