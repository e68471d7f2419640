"""A settings file of nested tables, as OpenCode and Codex have."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from ..model import Json
from .text_file import TextFile

Place = tuple[str, ...]


class TableFile(TextFile, ABC):
    """Every edit is parsed again, and refused unless it changed just what it was meant to."""

    language: str

    def __init__(self, path: str, empty: str = "") -> None:
        super().__init__(path, empty)
        try:
            self.values = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            self.refuse(f"is not valid {self.language} ({error})")

    def get(self, *place: str) -> Any:
        value: Any = self.values
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def put(self, place: Place, entry: Json) -> bool:
        """Give the table at `place` these keys, beside the user's. Return whether it lacked any."""
        wanted = holder = self._parse(self.text)
        for depth, key in enumerate(place, 1):
            holder = holder.setdefault(key, {})
            if not isinstance(holder, dict):
                self.refuse(f"has a `{'.'.join(place[:depth])}` that holds no keys")
        changed = {key: value for key, value in entry.items() if holder.get(key) != value}
        if changed:
            holder.update(changed)
            self._take_first(self._with(place, changed), [wanted], place)
        return bool(changed)

    def remove(self, place: Place, keep: list[str]) -> bool:
        """Remove a table, and those above it that are left empty unless `keep` names them."""
        if self.get(*place) is None:
            return False
        wanted = []
        for depth in range(len(place), 0, -1):  # TOML drops an empty table that has no header.
            wanted.append(holder := self._parse(self.text))
            for key in place[: depth - 1]:
                holder = holder[key]
            del holder[place[depth - 1]]
            if holder:
                break
        self._take_first(self._without(place), wanted, place)
        for above in (place[:depth] for depth in range(len(place) - 1, 0, -1)):
            if self.get(*above) == {} and ".".join(above) not in keep:
                self.remove(above, keep)
        return True

    @abstractmethod
    def _parse(self, text: str) -> Json: ...

    @abstractmethod
    def _with(self, place: Place, entry: Json) -> list[str]:
        """Return texts that may have the entry, the gentlest first."""

    @abstractmethod
    def _without(self, place: Place) -> list[str]: ...

    def _take_first(self, texts: list[str], wanted: list[Json], place: Place) -> None:
        for text in texts:
            with suppress(ValueError):
                if (values := self._parse(text)) in wanted:
                    self.text, self.values = text, values
                    return
        self.refuse(f"has `{place[0]}` in a form that cannot be changed safely")
