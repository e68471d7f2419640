"""Replay an agent's tool calls, to learn what it knew of each project file."""

import re

from msgspec import Struct

from ..base import limits, paths
from ..base.text import printable
from ..clients.claude import results
from ..clients.claude.lines import Json, blocks, integer, string
from ..code.project import Project
from ..model import KnownFile, Version
from .edits import Edit
from .file_text import FileText, Piece
from .trace import Reading, Trace, Turn

FILE_TOOLS = {"Read", "Write", "Edit", "MultiEdit", "NotebookRead", "NotebookEdit", "Bash"}

_MAY_TOUCH_FILES = re.compile(r"\b(?:cat|head|tail|nl|sed|tee|mv|cp|rm|perl)\b|>")
# Text held for replaying edits. Past it, the files used longest ago keep only their hashes.
_HELD_CHARS = 16 * limits.MIB
_CURLY_QUOTES_SINCE = (2, 1, 0)


class Call(Struct):
    order: int
    tool: str
    input: Json
    cwd: str
    turn: Turn
    version: Version
    result: str = ""
    cut_short: bool = False


class Workspace:
    def __init__(self, project: Project, trace: Trace | None) -> None:
        self._project = project
        self._trace = trace
        self._files: dict[str, FileText] = {}
        self._held: dict[str, int] = {}  # characters, least recently used first
        self._held_total = 0
        self._touched: set[FileText] = set()

    def apply(self, call: Call, moment: int) -> None:
        """Replay a call that succeeded."""
        if call.tool == "Bash":
            self._shell(call, moment)
            return
        path = string(call.input.get("file_path") or call.input.get("notebook_path"))
        content = call.input.get("content")
        file = self._open(path, call, moment, len(string(content)))
        if file is None:
            if self._trace is not None and call.tool == "Read":
                self._trace_outside(path, call, moment)
            return
        if call.tool in ("Read", "NotebookRead"):
            if shown := results.parse_read(call.result, integer(call.input.get("limit"))):
                count = None if shown.to_end and not call.cut_short else len(shown.lines)
                self._see(file, Piece(shown.start, count, shown.lines), call, moment)
        elif call.tool in ("Edit", "MultiEdit"):
            self._edit(file, call, moment)
        else:
            known = call.tool == "Write" and isinstance(content, str)
            self._write(file, content if known else None, moment)

    def snapshot(self) -> None:
        """Record the views held now, because the agent is about to say something."""
        for file in self._touched:
            file.snapshot()
        self._touched.clear()

    def compact(self) -> None:
        for file in self._files.values():
            file.known.in_context = False

    def release(self) -> dict[str, KnownFile]:
        for path in self._held:
            self._files[path].release()
        self._held.clear()
        self._held_total = 0
        return {path: file.known for path, file in self._files.items()}

    def _open(self, spelled: str, call: Call, moment: int, written: int = 0) -> FileText | None:
        path = spelled and self._project.relative(spelled, call.cwd)
        if not path or printable(path) != path:
            return None
        if path not in self._files:
            self._files[path] = FileText(path, moment)
        before = self._held.pop(path, 0)
        self._held[path] = max(before, len(call.result) + written)
        self._held_total += self._held[path] - before
        while self._held_total > _HELD_CHARS and len(self._held) > 1:
            oldest = next(iter(self._held))
            self._held_total -= self._held.pop(oldest)
            self._files[oldest].release()
        self._touched.add(self._files[path])
        return self._files[path]

    def _see(self, file: FileText, piece: Piece, call: Call, moment: int) -> None:
        if self._trace is not None:
            reading = Reading.of(moment, file.known.path, piece.start, piece.lines)
            reading.after_own_change = file.known.modified
            call.turn.readings.append(reading)
        file.see(piece, moment)

    def _trace_outside(self, spelled: str, call: Call, moment: int) -> None:
        """Count a read outside the project: it is never indexed, but it was paid for."""
        if shown := results.parse_read(call.result, 0):
            path = paths.canonical(spelled, call.cwd, windows=self._project.windows)
            call.turn.readings.append(Reading.of(moment, path, shown.start, shown.lines))

    def _write(self, file: FileText, content: str | None, moment: int) -> None:
        file.write(content, moment)
        self._note_change(file, moment)

    def _note_change(self, file: FileText, moment: int) -> None:
        if self._trace is not None:
            self._trace.changes.append((moment, file.known.path))

    def _edit(self, file: FileText, call: Call, moment: int) -> None:
        edits = blocks(call.input.get("edits")) if call.tool == "MultiEdit" else [call.input]
        curly = not call.version or call.version >= _CURLY_QUOTES_SINCE
        for edit in edits or [{}]:
            old, new = edit.get("old_string"), edit.get("new_string")
            if not (isinstance(old, str) and isinstance(new, str)):
                file.write(None, moment)
            elif not old:
                file.write(new, moment)
            else:
                everywhere = edit.get("replace_all") in (True, "true")
                everywhere |= integer(edit.get("expected_replacements")) > 1
                old, new = (text.replace("\r\n", "\n") for text in (old, new))
                file.edit(Edit(old, new, everywhere, curly), moment)
        self._note_change(file, moment)

    def _shell(self, call: Call, moment: int) -> None:
        command = string(call.input.get("command"))
        if len(command) > limits.COMMAND_CHARS or not _MAY_TOUCH_FILES.search(command):
            return
        if call.input.get("run_in_background") or call.result.startswith("Command running in back"):
            return
        from . import shell  # Loads tree-sitter, which the hook can mostly do without.

        for effect in shell.effects(command):
            if isinstance(effect, shell.Change):
                if file := self._open(effect.path, call, moment, len(effect.content or "")):
                    self._write(file, effect.content, moment)
                continue
            name = re.escape(effect.path.rpartition("/")[2])
            failure = rf"(?m)^(?:cat|head|tail|nl|sed): .*{name}\b|\bcd:.*[Nn]o such file"
            if ": " in call.result and re.search(failure, call.result):
                continue
            file = self._open(effect.path, call, moment)
            lines = results.parse_output(call.result, numbered=effect.numbered)
            if file is None or lines is None:
                continue
            count = None if effect.end is None else effect.end - effect.start + 1
            if effect.exact:
                self._see(file, Piece(effect.start, count, lines, trimmed=True), call, moment)
            elif effect.whole:
                file.glimpse("\n".join(lines), moment)
