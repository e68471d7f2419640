"""Remove secrets from text before it is stored."""

from collections.abc import Iterator

from . import secret_shapes, secret_syntax
from .lazy import pattern
from .secret_values import REDACTED, Span
from .text import printable

__all__ = ["REDACTED", "scrub", "scrub_parts"]

_MOST_PASSES = 8
_GAP = "[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]*+"
_WORD = _GAP.join("private")
_PRIVATE = rf"(?i)<{_GAP}[ \t]*+(/?)[ \t]*+{_GAP}{_WORD}{_GAP}(\s[^<>]{{0,200}}+)?(?<!/)>"


def scrub(text: str) -> str:
    """Return text as it may be stored: printable, and without secrets."""
    text = printable(text)
    # A removal can bring a name and a value together, so go on until nothing changes.
    for _ in range(_MOST_PASSES):
        cleaned = _without(text, _find(text))
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED  # Only text built for the purpose gets here; more passes would be quadratic.


def scrub_parts(parts: list[str]) -> list[str]:
    """Scrub the parts of one text. What gives a secret away can be in another part."""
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


def _find(text: str) -> list[Span]:
    # One byte for each character keeps the offsets, and bytes are the fastest to search.
    folded = text.encode("ascii", "replace").lower()
    spans = [*_private(text)] if b"private" in folded.replace(b"?", b"") else []
    return [*spans, *secret_shapes.find(text, folded), *secret_syntax.find(text, folded)]


def _private(text: str) -> Iterator[Span]:
    tags = list(pattern(_PRIVATE).finditer(text))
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


def _without(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
