"""JSON with comments and trailing commas, edited as text so that every other byte stays."""

import json
import re

from ..model import Json
from . import json_text
from .table_file import Place, TableFile

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*+|/\*.*?\*/", re.S)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.S)
_COMMA = re.compile(r"\s*+,")
# OpenCode fills these in before it parses, so they can stand without quotes.
_VARIABLE = re.compile(rf'{_STRING}|\{{((?:env|file):[^"{{}}\r\n]*+)\}}')


class JsoncFile(TableFile):
    language = "JSON"

    def _parse(self, text: str) -> Json:
        value = json.loads(_plain(text))
        if not isinstance(value, dict):
            raise ValueError("it holds no object")
        return value

    def _with(self, place: Place, entry: Json) -> list[str]:
        text = self.text
        if self.get(*place) is None:
            value = entry
            while self.get(*place[:-1]) is None:
                place, value = place[:-1], {place[-1]: value}
            return [_add(text, place, value)]
        for key, new in entry.items():
            text = _remove(text, (*place, key)) if key in self.get(*place) else text
            text = _add(text, (*place, key), new)
        return [text]

    def _without(self, place: Place) -> list[str]:
        return [_remove(self.text, place)]


def _add(text: str, place: Place, value: object) -> str:
    """Put a member first, where no comment or comma of the user's is in its way."""
    plain = _plain(text)
    opening = json_text.locate(plain, place[:-1])
    is_alone = not json_text.members_of(plain, opening)[0]
    item = json_text.written(plain, len(place), value, place[-1])
    after = json_text.margin(plain, len(place) - 1) if is_alone else ","
    return text[: opening + 1] + item + after + text[opening + 1 :]


def _remove(text: str, place: Place) -> str:
    plain, with_commas = _plain(text), _blanked(_COMMENT, text)
    members, _ = json_text.members_of(plain, json_text.locate(plain, place[:-1]))
    at = max(at for at, member in enumerate(members) if member.key == place[-1])
    before, after = text[: members[at].start], text[members[at].end :]
    if comma := _COMMA.match(with_commas, members[at].end):
        after = text[members[at].end : comma.end() - 1] + text[comma.end() :]
    elif at:
        previous = with_commas.index(",", members[at - 1].end)
        before = before[:previous] + before[previous + 1 :]
    elif closing := re.match(r"\r?\n", after):  # The line break that `_add` gave it.
        indent = before[len(before.rstrip(" \t")) :]
        after = after[closing.end() :].removeprefix(indent[len(indent) // len(place) :])
    kept = before.rstrip()
    # A line comment must keep the line break that ends it.
    follows_comment = plain[len(kept) - 1] == " " and "//" in kept.rpartition("\n")[2]
    return (before if follows_comment and after[:1] not in "\r\n" else kept) + after


def _plain(text: str) -> str:
    """Return plain JSON that has everything at the same offset."""
    quoted = _VARIABLE.sub(
        lambda found: found[0] if found[1] is None else f'"{"_" * len(found[1])}"',
        _blanked(_COMMENT, text),
    )
    return _blanked(_LAST_COMMA, quoted)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)
