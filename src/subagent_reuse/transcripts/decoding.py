"""Decode a client's JSON records into typed structs."""

import json
import re
from typing import TypeVar

import msgspec

from ..model import Version

T = TypeVar("T")

NULL = msgspec.Raw(b"null")


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Decode JSON as the type `shape`. Raise ValueError if it is malformed or does not fit."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        pass
    try:
        # msgspec rejects text that was cut in the middle of a character, so repair it with `json`.
        value = json.loads(bytes(data).decode("utf-8-sig", "replace"))
        repaired = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(repaired, type=shape)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error


def parse_version(text: str) -> Version:
    found = re.match(r"([0-9]{1,6})\.([0-9]{1,6})\.([0-9]{1,6})", text)
    return tuple(map(int, found.groups())) if found else ()
