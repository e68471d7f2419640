"""The little of Markdown that tells an agent's paragraphs, lists, tables and code apart."""

import re

BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
FENCE = re.compile(r"\s*+(```++|~~~++)(?!.*```)")

_HEADING_MARKUP = re.compile(r"^[#\s]*+(?:\*\*)?(?:\d+[.)] )?|\*\*")


def is_bullet(text: str) -> bool:
    return bool(BULLET.match(text))


def is_code(text: str) -> bool:
    return bool(FENCE.match(text))


def is_row(text: str) -> bool:
    return text.startswith("|")


def plain_heading(heading: str) -> str:
    return _HEADING_MARKUP.sub("", heading).strip(": ")
