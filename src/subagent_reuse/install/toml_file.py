"""TOML, edited so that removing what was added gives back every byte.

tomlkit keeps the formatting, but counts the comments after a table as part of it, and leaves blank
lines behind. So a table that stands on lines of its own is added and removed as those lines.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ..service.tools import Json
from .table_file import Place, TableFile

_HEADER = re.compile(r"(?m)^[ \t]*+\[[^\r\n]*+")
_VALUE_LINE = re.compile(r"(?m)^[ \t]*+[^#\s][^\r\n]*+")
_COMMENT_LINE = re.compile(r"\r?\n[ \t]*+#[^\r\n]*+")
_GAP = re.compile(r"(?:\r?\n){0,2}\Z")


class TomlFile(TableFile):
    language = "TOML"

    def _parse(self, text: str) -> Json:
        return tomllib.loads(text, parse_float=str)  # NaN would not equal itself.

    def _with(self, place: Place, entry: Json) -> list[str]:
        texts = []
        newline = "\r\n" if "\r\n" in self.text else "\n"
        if self.get(*place) is None:
            lines = tomlkit.dumps(_nested(place, entry)).strip().replace("\n", newline)
            body = re.sub(r"\r?\n\Z", "", self.text)
            ending = self.text[len(body) :]
            texts.append(body + 2 * newline + lines + ending if self.text else lines + newline)
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(self.text)
            holder: Any = document
            for key in place:
                holder = holder.setdefault(key, tomlkit.inline_table())
            holder.update(entry)
            texts.append(document.as_string())
        return texts

    def _without(self, place: Place) -> list[str]:
        texts = [_without_lines(self.text, place)]
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(self.text)
            holder: Any = document
            for key in place[:-1]:
                holder = holder[key]
            del holder[place[-1]]
            texts.append(document.as_string())
        return texts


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
        tomllib.loads(header.string[: header.start()])  # Or else it is inside a string.
    except (ValueError, LookupError, TypeError):
        return False
    return True
