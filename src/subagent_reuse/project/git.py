"""Run read-only git commands."""

import math
import os
import re
import time

from ..errors import ReuseError

_MAX_SECONDS = 60.0
_OFFLINE = ("-c", "protocol.allow=never")  # A partial clone would fetch the objects that it lacks.


class GitError(ReuseError):
    """Git is missing, refused the repository or took too long."""


def run(folder: str, *arguments: str, deadline: float = math.inf) -> str:
    """Return git's output. `deadline` is on the monotonic clock."""
    import subprocess  # Slow to import, and most calls of the hook need no git.

    name = "git.exe" if os.name == "nt" else "git"
    # Skip relative PATH entries: they could run a `git` supplied by the project.
    places = (os.path.join(path, name) for path in os.get_exec_path() if os.path.isabs(path))
    program = next((place for place in places if os.access(place, os.X_OK)), None)
    if program is None:
        raise GitError("git was not found")
    # Drop variables such as GIT_DIR, which could select another repository. Keep GIT_CONFIG*.
    env = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.startswith("GIT_") or variable.startswith("GIT_CONFIG")
    }
    try:
        done = subprocess.run(
            # A repository's settings can name a program for git to run as its file monitor.
            [program, "-c", "core.fsmonitor=false", *_OFFLINE, "-C", folder, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=min(deadline - time.monotonic(), _MAX_SECONDS),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitError("git took too long") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git could not be run: {error}") from error
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git refused: {complaint.removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout)


def remote_name(url: str) -> str:
    """Return `host/path` for a remote's URL, whatever its protocol and login, or "" for a path."""
    found = re.fullmatch(
        r"(?!file:)[\w+]+://(?:.*@)?(?P<host>[^/@]+?)(?::\d*)?/(?P<path>[^?#]+).*"
        r"|(?:[^/]*@)?(?P<ssh_host>[^/:@]{2,}):(?!//)(?P<ssh_path>.+)",
        url,
    )
    if not found:
        return ""
    path = (found["path"] or found["ssh_path"]).strip("/").removesuffix(".git")
    return f"{found['host'] or found['ssh_host']}/{path}".lower()
