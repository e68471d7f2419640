"""Keep tool results within a size budget. `room` is always a number of bytes."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import json

from ..text import markdown
from ..text.escaping import inert_json
from ..text.terms import terms

T = TypeVar("T")


def size(value: object) -> int:
    """Return a value's encoded size in bytes. A token is about four bytes in any writing system."""
    return len(inert_json(json.encode(value).decode()).encode())


def within(items: Iterable[T], room: int) -> list[T]:
    """Return the first items that fit, and at least one."""
    kept: list[T] = []
    for item in items:
        room -= size(item) + 1
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def excerpt(text: str, wanted: Iterable[str], room: int) -> str:
    """Cut text to a size. If need be, start it at the block that has most of the wanted terms."""
    if size(text) <= room:
        return text
    step, wanted = max(room // 2, 40), set(wanted)
    pieces = [  # Split long blocks, so that an excerpt can start inside one.
        slice(at, min(at + step, end))
        for start, end in markdown.blocks(text)
        for at in range(start, end, step)
    ]
    pieces = pieces or [slice(0, len(text))]
    best = max(pieces, key=lambda piece: len(wanted.intersection(terms(text[piece]))))
    return clipped(text if size(text[: best.stop]) < room else f"…{text[best.start :]}", room)


def clipped(text: str, room: int) -> str:
    """Cut text to a size, at the end of a line or a word where one is near."""
    while text and (taken := size(text)) > max(room, 8):
        head = text[: len(text) * room // taken - 2]
        end = next((at for at in map(head.rfind, "\n ") if at > 0.7 * len(head)), len(head))
        text = head[:end].rstrip() + "…" if room > 8 else ""
    return text
