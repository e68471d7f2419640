"""Convert a Claude Code tool call to `Action` events."""

from collections.abc import Iterator
from typing import TypedDict

from msgspec import Struct

from ...model import Json, Version
from ..events import Action, Edited, Ran, Saw, Searched, Wrote
from . import results
from .lines import blocks, integer, string

FILE_TOOLS = {"Read", "Write", "Edit", "MultiEdit", "NotebookRead", "NotebookEdit"}
FILE_TOOLS |= {"Bash", "PowerShell", "Grep"}

_MAX_WORDS = 200
_IN_BACKGROUND = "Command running in back"
_REFUSALS = ("Permission to use", "<tool_use_error>", "The user doesn't want")
_CURLY_QUOTES_SINCE = (2, 1, 0)


class Call(Struct):
    order: int
    tool: str
    input: Json
    cwd: str
    version: Version
    at: float = 0.0
    result: str = ""
    cut_short: bool = False
    failed: bool = False


def has_effects(call: Call) -> bool:
    """A command that fails can still print a file. One that the client refused never ran."""
    is_command = call.tool in ("Bash", "PowerShell")
    return not call.failed or (is_command and not call.result.startswith(_REFUSALS))


class _Common(TypedDict):
    at: float
    cwd: str


def of(call: Call) -> Iterator[Action]:
    given = call.input
    common: _Common = {"at": call.at, "cwd": call.cwd}
    path = string(given.get("file_path") or given.get("notebook_path"))
    if call.tool == "Bash":
        goes_on = given.get("run_in_background") or call.result.startswith(_IN_BACKGROUND)
        command, output = string(given.get("command")), results.shell_output(call.result)
        yield Ran(command, output, call.result, not (call.failed or goes_on), **common)
    elif call.tool == "PowerShell":  # PowerShell is not parsed. Only the paths in it are noted.
        for word in string(given.get("command")).split()[:_MAX_WORDS]:
            yield Searched(word.strip("'\"();,"), "", **common)
    elif call.tool == "Grep":
        if given.get("output_mode") == "content":
            yield Searched(string(given.get("path")), results.without_notes(call.result), **common)
    elif call.tool in ("Read", "NotebookRead"):
        shown = results.parse_read(call.result, integer(given.get("limit")))
        if shown is None:
            yield Saw(path, **common)
        else:
            yield Saw(path, shown.start, shown.lines, shown.to_end and not call.cut_short, **common)
    elif call.tool in ("Edit", "MultiEdit"):
        edits = blocks(given.get("edits")) if call.tool == "MultiEdit" else [given]
        yield from (_edit(path, edit, call.version, common) for edit in edits or [{}])
    else:
        content = given.get("content") if call.tool == "Write" else None
        yield Wrote(path, content if isinstance(content, str) else None, **common)


def _edit(path: str, edit: Json, version: Version, common: _Common) -> Action:
    old, new = edit.get("old_string"), edit.get("new_string")
    if not (isinstance(old, str) and isinstance(new, str)):
        return Wrote(path, None, **common)
    if not old:
        return Wrote(path, new, **common)
    everywhere = edit.get("replace_all") in (True, "true")
    everywhere |= integer(edit.get("expected_replacements")) > 1
    curls = not version or version >= _CURLY_QUOTES_SINCE
    return Edited(path, old, new, everywhere, curls, takes_newline=True, **common)
