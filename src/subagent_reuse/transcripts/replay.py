"""Replay an agent's reads and edits, to learn what it knew of each project file."""

import os
import re
from collections.abc import Collection
from functools import cache

from .. import limits
from ..model import KnownFile, Snapshot, View
from ..project import hashing, merkle
from ..project.project import Project
from ..text import paths
from ..text.display import printable
from . import glimpses
from .edits import Edit
from .events import Action, Edited, Ran, Saw, Searched, Wrote
from .file_text import Excerpt, FileText
from .trace import Reading, Trace

_MAY_SHOW_OR_CHANGE = re.compile(r"\b(?:cat|head|tail|nl|sed|tee|mv|cp|rm|perl)\b|>")
_SHELL_NUMBER = re.compile(r"(?m)^ *+\d++(?:\t|$)|^ {7}$")
# The most file text to hold for replaying edits. Beyond this, the least recently used files keep
# only their hashes.
_HELD_CHARS = 16 * limits.MIB


class Replay:
    def __init__(self, project: Project, trace: Trace | None, *, with_checksums: bool) -> None:
        self.known: dict[str, KnownFile] = {}
        self._project = project
        self._trace = trace
        self._with_checksums = with_checksums
        self._files: dict[tuple[str, str], FileText] = {}  # by worktree and path
        self._resolved: dict[tuple[str, str], str] = {}  # by path as written and working directory
        # A glimpse is a path in a command or search result. The agent may have seen text from it.
        self._glimpses: dict[str, int] = {}
        # Glimpses that may have shown more of a file than the lines that were read.
        self._searched: set[str] = set()
        self._outside: set[str] = set()
        self._held: dict[FileText, int] = {}  # characters, least recently used first
        self._held_total = 0
        self._is_complete = True
        self._names_in = cache(self._list_folder)

    def apply(self, action: Action, moment: int) -> None:
        if isinstance(action, Saw):
            self._saw(action, moment)
        elif isinstance(action, Wrote):
            self._write(action.path, action.content, action.cwd, moment)
        elif isinstance(action, Edited):
            self._edit(action, moment)
        elif isinstance(action, Searched):
            files, _ = self._names_in(action.cwd)
            words = glimpses.paths_among([action.target, *glimpses.hits(action.output)], files)
            self._searched.update(self._glimpse(words, action.cwd, moment))
        elif isinstance(action, Ran) and len(action.command) <= limits.COMMAND_CHARS:
            self._glimpse_command(action, moment, self._shell(action, moment))

    def inherit(self, action: Action | None, moment: int) -> None:
        """Record an action of a fork's parent. None means that the parent's transcript is gone.

        The fork's findings can depend on the files that its parent saw, so these count as glimpses.
        They do not count as files that the fork read.
        """
        if action is None:
            self._is_complete = False
        elif isinstance(action, Ran):
            self._glimpse_command(action, moment)
        elif isinstance(action, Searched):
            self.apply(action, moment)
        elif isinstance(action, Saw | Wrote | Edited) and (
            path := self._resolve(action.path, action.cwd)
        ):
            self._glimpses[path] = moment
            self._searched.add(path)

    def snapshot(self, since: int) -> Snapshot:
        reads = tuple((path, file.view) for (_, path), file in self._files.items())
        # A file that was read is judged by its hash alone, unless a search showed more of it.
        views = dict(reads)
        glimpsed = (
            (path, max(moment, views[path].moment) if path in views else moment)
            for path, moment in self._glimpses.items()
            if path not in views or (path in self._searched and not views[path].whole)
        )
        root = merkle.root((path, view.digest) for path, view in reads)
        outside = tuple(sorted(self._outside))
        return Snapshot(since, reads, root, tuple(glimpsed), outside, self._is_complete)

    def has_shown(self, names: list[str]) -> bool:
        """Tell whether any of `names` occurs in the file text that is still in memory."""
        texts = (file.text for file in reversed(self._held)) if names else ()
        return any(name in text for text in texts for name in names)

    def compact(self) -> None:
        for file in self.known.values():
            file.in_context = False

    def release(self) -> None:
        """Store the final hashes in `known`, and free all file text."""
        for file in self._held:
            file.release(with_checksums=self._with_checksums)
        self._held, self._held_total = {}, 0

    def _resolve(self, spelled: str, cwd: str) -> str:
        """Return a project-relative path, an absolute one if it is outside, or "" if unusable."""
        if (spelled, cwd) not in self._resolved:
            project = self._project
            path = project.relative(spelled, cwd)
            if path is None:
                path = paths.canonical(spelled, cwd or project.root, windows=project.windows)
            is_usable = spelled and len(path) <= limits.PATH_CHARS and printable(path) == path
            self._resolved[spelled, cwd] = path if is_usable else ""
        return self._resolved[spelled, cwd]

    def _open(self, spelled: str, cwd: str, moment: int, chars: int = 0) -> FileText | None:
        path = self._resolve(spelled, cwd)
        if not path or paths.is_absolute(path):
            return None
        key = (self._project.worktree_of(spelled, cwd), path)
        if key not in self._files:
            known = self.known.setdefault(path, KnownFile(path, View(moment)))
            self._files[key] = FileText(known, moment)
        self._hold(self._files[key], chars)
        return self._files[key]

    def _hold(self, file: FileText, chars: int) -> None:
        before = self._held.pop(file, 0)
        self._held[file] = max(before, chars)
        self._held_total += self._held[file] - before
        while self._held_total > _HELD_CHARS and len(self._held) > 1:
            oldest = next(iter(self._held))
            self._held_total -= self._held.pop(oldest)
            oldest.release(with_checksums=self._with_checksums)

    def _read(self, spelled: str, cwd: str, moment: int, chars: int) -> FileText | None:
        if paths.is_absolute(path := self._resolve(spelled, cwd)):
            self._outside.add(path)
        return self._open(spelled, cwd, moment, chars)

    def _saw(self, action: Saw, moment: int) -> None:
        lines = action.lines
        file = self._read(action.path, action.cwd, moment, sum(map(len, lines or ())))
        if file and lines is not None:
            count = None if action.to_end else len(lines)
            self._see(file, Excerpt(action.start, count, lines, action.trimmed), moment)
        elif self._trace is not None and lines:
            # The file is outside the project, but reading it still cost tokens.
            path = self._resolve(action.path, action.cwd)
            self._trace.readings[-1].append(Reading.of(moment, path, action.start, lines))

    def _see(self, file: FileText, excerpt: Excerpt, moment: int) -> None:
        if self._trace is not None:
            reading = Reading.of(moment, file.known.path, excerpt.start, excerpt.lines)
            reading.after_own_change = file.known.modified
            self._trace.readings[-1].append(reading)
        file.known.in_context = True
        file.see(excerpt, moment)

    def _write(self, path: str, content: str | None, cwd: str, moment: int) -> None:
        if file := self._open(path, cwd, moment, len(content or "")):
            file.write(content, moment)
            file.known.in_context = True
            self._note_change(file, moment)

    def _edit(self, action: Edited, moment: int) -> None:
        if file := self._open(action.path, action.cwd, moment):
            old, new = (text.replace("\r\n", "\n") for text in (action.old, action.new))
            edit = Edit(old, new, action.everywhere, action.curls_quotes, action.takes_newline)
            file.edit(edit, moment)
            self._note_change(file, moment)

    def _note_change(self, file: FileText, moment: int) -> None:
        file.known.modified = True
        if self._trace is not None:
            self._trace.changes.append((moment, file.known.path))

    def _glimpse_command(self, action: Ran, moment: int, replayed: Collection[str] = ()) -> None:
        """Record as glimpses the paths in a command and, for a search, those in its output.

        Any program can print a file that it is given, and a search prints from those it finds.
        `replayed` has the files for which it is known exactly what the command showed or wrote.
        """
        command = glimpses.Command(action.command, action.output or action.partial_output)
        windows = self._project.windows
        others = (paths.canonical(one, action.cwd, windows=windows) for one in command.folders())
        for cwd in (action.cwd, *others):
            found = self._glimpse(command.paths(*self._names_in(cwd)), cwd, moment)
            self._searched.update(p for p in found if command.is_search or p not in replayed)

    def _glimpse(self, words: list[str], cwd: str, moment: int) -> list[str]:
        found = [path for word in words if (path := self._resolve(word, cwd))]
        for path in found:
            self._glimpses.setdefault(path, moment)  # A later glimpse may show none of its text.
            self._is_complete &= not path.endswith("**")
        return found

    def _list_folder(self, cwd: str) -> tuple[set[str], set[str]]:
        """Return the names of the files and of the folders that are now in a project's folder."""
        project = self._project
        folder = project.relative(cwd or project.root)
        if folder is None or not project.is_here(project.root):
            return set(), set()
        _, folders, files = next(os.walk(f"{project.root}/{folder}"), ("", [], []))
        return set(files), set(folders)

    def _shell(self, action: Ran, moment: int) -> set[str]:
        """Replay a command. Return the files for which its effect is known exactly."""
        replayed: set[str] = set()
        if not action.succeeded or not _MAY_SHOW_OR_CHANGE.search(action.command):
            return replayed
        from . import shell  # Loads tree-sitter, which the hook can mostly do without.

        output = action.output
        for effect in shell.effects(action.command):
            if isinstance(effect, shell.Change):
                self._write(effect.path, effect.content, action.cwd, moment)
                replayed.add(self._resolve(effect.path, action.cwd))
            elif not _failed(effect.path, output or ""):
                file = self._read(effect.path, action.cwd, moment, len(output or ""))
                if file is None or output is None:
                    continue
                shown = _SHELL_NUMBER.sub("", output) if effect.numbered else output
                lines = hashing.lines_of(shown.rstrip())
                count = None if effect.end is None else effect.end - effect.start + 1
                if effect.exact:
                    self._see(file, Excerpt(effect.start, count, lines, trimmed=True), moment)
                    replayed.add(file.known.path)
                elif effect.whole:
                    file.see_among("\n".join(lines), moment)
        return replayed


def _failed(path: str, output: str) -> bool:
    if ": " not in output:
        return False
    for line in output.split("\n"):
        if line.startswith(("cat: ", "head: ", "tail: ", "nl: ", "sed: ")):
            if paths.name(path) in line:
                return True
        elif "o such file" in line and "cd:" in line:
            return True
    return False
