"""Render as text a report that an agent gave as JSON, through the StructuredOutput tool."""

from ...model import Json

_DEPTH = 8


def as_text(report: Json) -> str:
    """Return a paragraph for each field, or for each item if the field is a list."""
    paragraphs = []
    for name, value in report.items():
        for item in value if isinstance(value, list) else [value]:
            if text := _inline(item, _DEPTH):
                paragraphs.append(f"{name}: {text}")
    return "\n\n".join(paragraphs)


def _inline(value: object, depth: int) -> str:
    if value is None or not depth:
        return ""
    if isinstance(value, dict):
        fields = ((name, _inline(item, depth - 1)) for name, item in value.items())
        return ", ".join(f"{name}: {text}" for name, text in fields if text)
    if isinstance(value, list):
        return ", ".join(filter(None, (_inline(item, depth - 1) for item in value)))
    return str(value).strip()
