"""Find transcripts in Claude Code's storage, in every layout that it has had."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from stat import S_ISREG

from msgspec import structs

from ...model import Json
from ...project import spelling
from ...project.project import Project
from ...text import paths
from ...text.display import printable
from ..contract import Cursor, Transcript
from .lines import Reader, decode_object, string

CLIENT = "claude"

_NOT_DELEGATED = ("aprompt_suggestion-", "acompact-", "aside_question-", "aaside_question-")
_NAME_CHARS = 200
_HEAD_LINES = 200
_EDGE_BYTES = 4096


def encode(path: str) -> str:
    """Return the storage folder's name for a path, lower-cased. Different paths can share one."""
    wide = re.sub("[\U00010000-\U0010ffff]", "--", path)
    return re.sub("[^A-Za-z0-9]", "-", wide).lower()[:_NAME_CHARS]


def names_for(project: Project) -> tuple[str, ...]:
    """Return the possible names of the storage folders for the project's checkouts."""
    roots = {*project.checkouts, *project.spellings}
    return tuple(encode(form) for root in roots for form in spelling.forms(root))


def all_folders(projects_dir: str) -> list[str]:
    return sorted(entry.path for entry in _entries(projects_dir) if _is_folder(entry))


def folders_named_for(project: Project, projects_dir: str) -> list[str]:
    """Return the storage folders whose name fits a checkout of the project, or a folder in one."""
    names = names_for(project)
    return [f for f in all_folders(projects_dir) if os.path.basename(f).lower().startswith(names)]


def folders_for(project: Project, projects_dir: str) -> list[str]:
    """Return the storage folders that may hold the project's transcripts.

    These include the folders of sessions that reached the project through a symlink.
    """
    folders = folders_named_for(project, projects_dir)
    for folder in sorted(set(all_folders(projects_dir)) - set(folders)):
        homes = (home_of(transcript) for transcript in islice(in_folder(folder), 5))
        if (home := next(filter(None, homes), "")) and project.claims(home):
            folders.append(folder)
    return folders


def in_folder(folder: str) -> Iterator[Transcript]:
    entries = _entries(folder)
    yield from _transcripts(entries, folder, None)
    for entry in entries:
        if _is_folder(entry):
            yield from _agents_below(os.path.join(entry.path, "subagents"), folder, entry.name)


def beside_sessions(folder: str) -> Iterator[Transcript]:
    """Yield the sessions, and the agent files that clients 2.0.62 to 2.1.1 put beside them."""
    return _transcripts(_entries(folder), folder, None)


def in_session(folder: str, session: str) -> list[Transcript]:
    found = list(_agents_below(os.path.join(folder, session, "subagents"), folder, session))
    own = describe(os.path.join(folder, f"{session}.jsonl"), folder, session, "")
    return [own, *found] if own else found


def describe(
    path: str, folder: str, session: str, agent_id: str, *, sidecar: bool = False
) -> Transcript | None:
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    if not S_ISREG(stat.st_mode):
        return None
    stamp = _stamp(stat)
    if sidecar:
        with suppress(OSError):
            stamp += " " + _stamp(os.stat(_sidecar_path(path)))
    return Transcript(CLIENT, path, folder, session, agent_id, stat.st_size, stat.st_mtime, stamp)


def home_of(transcript: Transcript) -> str:
    """Return the folder that the transcript's session was started in, or "" if unknown."""
    name = os.path.basename(transcript.folder).lower()[:_NAME_CHARS]
    windows = bool(re.match("[a-z]--", name))
    own, _ = head_of(transcript.path)
    parent = os.path.join(transcript.folder, f"{transcript.session}.jsonl")
    for path in (None, parent):
        cwd = own if path is None else head_of(path)[0]
        cwd = cwd and paths.canonical(cwd, windows=windows and not os.path.exists(cwd))
        # The recorded directory may be below the starting one, after a `cd`. The storage folder's
        # name tells which ancestor the session began in.
        for folder in paths.ancestors(cwd):
            if name in map(encode, spelling.forms(folder)):
                return folder
    return own or cwd


def head_of(path: str) -> tuple[str, float]:
    """Return the first working directory in a transcript, and the time of that line."""
    with suppress(OSError):
        if os.path.isfile(path):
            for line, _ in islice(Reader(path, buffer=8192), _HEAD_LINES):
                if paths.is_absolute(string(line.cwd)) and "\0" not in line.cwd:
                    return line.cwd, line.time
    return "", 0.0


def sidecar_of(path: str) -> Json:
    path = _sidecar_path(path)
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return decode_object(file.read(1024 * 1024))
    return {}


def with_hash(cursor: Cursor, transcript: Transcript) -> Cursor:
    return structs.replace(cursor, edges=_edges(transcript.path, cursor.offset))


def still_valid(cursor: Cursor, transcript: Transcript) -> Cursor:
    """Return the cursor if the file was only appended to, or else a cursor at the file's start."""
    is_grown = 0 < cursor.offset <= transcript.size and with_hash(cursor, transcript) == cursor
    return cursor if is_grown else Cursor()


def _edges(path: str, length: int) -> bytes:
    """Hash both ends of a file's first `length` bytes, to tell an append from a rewrite."""
    with open(path, "rb") as file:
        head = file.read(min(length, _EDGE_BYTES))
        file.seek(max(length - _EDGE_BYTES, 0))
        return sha256(head + file.read(min(length, _EDGE_BYTES))).digest()


def _agents_below(path: str, folder: str, session: str, depth: int = 4) -> Iterator[Transcript]:
    entries = _entries(path)
    yield from _transcripts(entries, folder, session)
    for entry in entries:
        if depth and _is_folder(entry):
            yield from _agents_below(entry.path, folder, session, depth - 1)


def _transcripts(
    entries: list[os.DirEntry[str]], folder: str, session: str | None
) -> Iterator[Transcript]:
    names = {entry.name for entry in entries}
    for entry in entries:
        stem = entry.name.removesuffix(".jsonl")
        if stem == entry.name or printable(entry.path) != entry.path:
            continue
        found = None
        if stem.startswith("agent-"):
            agent_id = stem.removeprefix("agent-")
            if agent_id and not agent_id.startswith(_NOT_DELEGATED):
                sidecar = f"{stem}.meta.json" in names
                found = describe(entry.path, folder, session or "", agent_id, sidecar=sidecar)
        elif session is None:
            found = describe(entry.path, folder, stem, "")
        if found:
            yield found


def _entries(path: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except OSError:
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a symlink loop
        return False


def _sidecar_path(path: str) -> str:
    return path.removesuffix(".jsonl") + ".meta.json"


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
