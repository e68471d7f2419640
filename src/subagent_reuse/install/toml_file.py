"""TOML, edited so that removing what was added gives back every byte.

tomlkit keeps the formatting, but counts the comments after a table as part of it, and leaves blank
lines behind. So a table that stands on lines of its own is added and removed as those lines.
"""

import re
import tomllib
from contextlib import suppress
from functools import cached_property
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ..model import Json
from .table_file import Place, TableFile

_HEADER = re.compile(r"(?m)^[ \t]*+\[[^\r\n]*+")
_VALUE_LINE = re.compile(r"(?m)^[ \t]*+[^#\s][^\r\n]*+")
_COMMENT_LINE = re.compile(r"\r?\n[ \t]*+#[^\r\n]*+")
_GAP = re.compile(r"(?:\r?\n){0,2}\Z")


class TomlFile(TableFile):
    language = "TOML"

    def _parse(self, text: str) -> Json:
        """A file of TOML 1.0 must stay so, and tomllib is the stricter judge of that."""
        return _loads(text) if self._is_newer else tomllib.loads(text, parse_float=str)

    @cached_property
    def _is_newer(self) -> bool:
        try:
            tomllib.loads(self.text)
        except tomllib.TOMLDecodeError:
            return True
        return False

    def _with(self, place: Place, entry: Json) -> list[str]:
        texts = []
        newline = "\r\n" if "\r\n" in self.text else "\n"
        if self.get(*place) is None:
            lines = tomlkit.dumps(_nested(place, entry)).strip().replace("\n", newline)
            body = re.sub(r"\r?\n\Z", "", self.text)
            ending = self.text[len(body) :]
            texts.append(body + 2 * newline + lines + ending if self.text else lines + newline)
            texts += _first_in_inline_table(self.text, place, entry)
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(self.text)
            holder: Any = document
            for key in place:
                holder = holder.setdefault(key, tomlkit.inline_table())
            holder.update(entry)
            texts.append(document.as_string())
        return texts

    def _without(self, place: Place) -> list[str]:
        first_inline = rf"(?<=\{{) {re.escape(place[-1])} = \{{[^{{}}]*+\}},"
        texts = [_without_lines(self.text, place), re.sub(first_inline, "", self.text)]
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(self.text)
            holder: Any = document
            for key in place[:-1]:
                holder = holder[key]
            del holder[place[-1]]
            texts.append(document.as_string())
        return texts


def _loads(text: str) -> Json:
    try:
        return tomllib.loads(text, parse_float=str)  # NaN would not equal itself.
    except tomllib.TOMLDecodeError:  # Codex reads TOML 1.1, whose inline tables span lines.
        with suppress(TOMLKitError):
            return tomlkit.parse(text).unwrap()
        raise


def _first_in_inline_table(text: str, place: Place, entry: Json) -> list[str]:
    """At the end, where tomlkit would put it, it would cost the user's trailing comma."""
    table = tomlkit.inline_table()
    table.update(entry)
    openings = re.finditer(rf"{re.escape(place[-2])}[\"']?\s*+=\s*+\{{(?!\s*+\}})", text)
    member = f" {place[-1]} = {table.as_string()},"
    return [text[: found.end()] + member + text[found.end() :] for found in openings]


def _nested(place: Place, entry: Json) -> Json:
    return {place[0]: _nested(place[1:], entry)} if place else entry


def _without_lines(text: str, place: Place) -> str:
    """Cut each table at or below `place`, from the blank line above it to its last value.

    Lines of comment are the user's, and stay.
    """
    stop = len(text)
    for header in reversed(list(_HEADER.finditer(text))):
        if _is_within(header, place):
            *_, last = _VALUE_LINE.finditer(text, header.start(), stop)
            before, after = _GAP.sub("", text[: header.start()], count=1), text[last.end() :]
            after = "".join(_COMMENT_LINE.findall(text, header.start(), last.end())) + after
            text = before + (after if header.start() else after.lstrip("\r\n"))
            stop = len(before)
        else:
            stop = header.start()
    return text


def _is_within(header: re.Match[str], place: Place) -> bool:
    try:
        value: Any = tomllib.loads(header[0])
        for key in place:
            value = value[key]
        _loads(header.string[: header.start()])  # Or else it is inside a string.
    except (ValueError, LookupError, TypeError):
        return False
    return True
