"""The little of Markdown that tells an agent's paragraphs, lists, tables and code apart."""

from . import lazy

BULLET = lazy.pattern(r"(?:[-*+•]|\d{1,3}[.)]) ")
FENCE = lazy.pattern(r"\s*+(```++|~~~++)(?!.*```)")

_HEADING_MARKUP = lazy.pattern(r"^[#\s]*+(?:\*\*)?(?:\d+[.)] )?|\*\*")


def is_bullet(text: str) -> bool:
    return bool(BULLET.match(text))


def is_code(text: str) -> bool:
    return bool(FENCE.match(text))


def is_row(text: str) -> bool:
    return text.startswith("|")


def plain_heading(heading: str) -> str:
    return _HEADING_MARKUP.sub("", heading).strip(": ")
