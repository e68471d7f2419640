"""The one rule that gives a finding its status.

stale       A file that the finding names has changed or is gone.
current     (a) Every project file that its agent had read is as the agent saw it.
            (b) It names no project file, and cites no line, that the agent had not read.
            (c) No file written since, except those read whole, has one of its code names.
unverified  Anything else, including a check that could not be completed.

A code name is an identifier in the finding's text: see `prose.code_names`. The rule does not depend
on any programming language or wording. When in doubt, it never says current.
"""

import os
import time
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

from msgspec import Struct

from .. import limits
from ..errors import ReuseError
from ..model import FileStatus, Section, Snapshot, Status, View
from ..text import paths, prose
from ..text.display import listing
from . import line_ranges, merkle
from .checkout import Checkout
from .mentions import Named, Resolver
from .project import Project

# Our own exports and report pages repeat findings' code names. Rule (c) skips such files.
_OWN_OUTPUT = ('{"type":"report",', '{"type":"section",', "<!doctype html>\n<!-- subagent-reuse")


class Verdict(Struct):
    status: Status
    reason: str  # why the finding is not current, as a sentence
    files: dict[str, FileStatus]  # the subjects, and any file that keeps it from being current
    subjects: list[str]  # the files that the finding is about
    lines: dict[str, str]  # for each unchanged file, the line ranges that the finding cites
    checkout: Checkout  # where it was checked


class Checker:
    """Checks findings against a checkout, and caches what it reads from there."""

    def __init__(self, project: Project, checkout: Checkout) -> None:
        self.checkout = checkout
        self._project = project
        self.glimpsed_files = cache(self._find_glimpsed_files)
        self.removed_glimpses = cache(self._find_removed_glimpses)
        self._changed = cache(self._find_changed)
        self._resolver = cache(self._new_resolver)
        self._written_since = cache(self._find_written)
        self._identifiers = lru_cache(2000)(self._read_identifiers)
        self._other_checkers: dict[str, Checker] = {}

    def check(
        self,
        section: Section,
        ran_in: str = "",
        *,
        is_received: bool = False,
        counts_searches: bool = False,
    ) -> Verdict:
        """Check a section. If it names a path in a worktree, it is checked in that worktree.

        `ran_in` is the checkout in which the agent ran, if that is known.
        `is_received` marks a section that came from a teammate. With `counts_searches`, a file that
        the agent saw in search results counts as read.
        """
        worktree = self._project.checkout_named(prose.paths_in(section.full_text))
        searched = {path for path, _ in section.snapshot.glimpses if counts_searches}
        if worktree in ("", self.checkout.root):
            return self._check(section, ran_in, is_received, searched)
        if worktree not in self._other_checkers:
            checkout = Checkout(worktree, self.checkout.deadline)
            self._other_checkers[worktree] = Checker(self._project, checkout)
        return self._other_checkers[worktree]._check(section, ran_in, is_received, searched)

    def named_in(self, section: Section) -> Named:
        return self._resolver(section.snapshot).named_in(section.full_text)

    def _find_glimpsed_files(self, snapshot: Snapshot) -> dict[str, int]:
        """Return the existing files that a search or a command may have shown, and when."""
        whole = snapshot.read_whole
        found: dict[str, int] = {}
        for pattern, moment in snapshot.glimpses:
            # `FOLDER/**` can be huge, and already makes its snapshot incomplete.
            is_skipped = paths.is_absolute(pattern) or pattern.endswith("**") or _is_gits(pattern)
            for path in () if is_skipped else self.checkout.matching(pattern):
                if path not in whole:
                    found[path] = max(moment, found.get(path, 0))
        return found

    def _check(
        self, section: Section, ran_in: str, is_received: bool, searched: set[str]
    ) -> Verdict:
        snapshot, text = section.snapshot, section.full_text
        is_elsewhere = ran_in not in ("", self.checkout.root)
        changed = self._changed(snapshot, is_received or is_elsewhere)
        if is_elsewhere:  # A file's time says nothing about its copy in another worktree.
            unknown: FileStatus = "unverified"
            changed = dict.fromkeys(self.glimpsed_files(snapshot), unknown) | changed
        named = self._resolver(snapshot).named_in(text, only_known=True).files
        read = list(dict.fromkeys(path for path, _ in snapshot.reads))
        # A note is about all the files that it declares.
        about = list(dict.fromkeys([*named, *(read if section.kind == "note" else ())]))
        lines = {
            path: line_ranges.as_text([r for m in places for r in prose.cited_lines(text, m)])
            for path, places in named.items()
            if path not in changed
        }
        files: dict[str, FileStatus] = dict.fromkeys(about or read, "fresh")
        verdict = Verdict("unverified", "", files | changed, about or read, lines, self.checkout)
        if stale := [path for path in about if changed.get(path) in ("stale", "deleted")]:
            verdict.status, verdict.reason = "stale", f"Changed or gone: {self._listed(stale)}."
        elif changed:
            names = self._listed(changed)
            verdict.reason = (
                f"Files that its author saw have changed or cannot be checked: {names}."
            )
        else:
            try:
                verdict.reason = self._doubt(section, verdict, searched)
            except ReuseError as error:
                verdict.reason = f"The project could not be searched: {error}."
            verdict.status = "unverified" if verdict.reason else "current"
        return verdict

    def _find_changed(self, snapshot: Snapshot, is_received: bool) -> dict[str, FileStatus]:
        """Rule (a). Return the files that are not known to be as the agent saw them."""
        checkout = self.checkout
        changed: dict[str, FileStatus] = {}
        today = ((path, checkout.digest(path, view) or b"?") for path, view in snapshot.reads)
        for path, view in () if merkle.root(today) == snapshot.merkle_root else snapshot.reads:
            status = checkout.status(path, view)
            # With no hash to compare, fall back on the file's timestamps. They are meaningful
            # only on the machine where the agent ran.
            if status == "unverified" and not is_received:
                status = "stale" if checkout.written_since(path, view.moment) else "fresh"
            if status != "fresh":
                changed[path] = status
        for path, moment in self.glimpsed_files(snapshot).items():
            if checkout.written_since(path, moment):
                changed.setdefault(path, "stale")
        return changed

    def _doubt(self, section: Section, verdict: Verdict, searched: set[str]) -> str:
        """Return why a section whose files are unchanged is still not current, or ""."""
        snapshot = section.snapshot
        if not section.is_finding:
            return "It is not part of a report, so it is never counted as current."
        if not snapshot.complete:
            return (
                "Not all that its agent had read is known, as when an earlier version stored it "
                "or a command printed files without their names."
            )
        if not (snapshot.reads or searched or section.kind == "note"):
            return "Its agent read no project file, so there is nothing to check."
        named = self.named_in(section)
        files = {path: places for path, places in named.files.items() if path not in searched}
        unread = self._unread(section, Named(files, named.missing), verdict)
        if not unread and (removed := self.removed_glimpses(snapshot)):
            return f"Files that its author searched may have been removed: {self._listed(removed)}."
        return unread or self._new_use(section, named, verdict)

    def _unread(self, section: Section, named: Named, verdict: Verdict) -> str:
        """Rule (b). Return why the section fails it, or "". Also marks the files in `verdict`."""
        views: dict[str, list[View]] = {}
        for path, view in section.snapshot.reads:
            views.setdefault(path, []).append(view)
        if unread := [path for path in named.files if path not in views]:
            if not any(path in verdict.subjects for path in named.files) and section.kind != "note":
                verdict.subjects, verdict.files = [], {}
            verdict.subjects += unread
            verdict.files |= dict.fromkeys(unread, "unverified")
            return f"It names files that its author did not read: {self._listed(unread)}."
        for path, places in named.files.items():
            for first, last in chain(*(prose.cited_lines(section.full_text, m) for m in places)):
                if not self._was_read(path, views[path], first, last):
                    verdict.files[path], verdict.lines[path] = "unverified", ""
                    return f"It cites a line that its author did not read: {path}:{first}."
        for path in named.missing:
            if self._may_have_been_removed(path, section.snapshot.since):
                return f"It names {path}, which is not in the project and may have been removed."
        return ""

    def _was_read(self, path: str, views: list[View], first: int, last: int) -> bool:
        for span in chain(*(view.spans for view in views)):
            end = span.start + span.count - 1 if span.count else None
            if end is None and span.start <= first:
                return first <= len(self.checkout.lines(path) or ())
            if end is not None and span.start <= first <= last <= end:
                return True
        return False

    def _find_removed_glimpses(self, snapshot: Snapshot) -> list[str]:
        """Return the paths from searches and commands that may be files removed since."""
        return [path for path, moment in snapshot.glimpses if self._is_removed(path, moment)]

    def _is_removed(self, path: str, moment: int) -> bool:
        checkout, folder = self.checkout, paths.parent(path)
        if path.startswith("//") or _is_gits(path):
            return False
        if checkout.exists(path) or checkout.is_folder(path):
            return False
        if "*" in folder:
            return checkout.changed_in_git(path, moment)
        if "*" in path:  # Without a folder, it is often a mere filter, as in `find -name "*.py"`.
            is_written = checkout.written_since(folder, moment)
            return is_written and (bool(folder) or checkout.changed_in_git(path, moment))
        if paths.is_absolute(path):
            return self._may_have_been_removed(path, moment)
        # Asking git is slow, and a removal shows in the time of the nearest remaining folder.
        if not checkout.written_since(self._nearest_folder(path), moment):
            return False
        # A word that matches the end of a file's path is usually what the agent was looking for.
        is_sought = checkout.ending_in(path.replace("\\", "/"))
        return checkout.changed_in_git(path, moment) or (
            not is_sought and self._may_have_been_removed(path, moment)
        )

    def _may_have_been_removed(self, path: str, since: int) -> bool:
        """Tell whether a missing path could be a file that was deleted after `since`.

        Deleting a file updates its folder's mtime. So if no folder that could have held the file
        has changed, the file was never there.
        """
        checkout, extension = self.checkout, prose.extension(path)
        is_file_name = extension and (
            "/" in path or prose.has_common_type(path) or extension in checkout.listing.extensions
        )
        if not is_file_name:
            return False
        if holder := self._nearest_folder(path):
            return checkout.written_since(holder, since)
        return any(checkout.written_since(folder, since) for folder in checkout.listing.folders)

    def _nearest_folder(self, path: str) -> str:
        """Return the nearest existing folder above a path, or "" for the project's root."""
        return next(filter(self.checkout.is_folder, paths.ancestors(paths.parent(path))), "")

    def _new_use(self, section: Section, named: Named, verdict: Verdict) -> str:
        """Rule (c). Return why the section fails it, or "". Also marks the file in `verdict`."""
        snapshot = section.snapshot
        places = set(chain(*named.files.values())).intersection(prose.mentions(section.full_text))
        names = prose.code_names(section.full_text, list(places))
        if names and self.checkout.listing.is_sparse:
            raise ReuseError("the checkout is sparse")
        whole = snapshot.read_whole
        # The agent's own edits are already in its view of a file. So for a file that it read, count
        # only writes after that view, rather than all since the agent started.
        seen_at = {path: view.moment for path, view in snapshot.reads}
        for path in self._written_since(snapshot.since) if names else ():
            if path in whole or not self.checkout.written_since(path, seen_at.get(path, 0)):
                continue
            if found := sorted(self._identifiers(path).intersection(names)):
                verdict.files[path] = "unverified"
                return f"`{names[found[0]]}` occurs in {path}, which has been written since."
        return ""

    def _find_written(self, since: int) -> list[str]:
        found = []
        for path in self.checkout.listing.paths:
            self._check_time()
            # Skip transcripts stored in the project: they contain every finding's code names.
            if self.checkout.written_since(path, since) and not _is_transcript(path):
                found.append(path)
        return found

    def _read_identifiers(self, path: str) -> set[str]:
        self._check_time()
        full_path = self.checkout.full_path(path)
        if os.path.islink(full_path) or not os.path.isfile(full_path):
            return set()
        lines = self.checkout.lines(path)
        if lines is None:
            raise ReuseError(f"{path} is unreadable or over {limits.PROJECT_FILE_BYTES:,} bytes")
        text = "\n".join(lines)
        return set() if text.startswith(_OWN_OUTPUT) else prose.identifiers(text)

    def _new_resolver(self, snapshot: Snapshot) -> Resolver:
        return Resolver(self._project, self.checkout, (path for path, _ in snapshot.reads))

    def _check_time(self) -> None:
        if time.monotonic() > self.checkout.deadline:
            raise ReuseError("it took too long")

    def _listed(self, files: Iterable[str]) -> str:
        return listing(list(map(self.checkout.spelling, files)), 3)


def _is_gits(path: str) -> bool:
    """Commands name `.git/*` to exclude it, and every commit writes there."""
    return "/.git/" in f"/{path}"


def _is_transcript(path: str) -> bool:
    return path.startswith(".claude/") and path.endswith(".jsonl")
