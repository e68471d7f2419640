"""The `Client` implementation for Codex."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from stat import S_ISREG

from ... import limits
from ...text.display import count, printable
from ..contract import Asker, Transcript
from ..links import label
from ..threads import RECENT_AGENTS, Thread, ThreadClient
from . import records

_RECENT_DAYS = 2
_RECENT_FILES = 64
_DAYS = os.path.join("[0-9]*", "[0-9]*", "[0-9]*")


def home(env: Mapping[str, str]) -> str:
    return os.path.abspath(env.get("CODEX_HOME") or os.path.expanduser("~/.codex"))


def storage(env: Mapping[str, str]) -> str:
    return os.path.join(home(env), "sessions")


class Codex(ThreadClient):
    name = "codex"

    def __init__(self, folder: str) -> None:
        self._folder = folder

    @classmethod
    def asker(cls, meta: Mapping[str, object]) -> Asker:
        return Asker(cls.name, label(meta.get("threadId")), session=label(meta.get("sessionId")))

    def transcripts(self, is_wanted: Callable[[str], bool]) -> list[Transcript]:
        return [t for t in self._describe(_rollouts(self._days())) if is_wanted(t.folder)]

    def recent_agents(self, is_wanted: Callable[[str], bool]) -> list[Transcript]:
        newest = _rollouts(self._days()[-_RECENT_DAYS:])[-_RECENT_FILES:]
        agents = [t for t in self._describe(newest) if t.agent_id and is_wanted(t.folder)]
        return agents[-RECENT_AGENTS:]

    def faults(self) -> list[str]:
        unknown = [path for path in _rollouts(self._days()) if _is_unknown(path)]
        more = f", and {count(len(unknown) - 1, 'more file')} like it" * (len(unknown) > 1)
        return [f"{path}: unreadable, or an unknown Codex format{more}" for path in unknown[:1]]

    @contextmanager
    def open(self, transcript: Transcript) -> Iterator[Thread]:
        from .conversation import Conversation

        yield Conversation(transcript.path)

    def _days(self) -> list[str]:
        return sorted(glob.glob(os.path.join(glob.escape(self._folder), _DAYS)))

    def _describe(self, paths: Iterable[str]) -> Iterator[Transcript]:
        """Yield one transcript per thread. Of a rewound thread's rollouts, use the newest."""
        found = []
        for path in paths:
            with suppress(OSError, ValueError):  # `faults` reports the error.
                stat = os.stat(path)
                found.append((_header(path, stat), path, stat))
        found.sort(key=lambda one: one[0].timestamp)
        for header, path, stat in {one[0].id: one for one in found}.values():
            if not header.is_internal:
                yield Transcript(
                    self.name,
                    path,
                    header.cwd,
                    (header.session_id or header.id) if header.is_delegated else header.id,
                    header.id if header.is_delegated else "",
                    stat.st_size,
                    stat.st_mtime,
                    f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ino}",
                )


def _rollouts(days: list[str]) -> list[str]:
    """Return the rollout files in day folders, oldest first. Their names sort by time."""
    found = (glob.glob(os.path.join(glob.escape(day), "rollout-*")) for day in days)
    return [path for paths in found for path in sorted(paths) if printable(path) == path]


def _is_unknown(path: str) -> bool:
    try:
        _header(path, os.stat(path))
    except FileNotFoundError:  # Codex has just archived the file.
        return False
    except (OSError, ValueError):
        return not _is_just_begun(path)
    return False


def _is_just_begun(path: str) -> bool:
    if not (os.path.isfile(path) and path.endswith(".jsonl")):
        return False
    with suppress(OSError), open(path, "rb") as file:
        line = file.readline(limits.LINE_BYTES)
        return line[:1] in b"{" and not line.endswith(b"\n")
    return False


def _header(path: str, stat: os.stat_result) -> records.Header:
    if not (S_ISREG(stat.st_mode) and path.endswith(".jsonl")):
        raise ValueError(path)
    return _cached_header(path, stat.st_mtime_ns)


@lru_cache(maxsize=20_000)
def _cached_header(path: str, _mtime: int) -> records.Header:
    return records.header(path)
