"""Find the definitions in source text: by its grammar, or else by lines and indentation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from ..base import limits
from . import blocks, grammars
from .blocks import DefinitionKind

if TYPE_CHECKING:
    from tree_sitter import Node

PROSE_TYPES = ("md", "mdx", "rst", "txt", "adoc")

_MOST_DEPTH = 24
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function", "lambda")
# A wrapper belongs to the one definition inside it: `export`, a decorator, a template.
_WRAPPERS = frozenset(
    "export_statement lexical_declaration variable_declaration decorated_definition "  # noqa: SIM905
    "template_declaration ambient_declaration".split()
)
_NAME_FIELDS = ("name", "declarator", "left", "property")
_NAME_HOLDERS = frozenset(
    "variable_declaration variable_declarator const_element property_element "  # noqa: SIM905
    "object_reference variable_name name identifier type_identifier".split()
)
_REMEMBERED = 400


class Definition(Struct, frozen=True):
    """Lines are counted from 0 in the text that was given, and include the last."""

    name: str
    kind: DefinitionKind
    first: int  # with its decorators
    opening: int
    last: int
    depth: int = 0  # how many definitions it is inside
    is_local: bool = False  # one of them is a function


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
        _remembered[key] = found = _find(text, lines, file_type)
        return found
    return _remembered.get(key) or []


def _find(text: str, lines: list[str], file_type: str) -> list[Definition]:
    grammar = grammars.grammar_for(file_type)
    if grammar is None:
        return list(_by_indentation(lines))
    from tree_sitter import Parser

    language, kinds = grammars.load(grammar)
    root = Parser(language).parse(text.encode(errors="replace")).root_node
    parsed = list(_Walk(kinds, lines).below(root, 0, "type", 0))
    if parsed and not root.has_error and not lines[parsed[0].first][:1].isspace():
        return parsed
    guessed = {found.opening: found for found in _by_indentation(lines)}
    for found in parsed:
        rival = guessed.get(found.opening)
        # Outside its function, a local variable looks like a constant.
        is_stray = found.kind == "constant" and not found.depth and not rival
        if not is_stray and (rival is None or found.last >= rival.last):
            guessed[found.opening] = found
    return sorted(guessed.values(), key=lambda found: found.opening)


def _by_indentation(lines: list[str]) -> Iterator[Definition]:
    around: list[Definition] = []
    for at, line in enumerate(lines):
        if not line.strip() or not (opened := blocks.opened_by(line)):
            continue
        around = [outer for outer in around if outer.last >= at]
        if len(around) < _MOST_DEPTH:
            kind, name = opened
            first, last = blocks.start_of(lines, at), blocks.end_of(lines, at)
            is_local = any(outer.kind == "function" for outer in around)
            around.append(Definition(name, kind, first, at, last, len(around), is_local))
            yield around[-1]


class _Walk:
    def __init__(self, kinds: dict[str, DefinitionKind | None], lines: list[str]) -> None:
        self._kinds = kinds
        self._lines = lines

    def below(
        self, node: "Node", depth: int, inside: DefinitionKind, steps: int
    ) -> Iterator[Definition]:
        if steps > _MOST_DEPTH:
            return
        for child in node.named_children:
            if child.type not in self._kinds:
                continue
            kind = self._kinds[child.type]
            if kind is None:
                if inside != "function" or child.end_point[0] > child.start_point[0]:
                    yield from self.below(child, depth, inside, steps + 1)
            elif found := self._definition(child, node, kind, depth, inside):
                yield found
                if found.kind != "field":
                    within = "function" if found.is_local else found.kind
                    yield from self.below(child, depth + 1, within, steps + 1)

    def _definition(
        self, node: "Node", parent: "Node", kind: DefinitionKind, depth: int, inside: DefinitionKind
    ) -> Definition | None:
        if kind in ("constant", "field") and _holds_function(node):
            kind = "function"
        if (inside == "function" and kind in ("constant", "field")) or _only_refers(node, parent):
            return None
        named = _name_of(node)
        name = (named.text or b"").decode(errors="replace") if named else ""
        if not named or not name:
            return None
        if kind in ("constant", "field") and depth:
            kind = "constant" if name.isupper() else "field"
        whole = node
        while whole.parent and whole.parent.type in _WRAPPERS:
            whole = whole.parent
        first, (last, column) = whole.start_point[0], whole.end_point
        last = max(last - (column == 0), first)
        first = blocks.start_of(self._lines, first)
        opening = min(named.start_point[0], last)
        return Definition(name, kind, first, opening, last, depth, inside == "function")


def _holds_function(node: "Node") -> bool:
    value = node.child_by_field_name("value")
    if value and value.type == "call_expression":  # such as useCallback(() => ...)
        arguments = value.child_by_field_name("arguments")
        callee = value.child_by_field_name("function")
        is_plain = callee and callee.type == "identifier"
        value = arguments.named_child(0) if is_plain and arguments and arguments.named_children else None
    return bool(value and value.type in _FUNCTION_VALUES)


def _only_refers(node: "Node", parent: "Node") -> bool:
    """Tell `struct a x;`, `mod a;` or the name of a method from a definition."""
    if node.type == "property_identifier":
        return parent.type != "enum_body"
    if node.type.endswith("_specifier") or node.type == "mod_item":
        return node.child_by_field_name("body") is None
    return False


def _name_of(node: "Node") -> "Node | None":
    if node.type == "impl_item":
        node = node.child_by_field_name("type") or node
    for _ in range(_MOST_DEPTH):
        if not node.named_child_count:
            return node
        if node.type.endswith(("pattern", "pattern_list", "attribute", "subscript", "call")):
            return None
        named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        holders = (child for child in node.named_children if child.type in _NAME_HOLDERS)
        inner = named or next(holders, None)
        if inner is None and node.type.endswith("declarator"):
            inner = node.named_children[-1]
        if inner is None:
            return None
        node = inner
    return None
