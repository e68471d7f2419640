"""Read Claude Code's settings documents without ever blocking, and list the unreadable ones."""

import json
import os
import stat
import sys
from typing import Any

from ... import limits
from ...model import Json

_MOST_BYTES = 32 * limits.MIB
_ABSENT = (FileNotFoundError, NotADirectoryError)


def items(value: object) -> list[Any]:
    """Return a list as it is, and a lone value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


class Documents:
    """A document that is missing or blank counts as empty."""

    def __init__(self) -> None:
        self.unreadable: list[str] = []
        self._read: dict[str, Json] = {}

    def read(self, path: str, only_with: bytes = b"") -> Json:
        """Return a document, or {} if it lacks the bytes `only_with`, which saves parsing it."""
        if path not in self._read:
            try:
                content = _content(path)
                self._read[path] = self.parse(path, content) if only_with in content else {}
            except _ABSENT:
                self._read[path] = {}
            except (OSError, ValueError):
                self._read[path] = self.refuse(path)
        return self._read[path]

    def parse(self, name: str, content: bytes | str) -> Json:
        try:
            if name.endswith(".plist") and isinstance(content, bytes):
                import plistlib

                value = plistlib.loads(content)
            else:
                value = json.loads(content) if content.strip() not in (b"", b"\xef\xbb\xbf") else {}
        except Exception:  # noqa: BLE001 - plistlib lets its parsers' own errors through.
            return self.refuse(name)
        return value if isinstance(value, dict) else self.refuse(name)

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except _ABSENT:
            return []
        except (OSError, ValueError):
            self.refuse(folder)
            return []

    def refuse(self, name: str) -> Json:
        if name not in self.unreadable:
            self.unreadable.append(name)
        return {}


def _content(path: str) -> bytes:
    if sys.platform == "win32" and path.startswith("HKEY_"):
        import winreg

        hive, _, key = path.partition("\\")
        with winreg.OpenKey(getattr(winreg, hive), key) as opened:
            return str(winreg.QueryValueEx(opened, "Settings")[0]).encode()
    # Opening a FIFO, even without blocking, would disturb whoever writes to it.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ValueError("not a regular file")
    flags = getattr(os, "O_NONBLOCK", 0)
    with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
        if os.fstat(file.fileno()).st_size > _MOST_BYTES:
            raise ValueError("too large")
        return file.read()
