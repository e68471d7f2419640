"""One request to the model: what its tool calls did, and how much of their output the model saw.

In Codex the model writes a script that runs commands, and sees only what the script prints. So the
rollout can record command output that the model never saw.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from msgspec import json

from ...text import paths
from .. import patches
from ..events import Action, Ran, Turn, Wrote
from .records import CommandExecution, FileChange, TextBlock

_SHELLS = ("bash", "zsh", "sh", "dash")
_BYTES_PER_TOKEN = 4
_DEFAULT_TOKEN_LIMIT = 2500
_RECORDED_BYTES = 60_000  # Near 64 KiB, Codex truncates even the rollout's copy of the output.


class Step:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.has_results = False
        self._actions: list[Action] = []
        self._shown: list[str] = []

    def ran(self, item: CommandExecution, at: float) -> None:
        shell, flag, command = item.command if len(item.command) == 3 else ("", "", "")
        is_posix = paths.name(shell) in _SHELLS and flag in ("-c", "-lc")
        command, output = command if is_posix else " ".join(item.command), item.aggregated_output
        succeeded = is_posix and item.exit_code == 0
        cwd = _folder(item.cwd)
        self._actions.append(Ran(command, output, output or "", succeeded, at=at, cwd=cwd))

    def changed(self, item: FileChange, at: float, cwd: str) -> None:
        for path, change in item.changes.items() if item.status == "completed" else ():
            if change.type == "update":
                moved_to = change.move_path or ""
                self._actions += patches.updated(path, change.unified_diff, moved_to, at, cwd)
            else:
                content = change.content if change.type == "add" else None
                self._actions.append(Wrote(path, content, at=at, cwd=cwd))

    def showed(self, output: str | list[TextBlock], token_limit: int | None) -> None:
        """Record the part of a tool result that the model saw.

        The rollout has the whole result, but Codex cuts the middle out of a long one before the
        model gets it. Of such a result, only the start is counted as seen.
        """
        text = output if isinstance(output, str) else "\n".join(block.text for block in output)
        data, most = text.encode(), (token_limit or _DEFAULT_TOKEN_LIMIT) * _BYTES_PER_TOKEN
        self._shown.append(text if len(data) <= most else data[: most // 3].decode(errors="ignore"))
        self.has_results = True

    def actions(self) -> Iterator[Action]:
        for action in self._actions:
            if isinstance(action, Ran) and not self._was_shown(action.output):
                action.output = None
            yield action

    def _was_shown(self, output: str | None) -> bool:
        if output is None or len(output.encode()) > _RECORDED_BYTES:
            return False
        text = output.rstrip()
        # A script may print the whole result object, in which the output is JSON-escaped.
        forms = (text, json.encode(text).decode()[1:-1])
        return any(form in shown for shown in self._shown for form in forms)


def _folder(cwd: str) -> str:
    if not cwd.startswith("file:"):
        return cwd
    url = urlsplit(cwd)
    return f"//{url.netloc}" * bool(url.netloc) + re.sub("^/(?=[A-Za-z]:)", "", unquote(url.path))
