"""The changes that `setup` or `uninstall` is to make. All are checked before any is made."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError, Struct, json

from .. import private_files
from ..errors import ReuseError
from .settings_file import Keys, SettingsFile, TextFile, dotted

F = TypeVar("F", bound=TextFile)

# File contents that count as empty, ignoring white space. Claude Code writes the last two.
_EMPTY = ("", "{}", '{"mcpServers":{}}', '{"version":2,"plugins":{}}')


class Options(Struct):
    """What `setup` was asked for."""

    scope: str = "user"
    hooks: bool = True
    prompts: bool = False


class Receipt(Struct):
    """A file's state before `setup`, so that `uninstall` removes only what `setup` added."""

    rules: list[str] = []  # allow rules for our tools that the user already had
    containers: list[str] = []  # dotted names of the objects and lists that were empty
    missing: list[str] = []  # files and folders that did not exist
    blank_text: str | None = None


class Plan:
    def __init__(self, data_dir: str) -> None:
        self.changes: list[str] = []  # descriptions to show the user
        self.notes: list[str] = []
        # Steps other than edits to settings files, such as running `claude mcp add-json`.
        self.commands: list[Callable[[], None]] = []
        self.created: list[str] = []  # paths that `setup` created, to remove if they end up empty
        self.receipts: dict[str, Receipt] = {}  # by path
        self.opened: list[str] = []
        self._receipts_path = os.path.join(data_dir, "setup.json")
        self._changed: list[TextFile] = []
        self._deleted: list[str] = []
        with suppress(OSError, DecodeError, UnicodeDecodeError):
            saved = Path(self._receipts_path).read_bytes()
            self.receipts = json.decode(saved, type=dict[str, Receipt])

    def open(self, file: F) -> F:
        """Prepare to change a file. Record a `Receipt` if it has none, or no entry of ours."""
        if file.path not in self.receipts or not re.search("subagent[-_]reuse", file.text):
            empty = _empty_containers(file.values) if isinstance(file, SettingsFile) else ()
            self.receipts[file.path] = Receipt([], [*empty], missing(file.path), file.blank_text)
        if isinstance(file, SettingsFile):
            file.kept = self.receipts[file.path].containers
        self.opened.append(file.path)
        self.created += self.receipts[file.path].missing
        return file

    def change(self, file: TextFile, what: str = "") -> None:
        file.check_writable()
        self.changes += [what] if what else []
        self._changed += [] if file in self._changed else [file]

    def delete(self, path: str, what: str = "") -> None:
        if os.path.lexists(path):
            self.changes += [what] if what else []
            self._deleted.append(path)

    def save_receipts(self) -> None:
        folder = os.path.dirname(self._receipts_path)
        try:
            private_files.make_folder(folder)
            private_files.replace(self._receipts_path, json.encode(self.receipts))
        except OSError as error:
            raise ReuseError(
                f"The data folder {folder} cannot be written ({error.strerror}). "
                "Fix that, or point SUBAGENT_DATA_DIR at another folder."
            ) from error

    def run_commands(self) -> None:
        for command in self.commands:
            command()

    def write_files(self) -> None:
        for file in self._changed:
            receipt = self.receipts.get(file.path, Receipt())
            was_blank = receipt.blank_text is not None or receipt.missing
            if was_blank and file.text.split() == file.template.split():
                file.text = receipt.blank_text or ""
            file.save()
        for path in self._deleted:
            try:
                shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)
            except OSError as error:
                raise ReuseError(f"{path} cannot be removed ({error.strerror}).") from error

    def remove_empty(self) -> None:
        """Remove what `setup` created, unless it has gained other content."""
        for path in map(Path, sorted(set(self.created), key=len, reverse=True)):
            with suppress(OSError, UnicodeDecodeError):
                if path.is_dir():
                    path.rmdir()
                elif not path.is_symlink() and "".join(path.read_text("utf-8").split()) in _EMPTY:
                    path.unlink()


def missing(path: str) -> list[str]:
    """Return the file and the folders that writing to a path would create."""
    target = Path(os.path.realpath(path) if os.path.islink(path) else path)
    return [str(place) for place in (target, *target.parents) if not os.path.lexists(place)]


def _empty_containers(value: object, keys: Keys = ()) -> Iterator[str]:
    if value in ({}, []):
        yield dotted(keys)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from _empty_containers(inner, (*keys, key))
