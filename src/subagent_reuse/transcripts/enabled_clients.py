"""Which further clients have been set up, and where each keeps its history.

The place is recorded because one client's server does not get another's environment.
"""

import os

from msgspec import DecodeError, json

from .. import private_files
from ..errors import ReuseError


def read(data_dir: str) -> dict[str, str]:
    try:
        with open(_path(data_dir), "rb") as file:
            return json.decode(file.read(), type=dict[str, str])
    except (OSError, DecodeError, UnicodeDecodeError):  # `doctor --client` says so.
        return {}


def put(data_dir: str, client: str, storage: str | None) -> None:
    """Record a client's storage, or with None that it is no longer read."""
    enrolled = {name: path for name, path in (read(data_dir) | {client: storage}).items() if path}
    try:
        private_files.make_folder(data_dir)
        private_files.replace(_path(data_dir), json.encode(enrolled))
    except OSError as error:
        raise ReuseError(f"{_path(data_dir)} cannot be written ({error.strerror}).") from error


def _path(data_dir: str) -> str:
    return os.path.join(data_dir, "clients.json")
