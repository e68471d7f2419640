"""Small helpers for text that people and models read."""

import re
import time

# Control characters, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# People cannot see Unicode tag characters, but models read them as ASCII. A run of variation
# selectors can hide text too. A single selector is kept, since it only picks a glyph.
_TAGS = re.compile(
    "[\U000e0000-\U000e007f\ufe00-\ufe0f\U000e0100-\U000e01ef]{2,}|[\U000e0000-\U000e007f]"
)
_PLAIN = bytes([9, 10, *range(32, 127)])
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

CHARS_PER_TOKEN = 4


def printable(text: str) -> str:
    """Return text that is safe to store and cannot steer a terminal."""
    # Fast path: drop the plain ASCII bytes, which is far cheaper than a regex, and search the rest.
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN)
    unusual = rest.decode(errors="surrogatepass")
    if not (_UNPRINTABLE.search(unusual) or _TAGS.search(unusual)):
        return text
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return _UNPRINTABLE.sub("\ufffd", _TAGS.sub("", text).replace("\r\n", "\n"))


def clip(text: str, most: int) -> str:
    """Cut text to `most` characters, at a word's end where one is near."""
    if len(text) <= most:
        return text
    head = text[: max(most - 1, 0)]
    space = head.rfind(" ")
    return (head[:space] if space > most * 0.7 else head).rstrip() + "…"


def one_line(text: str, most: int) -> str:
    return clip(" ".join(text[: most * 4].split()), most)


def split_case(text: str) -> str:
    """Turn `refreshToken` into `refresh Token`."""
    return _CASE_CHANGE.sub(" ", text)


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def line_words(ranges: str) -> str:
    return f"line {ranges}" if ranges.isdigit() else f"lines {ranges}"


def listing(items: list[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= size:
            return count(int(seconds // size), unit)
    return count(max(int(seconds), 0), "second")
