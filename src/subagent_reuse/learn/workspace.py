"""Replay an agent's actions, to learn what it knew of each project file."""

from collections.abc import Iterable

from ..base import lazy, limits, paths
from ..base.text import printable
from ..code import hashing
from ..code.project import Project
from ..model.events import Action, Edited, Ran, Saw, Searched, Wrote
from ..model.runs import KnownFile, View
from . import searches
from .edits import Edit
from .file_text import FileText, Piece
from .seen import Key, Seen
from .trace import Reading, Trace

_MAY_TOUCH_FILES = lazy.pattern(r"\b(?:cat|head|tail|nl|sed|tee|mv|cp|rm|perl|[ef]?grep|rg|ag)\b|>")
_DROPS_PATHS = lazy.pattern(
    r"\b(?:awk |cut -|(?:grep|rg) (?:-\w++ ){0,5}-(?:[a-zA-Z]{0,5}h|-no-filen))"
)
_SHELL_NUMBER = lazy.pattern(r"(?m)^ *+\d++(?:\t|$)|^ {7}$")
# Text held for replaying edits. Past it, the files used longest ago keep only their hashes.
_HELD_CHARS = 16 * limits.MIB


class Workspace:
    def __init__(self, project: Project, trace: Trace | None = None) -> None:
        self.known: dict[str, KnownFile] = {}
        self._project = project
        self._trace = trace
        self._seen = Seen()
        self._files: dict[Key, FileText] = {}
        self._spelled: dict[tuple[str, str], FileText | None] = {}  # by a path and a folder
        self._held: dict[FileText, int] = {}  # characters, least recently used first
        self._held_total = 0
        self._unplaced_origins: list[tuple[int, ...]] = []
        self._touched: dict[FileText, None] = {}

    def apply(self, action: Action, moment: int) -> None:
        if isinstance(action, Saw):
            self._saw(action, moment)
        elif isinstance(action, Wrote):
            self._write(action.path, action.content, action, moment)
        elif isinstance(action, Edited):
            self._edit(action, moment)
        elif isinstance(action, Searched):
            self._search(searches.hits(action.output, action.target), action.cwd, action)
        elif isinstance(action, Ran):
            self._shell(action, moment)

    def seen(self) -> Seen:
        """Record the views held now, because the agent is about to say something."""
        for file in self._touched:
            file.snapshot()
            self._seen.put(file.sheet())
        self._touched.clear()
        return self._seen

    def origins(self) -> list[tuple[int, ...]]:
        """Return where to read the actions again that the text held now comes from."""
        held = (origin for file in self._held for origin in file.origins)
        return sorted({*held, *self._unplaced_origins})

    def compact(self) -> None:
        for file in self.known.values():
            file.in_context = False

    def release(self) -> None:
        for file in self._held:
            file.release()
        self._touched |= dict.fromkeys(self._held)
        self._held.clear()
        self._unplaced_origins.clear()
        self._held_total = 0

    def _file(self, spelled: str, cwd: str, chars: int) -> FileText | None:
        if (spelled, cwd) not in self._spelled:
            self._spelled[spelled, cwd] = self._resolve(spelled, cwd)
        file = self._spelled[spelled, cwd]
        if file is None:
            return None
        before = self._held.pop(file, 0)
        self._held[file] = max(before, chars)
        self._held_total += self._held[file] - before
        while self._held_total > _HELD_CHARS and len(self._held) > 1:
            oldest = next(iter(self._held))
            self._held_total -= self._held.pop(oldest)
            oldest.release()
            self._touched[oldest] = None
        self._touched.pop(file, None)
        self._touched[file] = None
        return file

    def _resolve(self, spelled: str, cwd: str) -> FileText | None:
        path = spelled and self._project.relative(spelled, cwd)
        if not path or printable(path) != path:
            return None
        key = (self._project.worktree_of(spelled, cwd), path)
        if key not in self._files:
            self._files[key] = FileText(path, key[0])
        return self._files[key]

    def _open(self, spelled: str, action: Action, moment: int, chars: int = 0) -> FileText | None:
        file = self._file(spelled, action.cwd, chars)
        if file and file.known is None:
            file.known = self.known.setdefault(file.path, KnownFile(file.path, [View(moment)]))
        return file

    def _saw(self, action: Saw, moment: int) -> None:
        lines = action.lines
        file = self._open(action.path, action, moment, sum(map(len, lines or ())))
        if file and lines is not None:
            piece = Piece(
                action.start, None if action.to_end else len(lines), lines, action.trimmed
            )
            self._see(file, piece, action, moment)
        elif self._trace is not None and lines:  # It is never indexed, but it was paid for.
            path = paths.canonical(action.path, action.cwd, windows=self._project.windows)
            self._trace.readings[-1].append(Reading.of(moment, path, action.start, lines))

    def _see(self, file: FileText, piece: Piece, action: Action, moment: int) -> None:
        known = self.known[file.path]
        if self._trace is not None:
            reading = Reading.of(moment, file.path, piece.start, piece.lines)
            reading.after_own_change = known.modified
            self._trace.readings[-1].append(reading)
        known.in_context = True
        file.see(piece, moment)
        file.origins.append(action.origin)

    def _write(self, path: str, content: str | None, action: Action, moment: int) -> None:
        if file := self._open(path, action, moment, len(content or "")):
            file.write(content, moment)
            self.known[file.path].in_context = True
            self._note_change(file, action, moment)

    def _edit(self, action: Edited, moment: int) -> None:
        if file := self._open(action.path, action, moment):
            old, new = (text.replace("\r\n", "\n") for text in (action.old, action.new))
            edit = Edit(old, new, action.everywhere, action.curls_quotes, action.takes_newline)
            file.edit(edit, moment)
            self._note_change(file, action, moment)

    def _note_change(self, file: FileText, action: Action, moment: int) -> None:
        self.known[file.path].modified = True
        file.origins.append(action.origin)
        if self._trace is not None:
            self._trace.changes.append((moment, file.path))

    def _search(self, hits: Iterable[searches.Hit], cwd: str, action: Action) -> None:
        files: dict[str, FileText | None] = {}
        for hit in hits:
            if hit.path not in files:
                # A Windows program prints backslashes, also when it is run from WSL.
                path = hit.path if "/" in hit.path else hit.path.replace("\\", "/")
                files[hit.path] = found = self._file(path, cwd, len(hit.line))
                if found:
                    found.origins.append(action.origin)
            if file := files[hit.path]:
                file.hit(hit.number, hit.line)

    def _note_unplaced(self, output: str, action: Ran) -> None:
        if new := set(searches.constants(output)) - self._seen.unplaced:
            self._seen.unplaced |= new
            self._unplaced_origins.append(action.origin)

    def _shell(self, action: Ran, moment: int) -> None:
        command, output = action.command, action.output
        if not may_touch_files(command):
            return
        if output and _DROPS_PATHS.search(command):
            self._note_unplaced(output, action)
        if not _MAY_TOUCH_FILES.search(command):
            return
        from . import shell  # Loads tree-sitter, which the hook can mostly do without.

        for effect in shell.effects(command):
            if isinstance(effect, shell.Change):
                self._write(effect.path, effect.content, action, moment)
            elif isinstance(effect, shell.Search):
                cwd = paths.canonical(effect.folder, action.cwd, windows=self._project.windows)
                hits = searches.hits(output or "", effect.path, has_columns=effect.has_columns)
                self._search(hits, cwd, action)
            elif not _failed(effect.path, output or ""):
                file = self._open(effect.path, action, moment, len(output or ""))
                if file is None or output is None:
                    continue
                shown = _SHELL_NUMBER.sub("", output) if effect.numbered else output
                lines = hashing.lines_of(shown.rstrip())
                count = None if effect.end is None else effect.end - effect.start + 1
                if effect.exact:
                    self._see(file, Piece(effect.start, count, lines, True), action, moment)
                elif effect.whole:
                    file.glimpse("\n".join(lines), moment)


def may_touch_files(command: str) -> bool:
    """Tell quickly whether anything could be learnt from a shell command."""
    if len(command) > limits.COMMAND_CHARS:
        return False
    return "awk " in command or "cut -" in command or bool(_MAY_TOUCH_FILES.search(command))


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
