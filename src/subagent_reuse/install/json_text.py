"""Edit JSON as text, so that the rest of a file keeps its every byte.

Removing what was added gives back the original.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Path = Sequence[str | int]

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_OWN_LINE = re.compile(r"(?:\r?\n|\A)[ \t]*+\Z")
_end_of = json.JSONDecoder().raw_decode


class Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def add(text: str, path: Path, value: object, key: str | None = None) -> str:
    """Append a value to the array at `path`, or with `key` to the object there."""
    opening = locate(text, path)
    members, closing = members_of(text, opening)
    item = written(text, len(path) + 1, value, key)
    if members:
        return f"{text[: members[-1].end]},{item}{text[members[-1].end :]}"
    return text[:closing] + item + margin(text, len(path)) + text[closing:]


def replace(text: str, path: Path, value: object) -> str:
    start = locate(text, path)
    return text[:start] + written(text, len(path), value).lstrip() + text[_end_of(text, start)[1] :]


def remove(text: str, path: Path) -> str:
    opening = locate(text, path[:-1])
    members, closing = members_of(text, opening)
    at = max(at for at, member in enumerate(members) if member.key == path[-1])
    if len(members) == 1:
        # What stands before the member's own line was there when the container was empty.
        return (
            text[: opening + 1]
            + _OWN_LINE.sub("", text[opening + 1 : members[0].start])
            + text[closing:]
        )
    if at == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[at - 1].end] + text[members[at].end :]


def written(text: str, depth: int, value: object, key: str | None = None) -> str:
    """Return a member on a new line, laid out like the rest of the text."""
    name = "" if key is None else f"{json.dumps(key)}: "
    item = name + json.dumps(value, indent=_unit(text))
    return f"\n{item}".replace("\n", margin(text, depth))


def margin(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _unit(text) * depth


def _unit(text: str) -> str:
    found = re.search(r"\n([ \t]+)\S", text)
    return found[1] if found else "  "


def locate(text: str, path: Path) -> int:
    at = _skip(text, 0)
    for key in path:  # Of two equal keys the last counts, as it does for the client.
        at = [member for member in members_of(text, at)[0] if member.key == key][-1].value_start
    return at


def members_of(text: str, opening: int) -> tuple[list[Member], int]:
    """Return the members of the object or array at `opening`, and where it closes."""
    members: list[Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, start = len(members), at
        if text[opening] == "{":
            key, at = _end_of(text, at)
            at = _skip(text, at)
        end = _end_of(text, at)[1]
        members.append(Member(key, start, at, end))
        at = _skip(text, end)
    return members, at


def _skip(text: str, at: int) -> int:
    found = _BETWEEN.match(text, at)
    return found.end() if found else at
