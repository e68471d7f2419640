"""Decode a client's records into the shapes that are expected of them."""

import json
import re
from typing import TypeVar

import msgspec

from ..model import Version

T = TypeVar("T")

NULL = msgspec.Raw(b"null")


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Raise ValueError if a record is broken, or of another shape."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        pass
    try:  # Text that was cut in the middle of a character is valid to all but msgspec.
        value = json.loads(bytes(data).decode("utf-8-sig", "replace"))
        repaired = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(repaired, type=shape)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error


def parse_version(text: str) -> Version:
    found = re.match(r"([0-9]{1,6})\.([0-9]{1,6})\.([0-9]{1,6})", text)
    return tuple(map(int, found.groups())) if found else ()
