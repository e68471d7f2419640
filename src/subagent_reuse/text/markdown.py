"""Split Markdown into sections. A table, a list item or a block of code is never cut."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SECTION_CHARS = 2000  # A longer section is cut between two blocks.
_BOLD_LEVEL = 7  # A line that is all bold counts as a heading one level below `######`.

_HEADING = re.compile(r"(#{1,6}) .{0,400}")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,400}+\*\*:?(?: ?\([^()]{0,200}+\):?)?")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
_FENCE = re.compile(r"\s*+(```++|~~~++)(?!.*```)")


class Block(NamedTuple):
    """A paragraph, a heading, a list item with its sub-items, a table's row, or fenced code."""

    start: int
    end: int


class Part(NamedTuple):
    headings: tuple[str, ...]
    text: str


def sections(text: str) -> list[Part]:
    """Return the text under each heading, exactly as it was written."""
    found: list[Part] = []
    trail: dict[int, str] = {}  # the headings in force, by level
    start = end = 0  # offsets of the section being built
    spans = list(blocks(text))
    levels = [_level(text[slice(*span)]) for span in spans]
    for at, (block, level) in enumerate(zip(spans, levels, strict=True)):
        is_heading = level and at + 1 < len(spans) and not 0 < levels[at + 1] <= level
        is_full = block.end - start > _SECTION_CHARS and _can_cut(text, spans[at - 1], block)
        if end > start and (level or is_full):
            found.append(Part(tuple(trail.values()), text[start:end]))
            start = end
        if level:
            trail = {above: heading for above, heading in trail.items() if above < level}
        if is_heading:
            trail[level] = text[slice(*block)]
        else:  # Body text. A heading with nothing under it counts as body text too.
            start, end = start if end > start else block.start, block.end
    return [*found, Part(tuple(trail.values()), text[start:end])] if end > start else found


def blocks(text: str) -> Iterator[Block]:
    start = end = offset = 0
    fence = ""
    is_closed = True  # Whatever comes next starts a new block.
    for line in text.split("\n"):
        line_start, offset, stripped = offset, offset + len(line) + 1, line.strip()
        if not (fence or stripped.strip("-*_=")):  # an empty line, or a horizontal rule
            is_closed = True
            continue
        if fence:
            fence, is_closed = "" if stripped.startswith(fence) else fence, True
        else:
            opening = _FENCE.match(line)
            is_alone = line.startswith("|") or bool(_level(line))
            is_nested = line[0] in " \t" and end and _BULLET.match(text, start)
            ends_table_header = line.startswith("|") and not stripped.strip("|:- ")
            starts_block = is_closed or is_alone or opening or _BULLET.match(line)
            if starts_block and not (is_nested or (ends_table_header and end)):
                yield from [Block(start, end)] if end else []
                start = line_start
            fence, is_closed = opening[1] if opening else "", is_alone
        end = line_start + len(line.rstrip())
    yield from [Block(start, end)] if end else []


def is_item(block: str) -> bool:
    return bool(_BULLET.match(block))


def is_heading(block: str) -> bool:
    return bool(_level(block))


def plain_heading(heading: str) -> str:
    return heading.lstrip("# ").replace("**", "").strip(": ")


def _level(block: str) -> int:
    """Return a block's heading level, or 0 if it is not a heading."""
    if not block.startswith(("#", "**")):
        return 0
    if heading := _HEADING.fullmatch(block):
        return len(heading[1])
    return _BOLD_LEVEL if _BOLD_LINE.fullmatch(block) and "\n" not in block else 0


def _can_cut(text: str, before: Block, after: Block) -> bool:
    """Keep a table whole, and keep code or a list with the sentence that introduces it."""
    is_introduced = text[before.end - 1] == ":"
    return not (is_introduced or text[after.start] == "|" or _FENCE.match(text, after.start))
