"""A settings file of any format, which is changed wholly or not at all."""

import os
import stat
from typing import NoReturn

from .. import private_files
from ..errors import ReuseError

_BOM = "\ufeff"


class TextFile:
    """Changes are made to `text`, and reach the file with `save`."""

    def __init__(self, path: str, empty: str = "") -> None:
        """`empty` is what a missing or blank file counts as."""
        self.path = path
        self.original = self._read()
        self.text = (self.original or "").removeprefix(_BOM)
        self.blank_text: str | None = None  # of a file that exists, but holds nothing
        if not self.text.strip():
            self.blank_text = None if self.original is None else self.text
            self.text = empty

    def refuse(self, problem: str) -> NoReturn:
        raise ReuseError(f"{self.path} {problem}. It was left untouched: fix it and try again.")

    def check_writable(self) -> None:
        if not is_writable(self.path):
            self.refuse("is read-only")

    def save(self) -> None:
        """Replace the file in one step, keeping its link, mode and BOM."""
        if self._read() != self.original:
            self.refuse("was changed by another program meanwhile")
        target = os.path.realpath(self.path)
        bom = _BOM * (self.original or "").startswith(_BOM)
        try:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            mode = 0o600 if self.original is None else stat.S_IMODE(os.stat(target).st_mode)
            private_files.replace(target, (bom + self.text).encode(), mode)
        except OSError as error:
            self.refuse(f"cannot be written ({error.strerror})")

    def _read(self) -> str | None:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            self.refuse("is not a regular file")
        try:
            with open(self.path, encoding="utf-8", newline="") as file:
                return file.read()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            self.refuse("is not UTF-8 text")
        except OSError as error:
            self.refuse(f"cannot be read ({error.strerror})")


def is_writable(path: str) -> bool:
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    present = filter(os.path.exists, (folder, target))
    return os.path.isdir(folder) and all(os.access(one, os.W_OK) for one in present)
