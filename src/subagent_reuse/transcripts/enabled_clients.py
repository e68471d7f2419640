"""Which clients besides Claude Code have been set up, and where each keeps its history.

The location is recorded because it depends on environment variables, and a server started by one
client does not get another client's environment.
"""

import os

from msgspec import DecodeError, json

from .. import private_files
from ..errors import ReuseError


def read(data_dir: str) -> dict[str, str]:
    try:
        with open(_path(data_dir), "rb") as file:
            return json.decode(file.read(), type=dict[str, str])
    except (OSError, DecodeError, UnicodeDecodeError):  # `doctor --client` reports this.
        return {}


def put(data_dir: str, client: str, storage: str | None) -> None:
    """Record where a client keeps its history. A `storage` of None disables the client."""
    enrolled = {name: path for name, path in (read(data_dir) | {client: storage}).items() if path}
    try:
        private_files.make_folder(data_dir)
        private_files.replace(_path(data_dir), json.encode(enrolled))
    except OSError as error:
        raise ReuseError(f"{_path(data_dir)} cannot be written ({error.strerror}).") from error


def _path(data_dir: str) -> str:
    return os.path.join(data_dir, "clients.json")
