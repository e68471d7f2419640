"""The log of what the hook added to each call, or why it added nothing.

Each project has its own JSON Lines file, separate from the index so that a write never waits for
the database lock. Entries refer to findings only by id, so erasing a finding leaves no copy of its
text here.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Literal

from msgspec import DecodeError, Struct, json

from .. import private_files

_TAIL_BYTES = 512 * 1024
_SAME_CALL_SECONDS = 10


class Entry(Struct, omit_defaults=True):
    call_id: str
    prompt_hash: str
    at: float
    kind: Literal["briefing", "resume_notice", "prompt_briefing"]
    session: str
    description: str
    client: str = ""
    agent_type: str = ""
    agent_id: str = ""  # the agent that was starting, if the client gave its id
    via: Literal["start", "prompt", "stop"] = "start"
    reason: str = ""  # why nothing was added
    briefing_hash: str = ""  # hash of the added text, if there was any
    chars: int = 0
    advice: str = ""  # the name of the advice in the briefing
    agent_ids: list[str] = []  # the agents whose findings were in the briefing
    finding_ids: list[str] = []
    repeated_id: str = ""  # the agent with the same task, if its report was in the briefing
    changed_files: list[str] = []  # the changed files that a resumed agent was told about
    holdout: float = 0.0  # the probability of withholding the briefing, to form a control group
    withheld: bool = False

    @property
    def call(self) -> tuple[str, ...]:
        return self.kind, self.via, self.session, self.agent_id, self.call_id, self.prompt_hash


class HookLog:
    def __init__(self, data_dir: str, project: str) -> None:
        name = sha256(project.encode()).hexdigest()[:16]
        self._folders = (data_dir, os.path.join(data_dir, "briefings"))
        self._path = os.path.join(self._folders[-1], f"{name}.jsonl")

    def append(self, entry: Entry) -> bool:
        """Add an entry. Return False if a second installed copy of the hook got there first."""
        for folder in self._folders:
            private_files.make_folder(folder)
        with open(self._path, "ab", buffering=0, opener=private_files.opener) as file:
            # A single write, so that entries from concurrent processes do not interleave. The
            # leading newline ends any entry that a crash left half written.
            file.write(b"\n" + json.encode(entry) + b"\n")
        alike = (other for other in self.recent(entry.session) if _is_same_call(other, entry))
        return next(alike, entry) == entry

    def recent(self, session: str) -> list[Entry]:
        """Return a session's latest entries, oldest first."""
        found = self._read(_TAIL_BYTES, json.encode(session))
        return [entry for _, entry in found if entry.session == session]

    def entries(self) -> list[Entry]:
        """Return one entry for each call, newest first."""
        kept: list[Entry] = []
        latest: dict[tuple[str, ...], Entry] = {}
        for _, entry in self._read():
            if not (entry.call in latest and _is_same_call(latest[entry.call], entry)):
                kept.append(entry)
                latest[entry.call] = entry
        return sorted(kept, key=lambda entry: -entry.at)

    def erase(self, is_erased: Callable[[Entry], bool]) -> None:
        """Overwrite entries with spaces. Rewriting the file could lose a concurrent append."""
        if doomed := [place for place, entry in self._read() if is_erased(entry)]:
            with open(self._path, "r+b") as file:
                for place in doomed:
                    file.seek(place.start)
                    file.write(b" " * len(place))

    def _read(self, last_bytes: int = 0, needle: bytes = b"{") -> Iterator[tuple[range, Entry]]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            offset = file.seek(max(size - last_bytes, 0) if last_bytes else 0)
            for line in file:
                place, offset = range(offset, offset + len(line) - 1), offset + len(line)
                with suppress(DecodeError, UnicodeDecodeError):
                    if needle in line:
                        yield place, json.decode(line, type=Entry)


def _is_same_call(one: Entry, other: Entry) -> bool:
    return one.call == other.call and abs(one.at - other.at) < _SAME_CALL_SECONDS
