"""Split an agent's words into passages, each under its headings."""

from collections.abc import Iterator
from typing import NamedTuple

from ..base import lazy
from ..base.markdown import BULLET, FENCE, is_bullet, is_code, is_row

_HEADING = lazy.pattern(r"(#{1,6}) ")
_RULE = lazy.pattern(r"[-*_=]{3,}+\s*+")
_TABLE_RULE = lazy.pattern(r"\|[\s|:-]++")
_BOLD_LINE = lazy.pattern(r"\*\*[^*]++\*\*:?(?: ?\([^()]*+\):?)?")
_FILE_LINE = lazy.pattern(
    r"(?i)\W*+(?:file|path|location|source)s?[^\w:]*+:\W*+(?=\S*\.\w)\S++(?: \([^()]*+\))?"
)
_LABEL_CHARS = 160
_PATH_LABEL_CHARS = 400
_LABEL_LEVEL = 8
_TABLE_LEVEL = _LABEL_LEVEL + 2

_SENTENCE_END = lazy.pattern(r"(?<=[.!:])\s++")
_NARRATION = lazy.pattern(
    r"(?i)(?:(?:now|next|first|finally|ok(?:ay)?|good|great|perfect|excellent)\b[,!. ]*+)*+"
    r"(?:$|let me\b|let's\b|i'll\b|i will\b|i'm going to\b|based on my \w+(?: of [\w ]+)?, here"
    r"|here(?: is|'s| are) (?:\w+ ){1,4}(?:report|summary|findings|analysis|overview)\W*$"
    r"|i (?:now )?have (?:all|enough|everything|a (?:\w+ ){1,2}(?:understanding|picture|view)))"
)


class Passage(NamedTuple):
    """A paragraph, a bullet with its sub-bullets, fenced code or a table's row."""

    text: str
    headings: tuple[str, ...]
    lead: str  # the passage that introduces its list or code
    topic: tuple[int, ...]  # differs between headings, though not between labels under one


def is_narration(text: str) -> bool:
    """Tell whether text only says what the agent is about to do."""
    return len(text) < 400 and all(_NARRATION.match(s) for s in _SENTENCE_END.split(text.strip()))


def is_heading(text: str) -> bool:
    """Tell whether text is a heading or a label, although nothing may stand under it."""
    return bool(_level(text))


def is_file_label(text: str) -> bool:
    """Tell whether text is only something like "File: src/a.py"."""
    return len(text) <= _PATH_LABEL_CHARS and bool(_FILE_LINE.fullmatch(text))


def split(text: str) -> Iterator[Passage]:
    trail: list[tuple[int, int, str]] = []  # level, place, heading
    lead = ""
    blocks = list(_blocks(text))
    levels = [_level(block) for block in blocks]
    for at, (block, level) in enumerate(zip(blocks, levels, strict=True)):
        follows = is_bullet(block) or is_code(block) or is_row(block)
        label_is_spent = at > 0 and not levels[at - 1] and not follows
        depth = level or (_LABEL_LEVEL + 1 if label_is_spent else _TABLE_LEVEL + is_row(block))
        trail = [entry for entry in trail if entry[0] < depth]
        has_body = at + 1 < len(blocks) and (levels[at + 1] or 99) > level
        if level and has_body:
            lead = lead if level == _TABLE_LEVEL else ""
            if not is_narration(block):
                trail.append((level, at, block))
            continue
        # Under a report's one title, it is the labels that make topics.
        titles = [place for rank, place, _ in trail if rank <= 6]
        is_titled = len(titles) > 1 or (titles and titles[0] > 1)
        labels = [place for rank, place, _ in trail if rank > 6]
        topic = tuple(titles if is_titled else titles + labels[:1])
        yield Passage(block, tuple(entry[2] for entry in trail), lead if follows else "", topic)
        if not follows:
            lead = block


def _level(block: str) -> int:
    """Return how deep a heading a block is, or 0 if it is body text."""
    if is_row(block) and "\n" in block:
        return _TABLE_LEVEL
    if len(block) > _PATH_LABEL_CHARS or "\n" in block or is_bullet(block):
        return 0
    if heading := _HEADING.match(block):
        return len(heading[1])
    if is_file_label(block):
        return _LABEL_LEVEL - 1
    if _BOLD_LINE.fullmatch(block):
        return _LABEL_LEVEL
    return _LABEL_LEVEL + 1 if block.endswith(":") and len(block) <= _LABEL_CHARS else 0


def _blocks(text: str) -> Iterator[str]:
    groups: list[list[str]] = []
    fence = ""
    ended = True
    for line in text.split("\n"):
        if fence:
            groups[-1].append(line)
            if line.strip().startswith(fence):
                fence, ended = "", True
            continue
        if not line.strip() or _RULE.fullmatch(line):
            ended = True
            continue
        opening = FENCE.match(line)
        alone = bool(
            _HEADING.match(line)
            or _BOLD_LINE.fullmatch(line)
            or is_row(line)
            or is_file_label(line)
        )
        nested = line[0] in " \t" and bool(groups) and bool(BULLET.match(groups[-1][0]))
        ends_header = bool(groups) and is_row(groups[-1][-1]) and _TABLE_RULE.fullmatch(line)
        if not (nested or ends_header) and (ended or alone or opening or BULLET.match(line)):
            groups.append([])
        groups[-1].append(line.rstrip())
        fence, ended = opening[1] if opening else "", alone and not nested
    return ("\n".join(group).strip() for group in groups)
