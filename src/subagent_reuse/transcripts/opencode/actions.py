"""Convert a completed OpenCode tool call to `Action` events.

OpenCode 2 renamed some tools and arguments. Sessions that it migrated from version 1 keep the old
names.
"""

import itertools
import re
from collections.abc import Iterator

from ...project import hashing
from ...text import paths
from .. import patches
from ..events import Action, Edited, Ran, Saw, Searched, Wrote
from .records import Content

# A read's result in versions 1 and 2. The group `end` matches if the file has no further lines.
_READ_RESULTS = (
    re.compile(
        r"<path>.*</path>\n<type>file</type>\n<content>\n(?P<rows>(?:[0-9]{1,9}: .*+\n)*+)\n++"
        r"(?:(?P<end>\(End of file)|\()"
    ),
    re.compile(
        r"Read file .*, (?:lines \d++-\d++|0 lines)\n(?P<rows>(?:[0-9]{1,9}: .*+\n)*+)"
        r"(?:(?P<end>\Z)|\[Output truncated)"
    ),
)
_ROW = re.compile(r"([0-9]+): (.*)\n")
_FOLDER_RESULT = re.compile(r"Read directory |<path>.*</path>\n<type>directory</type>")
_CUT_LINE = re.compile(r"\.\.\. \(line truncated to \d+ chars\)")
_HIT = re.compile(r"  Line ([0-9]+): (.*)")


def of(call: Content, at: float, cwd: str) -> Iterator[Action]:
    tool, state = call.name, call.state
    arguments = state.input if isinstance(state.input, dict) else {}

    def given(name: str) -> str:
        value = arguments.get(name)
        return value if isinstance(value, str) else ""

    path, metadata = given("path") or given("filePath"), state.metadata
    output = "\n".join(one.text for one in state.content)
    if tool == "read" and not _FOLDER_RESULT.match(output):
        yield from _read(path, output, at, cwd)
    elif tool == "write":
        yield Wrote(path, given("content"), at=at, cwd=cwd)
    elif tool == "edit" and given("oldString"):
        everywhere = arguments.get("replaceAll") is True
        yield Edited(path, given("oldString"), given("newString"), everywhere, at=at, cwd=cwd)
    elif tool in ("edit", "multiedit"):
        yield Wrote(path, given("newString") or None, at=at, cwd=cwd)
    elif tool in ("patch", "apply_patch"):
        yield from patches.applied(given("patchText"), at, cwd)
    elif tool == "grep":
        yield Searched(path, "\n".join(_as_grep(output)), at=at, cwd=cwd)
    elif tool in ("shell", "bash"):
        output = "" if output == "(no output)" else output
        folder = paths.canonical(given("workdir"), cwd) if given("workdir") else cwd
        whole = None if metadata and metadata.truncated else output
        succeeded = metadata is not None and metadata.exit == 0
        yield Ran(given("command"), whole, output, succeeded, at=at, cwd=folder)


def _read(path: str, output: str, at: float, cwd: str) -> Iterator[Saw]:
    """Parse the lines from the result that the model saw, which a plugin may have changed."""
    found = next(filter(None, (form.match(f"{output}\n") for form in _READ_RESULTS)), None)
    numbered = (found["rows"] or "1: \n") if found else ""  # An empty file has one empty line.
    rows = [(int(number), text) for number, text in _ROW.findall(numbered)]
    if not found or any(one[0] + 1 != other[0] for one, other in itertools.pairwise(rows)):
        yield Saw(path, at=at, cwd=cwd)
        return
    for is_cut, group in itertools.groupby(rows, lambda row: _is_cut(row[1])):
        run = list(group)
        start = run[0][0]
        lines = None if is_cut else hashing.normalised([text for _, text in run], start)
        # The result is the same with and without a final newline.
        is_last = found["end"] is not None and run[-1] is rows[-1]
        yield Saw(path, start, lines, to_end=is_last, trimmed=is_last, at=at, cwd=cwd)


def _is_cut(line: str) -> bool:
    return line.endswith(" chars)") and bool(_CUT_LINE.search(line[-60:]))


def _as_grep(output: str) -> Iterator[str]:
    path = ""
    for row in output.split("\n"):
        if hit := _HIT.match(row):
            yield f"{path}:{hit[1]}:{hit[2]}"
        elif row.endswith(":"):
            path = row[:-1]
