"""The editor for JSON, with or without comments."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..model import Json
from ..text import jsonc
from .settings_file import Keys, SettingsFile, nested

_SEPARATORS = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonFile(SettingsFile):
    language = "JSON"

    def __init__(self, path: str, template: str = "{}\n", *, has_comments: bool = False) -> None:
        self._has_comments = has_comments
        super().__init__(path, template)

    def _parse(self, text: str) -> Json:
        value = json.loads(
            jsonc.plain(text) if self._has_comments else text,
            parse_constant=lambda name: self.refuse(f"holds {name}"),
        )
        if not isinstance(value, dict):
            raise ValueError("it holds no object")
        return value

    def _texts_with(self, keys: Keys, value: object) -> Iterator[str]:
        while self.get(*keys[:-1]) is None:
            keys, value = keys[:-1], nested(keys[-1:], value)
        text, plain = self.text, jsonc.plain(self.text)
        members, closing = _members_at(plain, keys[:-1])
        first_key = re.match(r'[^"]*\n([ \t]+)"', plain)
        indent = first_key[1] if first_key else "  "
        outer = ("\r\n" if "\r\n" in text else "\n") + indent * (len(keys) - 1)
        written = json.dumps(value, indent=indent).replace("\n", outer + indent)
        if old := _last_with(members, keys[-1]):
            yield text[: old.value_start] + written + text[old.end :]
            return
        name = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        line = outer + indent + name + written
        if not members:
            yield text[:closing] + line + outer + text[closing:]
            return
        # Insert after any trailing comments, with a trailing comma if the last member has one.
        end, place = members[-1].end, len(text[:closing].rstrip())
        if "," in jsonc.without_comments(text)[end:closing]:
            yield f"{text[:place]}{line},{text[place:]}"
        else:
            yield f"{text[:end]},{text[end:place]}{line}{text[place:]}"

    def _texts_without(self, keys: Keys) -> Iterator[str]:
        text, commas = self.text, jsonc.without_comments(self.text)
        members, closing = _members_at(jsonc.plain(text), keys[:-1])
        if not (member := _last_with(members, keys[-1])):
            return
        before, after = text[: member.start], text[member.end :]
        if commas[member.end : closing].lstrip().startswith(","):
            after = text[member.end : (at := commas.index(",", member.end))] + text[at + 1 :]
        elif len(members) > 1:
            before = before[: (at := commas.rindex(",", 0, member.start))] + before[at + 1 :]
        else:
            after = after.lstrip()
        yield re.sub(r"\r?\n[ \t]*+\Z", "", before) + after
        yield before + after  # Keep the line break, in case it ends a `//` comment.


def _members_at(plain: str, keys: Keys) -> tuple[list[_Member], int]:
    """Return the members of an object or a list, and the offset of its closing bracket."""
    members, closing = _members(plain, _skip(plain, 0))
    for key in keys:
        if member := _last_with(members, key):
            members, closing = _members(plain, member.value_start)
    return members, closing


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    at = _skip(plain, opening + 1)
    while plain[at] not in "]}":
        key, start = len(members), at
        if plain[opening] == "{":
            key, at = _decode(plain, at)
            at = _skip(plain, at)
        members.append(_Member(key, start, at, _decode(plain, at)[1]))
        at = _skip(plain, members[-1].end)
    return members, at


def _last_with(members: list[_Member], key: str | int) -> _Member | None:
    """Return the last member with a key. Clients also use the last of duplicate keys."""
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(plain: str, at: int) -> int:
    found = _SEPARATORS.match(plain, at)
    return found.end() if found else at
