"""Walk a syntax tree for its definitions, entering only the nodes that can hold one."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from . import blocks, grammars, naming
from .blocks import MOST_DEPTH, Definition, DefinitionKind

if TYPE_CHECKING:
    from tree_sitter import Node

Parsed = tuple[Definition, "Node"]

_MOST_STEPS = 100
# A wrapper belongs to the definitions inside it: `export`, a decorator, a template.
_WRAPPERS = frozenset(
    "export_statement lexical_declaration variable_declaration decorated_definition "  # noqa: SIM905
    "template_declaration ambient_declaration".split()
)
_ATTRIBUTES = ("attribute_item", "decorator")
# Cut out of its function, a local variable of these types looks like a constant.
_VARIABLES = ("assignment", "assignment_expression", "variable_declarator", "declaration")


def walk(
    root: "Node", grammar: grammars.Grammar, lines: list[str], is_partial: bool
) -> list[Parsed]:
    walker = _Walk(grammars.kinds(grammar), lines, is_partial)
    walker.below(root, None, None, 0)
    return walker.found


class _Walk:
    def __init__(
        self, kinds: dict[str, DefinitionKind | None], lines: list[str], is_partial: bool
    ) -> None:
        self.found: list[Parsed] = []
        self._kinds = kinds
        self._lines = lines
        self._is_partial = is_partial
        self._is_adrift = False  # in a function that starts above the window
        self._is_in_callback = False

    def below(
        self, node: "Node", outer: Definition | None, span: tuple[int, int] | None, steps: int
    ) -> None:
        if steps > _MOST_STEPS or (outer and outer.depth + 1 >= MOST_DEPTH):
            return
        is_top = self._is_partial and (not steps or node.is_error)
        attribute, before = None, len(self.found)
        for child in node.named_children:
            type_ = child.type
            if type_ in _ATTRIBUTES:
                attribute = attribute or child
            elif type_ == "heredoc_body":  # It follows the statement that it is part of.
                self._extend(before, lines_of(child)[1])
            elif type_ in self._kinds:
                first, last = span or lines_of(child)
                first = min(first, attribute.start_point[0]) if attribute else first
                if is_top:
                    self._is_adrift = self._lines[first][:1].isspace()
                attribute, before = None, len(self.found)
                self._visit(child, node, outer, (first, last), steps + 1)
            elif attribute and not child.is_extra:
                attribute = None

    def _visit(
        self,
        node: "Node",
        parent: "Node",
        outer: Definition | None,
        span: tuple[int, int],
        steps: int,
    ) -> None:
        kind, type_ = self._kinds[node.type], node.type
        if kind and (found := self._defined(node, parent, kind, outer, span)):
            self.found += [(each, node) for each in found]
            outer = found[0]
        elif type_ == "macro_invocation":
            self._guess(node, outer, span)
            return
        was_in_callback = self._is_in_callback
        self._is_in_callback |= type_ in naming.FUNCTION_VALUES and parent.type == "arguments"
        # What fits on one line of a function is seldom worth a name, and there is a lot of it.
        if span[0] < span[1] or not (outer and outer.kind == "function") or type_ in _WRAPPERS:
            self.below(node, outer, span if type_ in _WRAPPERS else None, steps)
        self._is_in_callback = was_in_callback

    def _defined(
        self,
        node: "Node",
        parent: "Node",
        kind: DefinitionKind,
        outer: Definition | None,
        span: tuple[int, int],
    ) -> list[Definition]:
        if kind in ("constant", "field"):
            kind = naming.kind_of_value(node) or kind
        is_data = kind in ("constant", "field")
        if is_data and outer and outer.kind == "function":
            return []
        if not naming.defines(node, parent, is_data, outer is None):
            return []
        depth = outer.depth + 1 if outer else 0
        is_local = bool(outer and (outer.is_local or outer.kind == "function"))
        first, last = span
        if naming.counts_from_its_group(node):
            first = parent.start_point[0]
        is_inside = self._is_in_callback or (self._is_adrift and not outer)
        is_stray = is_data and is_inside and node.type in _VARIABLES
        return [
            Definition(
                name,
                naming.kind_of_data(node, name, kind, bool(outer)) if is_data else kind,
                first,
                min(line, last),
                last,
                depth,
                is_local,
            )
            for name, line in naming.names(node)
            if not is_stray or blocks.is_upper(name)
        ]

    def _guess(self, macro: "Node", outer: Definition | None, span: tuple[int, int]) -> None:
        """Look inside `lazy_static!` and the like, which the grammar leaves as tokens."""
        if outer and outer.kind == "function":
            return
        top, depth = span[0] + 1, outer.depth + 1 if outer else 0
        for each in blocks.by_indentation(self._lines[top : span[1]]):
            lines = {name: getattr(each, name) + top for name in ("first", "opening", "last")}
            self.found.append((replace(each, depth=each.depth + depth, **lines), macro))

    def _extend(self, start: int, last: int) -> None:
        if start < len(self.found):
            found, node = self.found[start]
            self.found[start] = replace(found, last=max(found.last, last)), node


def lines_of(node: "Node") -> tuple[int, int]:
    first, (last, column) = node.start_point[0], node.end_point
    return first, max(last - (column == 0), first)
