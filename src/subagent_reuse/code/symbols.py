"""Find the definitions in source text: by its grammar, or else by lines and indentation."""

from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from ..base import limits
from . import blocks, grammars, sql, syntax
from .blocks import MOST_DEPTH, Definition

__all__ = ["PROSE_TYPES", "SETTINGS_TYPES", "Definition", "definitions", "mended"]

PROSE_TYPES = ("md", "mdx", "rst", "txt", "adoc")
SETTINGS_TYPES = ("toml", "json", "jsonc", "yaml", "yml", "ini", "cfg", "properties")

_REMEMBERED = 400
# Sound code parses many times faster. Recovering from errors can take quadratic time.
_PARSE_SECONDS = 5.0

_remembered: dict[tuple[str, int, int], list[Definition]] = {}


def definitions(lines: list[str], file_type: str) -> list[Definition]:
    """Return the definitions in a file or a part of one, in order."""
    if file_type in PROSE_TYPES:
        return []
    text = "\n".join(lines)
    if len(text) > limits.PARSED_BYTES:
        return []
    key = (file_type, len(text), hash(text))  # Agents mostly read what others have read.
    if key not in _remembered:
        if len(_remembered) >= _REMEMBERED:
            _remembered.clear()
        _remembered[key] = found = _find(lines, file_type)
        return found
    return _remembered.get(key) or []


def _find(lines: list[str], file_type: str) -> list[Definition]:
    if file_type in sql.TYPES:
        return list(sql.definitions(lines))
    grammar = grammars.grammar_for(file_type)
    root = grammars.parse(grammar, lines, _PARSE_SECONDS) if grammar else None
    if grammar is None or root is None:
        return list(blocks.by_indentation(lines))
    start = next((child for child in root.named_children if not child.is_extra), root)
    is_partial = root.has_error or start.start_point[1] > 0
    parsed = syntax.walk(root, grammar, lines, is_partial)
    return mended(parsed, lines) if is_partial else [found for found, _ in parsed]


def mended(parsed: list[syntax.Parsed], lines: list[str]) -> list[Definition]:
    """Add what a grammar missed in broken text. Of two last lines, the later is the safer."""
    end_of = cache(lambda at: blocks.end_of(lines, at))
    guessed = {found.opening: found for found in blocks.by_indentation(lines)}
    kept, sound_to = [], -1
    for found, node in parsed:
        rival = guessed.get(found.opening)
        if found.last <= sound_to:
            kept.append(found)
        elif node.has_error:
            if rival is None and blocks.could_open(lines[found.opening], found.name):
                kept.append(replace(found, last=max(found.last, end_of(found.opening))))
        elif rival is None or rival.last <= found.last:
            kept.append(found)
            sound_to = found.last
            for at in range(found.first, found.last + 1):
                guessed.pop(at, None)
    return list(_nested([*guessed.values(), *kept]))


def _nested(found: Iterable[Definition]) -> Iterator[Definition]:
    around: list[Definition] = []
    for each in sorted(found, key=lambda each: each.opening):
        around = [outer for outer in around if outer.last >= each.opening]
        holders = [outer for outer in around if _holds(outer, each)]
        is_local = any(outer.kind == "function" for outer in holders)
        if is_local and each.kind in ("constant", "field") and holders[-1].kind == "function":
            continue
        yield replace(each, depth=len(holders), is_local=is_local)
        if len(around) < MOST_DEPTH and len(holders) == len(around):
            around.append(each)


def _holds(outer: Definition, inner: Definition) -> bool:
    if outer.opening == inner.opening:
        return outer.depth < inner.depth
    return (outer.first, outer.last) != (inner.first, inner.last)
