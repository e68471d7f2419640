"""Claude Code's command-line arguments, and where this system keeps managed settings."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from msgspec import Struct

_MOST_ANCESTORS = 8
_MOST_BYTES = 2 * 1024 * 1024
_CLIENT = re.compile(r"(?:^|/)claude(?:\.exe|-code/cli\.js|/versions/[^/]++)?$")
_SCRIPT_RUNNERS = ("node", "bun")
# Shells and launchers that can sit between the client and its hook or server in the process tree.
_GO_BETWEENS = re.compile(r"(?:ba|da|z|k|fi|a)?sh|env|uvx?|pipx|timeout|busybox")


class Launch(Struct, frozen=True):
    """The client's arguments, and the folder that relative paths in them start from."""

    arguments: Sequence[str] = ()
    folder: str = ""

    def values(self, *flags: str, many: bool = False) -> list[str]:
        """Return what follows each use of a flag: one argument, or all up to the next flag."""
        found, is_open = [], False
        for argument in self.arguments:
            flag, equals, value = argument.partition("=")
            if flag in flags:
                found += [value] * bool(equals)
                is_open = many or not equals
            elif is_open and not argument.startswith("-"):
                found.append(argument)
                is_open = many
            else:
                is_open = False
        return found


def of_client(env: Mapping[str, str], proc: str = "/proc", parent: int | None = None) -> Launch:
    """Find the client that started this process. Only Linux shows that cheaply, through /proc.

    The search goes up through shells and launchers only. Otherwise a client further up, which
    merely runs a test runner or an editor, would be mistaken for ours.
    """
    if not env.get("CLAUDE_PROJECT_DIR"):  # The client sets it for its hooks.
        return Launch()
    pid = os.getppid() if parent is None else parent
    try:
        for _ in range(_MOST_ANCESTORS):
            with open(f"{proc}/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read(_MOST_BYTES)).rstrip("\0").split("\0")
            program = os.path.basename(words[0]).lstrip("-")
            for at, word in enumerate(words):
                if _CLIENT.search(word):
                    return Launch(words[at + 1 :], os.path.realpath(f"{proc}/{pid}/cwd"))
                if program not in _SCRIPT_RUNNERS or (at and not word.startswith("-")):
                    break
            # The hook forks, so a parent with our own command line is passed through too.
            if not (_GO_BETWEENS.fullmatch(program) or words == sys.orig_argv):
                break
            with open(f"{proc}/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, ValueError, IndexError):
        pass
    return Launch()


def managed_places(env: Mapping[str, str], platform: str = sys.platform) -> list[str]:
    """Return the folders, property lists and registry keys that an administrator can fill."""
    if platform == "darwin":
        users = [f"{env['USER']}/"] if env.get("USER") else []
        return [
            "/Library/Application Support/ClaudeCode",
            *(
                f"/Library/Managed Preferences/{user}com.anthropic.claudecode.plist"
                for user in [*users, ""]
            ),
        ]
    if platform == "win32":
        return [
            r"C:\Program Files\ClaudeCode",
            r"C:\ProgramData\ClaudeCode",
            r"HKEY_LOCAL_MACHINE\SOFTWARE\Policies\ClaudeCode",
            r"HKEY_CURRENT_USER\SOFTWARE\Policies\ClaudeCode",
        ]
    # Under WSL, the policy of Windows can be set to apply too.
    windows = ["/mnt/c/Program Files/ClaudeCode"] if env.get("WSL_DISTRO_NAME") else []
    return ["/etc/claude-code", *windows]
