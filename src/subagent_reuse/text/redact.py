"""Remove secrets from text before it is stored."""

import re
from collections.abc import Iterator
from functools import cache

from .display import printable
from .randomness import find_random, is_code
from .secret_rules import RULES, Cue, Rule

__all__ = ["REDACTED", "scrub", "scrub_parts"]

REDACTED = "[redacted]"

Offsets = tuple[int, int]

_MOST_PASSES = 8
_JUDGED_CHARS = 200
_CUES = {rule.cue for rule in RULES}
_TRIGGERS = {trigger for cue in _CUES for trigger in cue.triggers}
# A word of a sentence or of code, without the punctuation around it.
_WORD = r"""(?a)[\w$@#/~<{^-](?:(?!&\w+=)[\w!#$%&(*+./:<>?@\[^{~-])*(?<![.:*?])"""
# Lets the <private> tag match even with invisible characters between its letters.
_GAP = "[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]*+"
_TAG = _GAP.join("private")
_PRIVATE = rf"(?i)<{_GAP}[ \t]*+(/?)[ \t]*+{_GAP}{_TAG}{_GAP}(\s[^<>]{{0,200}}+)?(?<!/)>"


def scrub(text: str) -> str:
    """Return text as it may be stored: printable, and without secrets."""
    text = printable(text)
    # A removal can bring a name and a value together, so go on until nothing changes.
    for _ in range(_MOST_PASSES):
        cleaned = _without(text, _find(text))
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED  # Only adversarial text gets here; more passes would be quadratic.


def scrub_parts(parts: list[str]) -> list[str]:
    """Scrub the parts of one text together, since a secret's cue can be in another part."""
    parts = list(map(printable, parts))
    spans = sorted(_find("\n".join(parts)), reverse=True)
    cleaned, start, reach = [], 0, 0
    for part in parts:
        end = start + len(part)
        own = [(0, reach - start)] if reach > start and part else []
        while spans and spans[-1][0] <= end:
            first, last = spans.pop()
            own += [(first - start, last - start)] if first < end else []
            reach = max(reach, last)
        cleaned.append(scrub(_without(part, own)))
        start = end + 1
    return cleaned


def _find(text: str) -> list[Offsets]:
    # Also search with backslash-continued lines joined. Two spaces keep the offsets the same.
    return [span for one in {text, text.replace("\\\n", "  ")} for span in _find_in(one)]


def _find_in(text: str) -> list[Offsets]:
    spans = [*find_random(text), *_private(text)]
    places = _trigger_places(text)
    cue_ends = {cue: _cue_ends(cue, text, places) for cue in _CUES} if places else {}
    for rule in RULES:
        if cue_ends.get(rule.cue):
            spans += _apply(rule, text, cue_ends[rule.cue])
    return spans


def _trigger_places(text: str) -> dict[str, list[int]]:
    # ASCII is faster to lower-case and search. Other characters become "?", which keeps offsets.
    ascii_lower = text.encode("ascii", "replace").lower().decode()
    places: dict[str, list[int]] = {}
    for word in _TRIGGERS:
        searched, at = ascii_lower if word.isascii() else text, -1
        if word[0] not in searched:  # Many times faster than looking for the whole word.
            continue
        while (at := searched.find(word, at + 1)) >= 0:
            places.setdefault(word, []).append(at)
    return places


def _cue_ends(cue: Cue, text: str, places: dict[str, list[int]]) -> list[int]:
    ends: list[int] = []
    line_end = 0
    for at in sorted(at for word in cue.triggers for at in places.get(word, ())):
        if not cue.anywhere_in_line:
            if found := _compile(cue.pattern).match(text, at):
                ends.append(found.end())
        elif at >= line_end:
            line_start = text.rfind("\n", 0, at) + 1
            line_end = text.find("\n", at) + 1 or len(text)
            line = _compile(cue.pattern).finditer(text, line_start, line_end)
            ends += [found.end() for found in line]
    return ends


def _apply(rule: Rule, text: str, cue_ends: list[int]) -> Iterator[Offsets]:
    done = 0
    for at in cue_ends:
        if at < done or not (found := _compile(rule.pattern).match(text, at)):
            continue
        group = found.lastgroup or 1
        values = [found.span(group)]
        if group == "words":
            values = [word.span() for word in _compile(_WORD).finditer(text, *values[0])]
            done = found.end()
        for start, end in values:
            value = text[start:end][:_JUDGED_CHARS]
            if rule.is_secret(value) and not (group in ("bare", "words") and is_code(value)):
                yield start, end


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


def _private(text: str) -> Iterator[Offsets]:
    tags = list(re.finditer(_PRIVATE, text)) if "<" in text else []
    last_close = max((tag.start() for tag in tags if tag[1]), default=-1)
    depth = start = 0
    for tag in tags:
        if not tag[1]:
            before, after = text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 1]
            is_code = before == after == "`" or (before.isalnum() and tag[0] == "<Private>")
            is_placeholder = tag[2] and tag[2].strip() and "=" not in tag[2]  # <private key>
            if (is_code or is_placeholder) and tag.start() > last_close:
                continue
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def _without(text: str, spans: list[Offsets]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
