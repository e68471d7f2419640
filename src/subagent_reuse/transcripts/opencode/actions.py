"""Say what a completed call of one of OpenCode's tools did."""

import itertools
import re
from collections.abc import Iterator

from ...project import hashing
from ...text import paths
from .. import patches
from ..events import Action, Edited, Ran, Saw, Searched, Wrote
from .records import State

_CONTENT = re.compile(r"<path>.*</path>\n<type>file</type>\n<content>\n")
_NUMBER = re.compile(r"[0-9]{1,9}(?=: )")
_CUT_LINE = re.compile(r"\.\.\. \(line truncated to \d+ chars\)")
_HIT = re.compile(r"  Line ([0-9]+): (.*)")


def of(tool: str, state: State, at: float, cwd: str) -> Iterator[Action]:
    def given(name: str) -> str:
        value = state.input.get(name)
        return value if isinstance(value, str) else ""

    path, metadata = given("filePath"), state.metadata
    if tool == "read" and "</path>\n<type>directory</type>" not in state.output[: len(path) + 4096]:
        yield from _read(path, state.output, at, cwd)
    elif tool == "write":
        yield Wrote(path, given("content"), at=at, cwd=cwd)
    elif tool == "edit" and given("oldString"):
        everywhere = state.input.get("replaceAll") is True
        yield Edited(path, given("oldString"), given("newString"), everywhere, at=at, cwd=cwd)
    elif tool in ("edit", "multiedit"):
        yield Wrote(path, given("newString") or None, at=at, cwd=cwd)
    elif tool == "apply_patch":
        yield from patches.applied(given("patchText"), at, cwd)
    elif tool == "grep":
        yield Searched("", "\n".join(_as_grep(state.output)), at=at, cwd=cwd)
    elif tool == "bash" and metadata and metadata.exit == 0:
        output = "" if state.output == "(no output)" else state.output
        folder = paths.canonical(given("workdir"), cwd) if given("workdir") else cwd
        yield Ran(given("command"), None if metadata.truncated else output, at=at, cwd=folder)


def _read(path: str, output: str, at: float, cwd: str) -> Iterator[Saw]:
    """Go by the result that the model got, which a plugin may have changed."""
    opening = _CONTENT.match(output)
    body, _, note = output[opening.end() :].partition("\n\n") if opening else ("", "", "")
    to_end, first = note.startswith("(End of file"), _NUMBER.match(body)
    start = int(first[0]) if first else 1
    rows = list(enumerate(body.split("\n"), start))
    if note.startswith("(End of file - total 0 lines)"):
        rows = [(1, "1: ")]
    if not all(row.startswith(f"{number}: ") for number, row in rows):
        yield Saw(path, at=at, cwd=cwd)
        return
    for is_cut, group in itertools.groupby(rows, lambda row: _is_cut(row[1])):
        own = list(group)
        lines = hashing.normalised([row.partition(": ")[2] for _, row in own], own[0][0])
        # The result is the same with and without a final newline.
        ends = to_end and own[-1] is rows[-1]
        yield Saw(path, own[0][0], None if is_cut else lines, ends, ends, at=at, cwd=cwd)


def _is_cut(row: str) -> bool:
    return row.endswith(" chars)") and bool(_CUT_LINE.search(row[-60:]))


def _as_grep(output: str) -> Iterator[str]:
    path = ""
    for row in output.split("\n"):
        if hit := _HIT.match(row):
            yield f"{path}:{hit[1]}:{hit[2]}"
        elif row.endswith(":"):
            path = row[:-1]
