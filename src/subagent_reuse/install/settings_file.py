"""Edit a client's files. Each file is replaced atomically."""

import json
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NoReturn

from .. import private_files
from ..errors import ReuseError
from ..model import Json

Keys = tuple[str | int, ...]  # the path to a nested value: object keys and list indexes

_BOM = "\ufeff"


class TextFile:
    """Changes are made to `text`, and reach the file with `save`."""

    def __init__(self, path: str, template: str = "") -> None:
        """`template` is the text that a missing or blank file starts with."""
        self.path, self.template = path, template
        self.original = self._read()
        self.text = (self.original or "").removeprefix(_BOM)
        self.blank_text: str | None = None  # the original white space, if the file is blank
        if not self.text.strip():
            self.blank_text = None if self.original is None else self.text
            self.text = template

    def refuse(self, problem: str) -> NoReturn:
        raise ReuseError(f"{self.path} {problem}. It was left untouched: fix it and try again.")

    def check_writable(self) -> None:
        target = os.path.realpath(self.path)
        folder = os.path.dirname(target)
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not os.path.isdir(folder):
            self.refuse(f"cannot be written, because {folder} is not a folder")
        if not all(os.access(path, os.W_OK) for path in (folder, target) if os.path.exists(path)):
            self.refuse("is read-only")

    def save(self) -> None:
        """Replace the file atomically, following a symlink and keeping the mode and any BOM."""
        if self._read() != self.original:
            self.refuse("was changed by another program meanwhile")
        target = os.path.realpath(self.path)
        bom = _BOM if (self.original or "").startswith(_BOM) else ""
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
        except (FileNotFoundError, NotADirectoryError):
            return None
        except UnicodeDecodeError:
            self.refuse("is not UTF-8 text")
        except OSError as error:
            self.refuse(f"cannot be read ({error.strerror})")


class SettingsFile(TextFile, ABC):
    """A JSON or TOML file, edited as text so that undoing an addition restores the exact bytes.

    The text is parsed again after each edit, and the edit is refused unless only the intended value
    changed.
    """

    language: str

    def __init__(self, path: str, template: str = "") -> None:
        super().__init__(path, template)
        try:
            self.values = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            self.refuse(f"is not valid {self.language} ({error})")
        self.kept: Collection[str] = ()  # the dotted names of containers that stay when empty

    def get(self, *keys: str | int) -> Any:
        return _at(self.values, keys)

    def require(self, keys: Keys, kind: type) -> Any:
        """Return a container, or None if it is missing. Refuse a value of another kind."""
        parent = self.require(keys[:-1], dict) if keys[1:] else self.values
        if keys[-1] in (parent or ()) and not isinstance(self.get(*keys), kind):
            wanted = "a list" if kind is list else "an object"
            self.refuse(f"has a `{dotted(keys)}` that is not {wanted}")
        return self.get(*keys)

    def put(self, keys: Keys, value: object) -> None:
        wanted = deepcopy(self.values)
        parent: Any = wanted
        for key in keys[:-1]:
            parent = parent[key] if isinstance(key, int) else parent.setdefault(key, {})
        if keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        self._accept_first(self._texts_with(keys, value), wanted, keys)

    def update(self, keys: Keys, entry: Json) -> bool:
        """Merge `entry` into the object at `keys`. Return whether the text changed."""
        before = self.text
        if self.require(keys, dict) is None:
            self.put(keys, entry)
        for key, value in entry.items():
            if self.get(*keys, key) != value:
                self.put((*keys, key), value)
        return self.text != before

    def append(self, keys: Keys, item: object) -> None:
        items = self.require(keys, list)
        if items is None:
            self.put(keys, [])
        self.put((*keys, len(items or ())), item)

    def remove(self, keys: Keys) -> bool:
        """Remove a value, and the containers that this empties. Return whether it was there."""
        if self.get(*keys) is None:
            return False
        wanted = deepcopy(self.values)
        del _at(wanted, keys[:-1])[keys[-1]]
        self._accept_first(self._texts_without(keys), wanted, keys)
        for parent in (keys[:depth] for depth in range(len(keys) - 1, 0, -1)):
            if not self.get(*parent) and dotted(parent) not in self.kept:
                self.remove(parent)
        return True

    @abstractmethod
    def _parse(self, text: str) -> Json: ...

    @abstractmethod
    def _texts_with(self, keys: Keys, value: object) -> Iterable[str]:
        """Yield candidate texts for the file with `keys` set to `value`, best first."""

    @abstractmethod
    def _texts_without(self, keys: Keys) -> Iterable[str]: ...

    def _accept_first(self, texts: Iterable[str], wanted: Json, keys: Keys) -> None:
        for text in texts:
            with suppress(ValueError):
                if _comparable(values := self._parse(text)) == _comparable(wanted):
                    self.text, self.values = text, values
                    return
        self.refuse(f"has `{keys[0]}` in a form that cannot be changed safely")


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def nested(keys: Keys, value: object) -> Any:
    return {keys[0]: nested(keys[1:], value)} if keys else value


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _comparable(value: object) -> str:
    """Serialise a value for comparison, ignoring empty tables.

    In TOML, a table with no header of its own disappears along with its last member.
    """
    if not isinstance(value, dict):
        return json.dumps(value, default=str)  # As text, NaN equals itself.
    members = ((key, _comparable(inner)) for key, inner in sorted(value.items()))
    return "".join(f"({key!r}: {text})" for key, text in members if text)
