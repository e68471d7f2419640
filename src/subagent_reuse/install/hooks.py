"""Build our hook's shell command, and edit its entries in a client's settings.

Claude Code and Codex use the same layout for hooks.
"""

import itertools
import os
import re
import shlex

from ..model import Json
from .settings_file import SettingsFile

_OURS = re.compile(r"""subagent[-_]reuse(?:\.exe)?['"]? hook\b""")
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./:-]*")
# PowerShell treats typographic quotes as plain ones.
_SPECIAL_IN_DOUBLE_QUOTES = '$`\\"\u201c\u201d\u201e'


def command(program: list[str], *arguments: str) -> str:
    """Return the shell command that runs the hook.

    The command always exits with 0, so that subagents start without an error even if the program
    has been deleted.
    """
    if os.name == "nt":
        return for_windows([*(word.replace("\\", "/") for word in program), "hook", *arguments])
    return f"{shlex.join([*program, 'hook', *arguments])} || true"


def for_windows(words: list[str]) -> str:
    """Return one command that means the same to Git Bash and to PowerShell.

    Windows PowerShell has no `||`. The space before the semicolon is for cmd.exe, which old clients
    use: cmd.exe passes the rest on as arguments, and the hook ignores those.
    """
    return " ".join([*map(_quoted_for_both, words), "; exit 0"])


def program_in(command: str) -> list[str]:
    """Return the words of a hook's command that start the program."""
    try:
        return shlex.split(command.rpartition(" hook")[0])
    except ValueError:
        return []


def group(command: str) -> Json:
    # Use only keys that every client version accepts. Old versions ignore a whole settings file
    # if it has a key that they do not accept.
    return {"hooks": [{"type": "command", "command": command, "timeout": 5}]}


def find(file: SettingsFile, event: str) -> dict[tuple[int, int], str]:
    """Return our commands, each by its group's index and its index in that group."""
    groups = file.get("hooks", event)
    return {
        (group_at, at): hook["command"]
        for group_at, group in enumerate(groups if isinstance(groups, list) else [])
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for at, hook in enumerate(group["hooks"])
        if isinstance(hook, dict) and _OURS.search(str(hook.get("command")))
    }


def put(file: SettingsFile, event: str, command: str) -> bool:
    """Make `command` our only hook for an event, or remove our hooks if it is "".

    Return whether the file's text changed.
    """
    found, groups = find(file, event), ("hooks", event)
    file.require(groups, list)
    if list(found.values()) == ([command] if command else []):
        return False
    # Edit in place: Codex records its trust in a hook by index, so no hook may move.
    if command and len(found) == 1:
        [(group_at, at)] = found
        file.put((*groups, group_at, "hooks", at, "command"), command)
        return True
    for group_at, at in reversed(found):
        is_alone = len(file.get(*groups, group_at, "hooks")) == 1
        file.remove((*groups, group_at) if is_alone else (*groups, group_at, "hooks", at))
    if command:
        file.append(groups, group(command))
    return True


def _quoted_for_both(word: str) -> str:
    # PowerShell treats a word that starts with a quote as a string to print, not a command to run.
    # So the root of a path (`C:/` or `/`) stays outside the quotes.
    if _PLAIN_WORD.fullmatch(word):
        return word
    root = 3 if word[1:3] == ":/" else int(word.startswith("/"))
    runs = itertools.groupby(word[root:], _SPECIAL_IN_DOUBLE_QUOTES.__contains__)
    quoted = (("'{}'" if is_special else '"{}"').format("".join(run)) for is_special, run in runs)
    return word[:root] + "".join(quoted)
