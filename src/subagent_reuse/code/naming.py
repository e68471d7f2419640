"""What one node of a syntax tree defines: whether anything, of which kind, by which names."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..base import lazy
from .blocks import MOST_DEPTH, DefinitionKind, is_upper

if TYPE_CHECKING:
    from tree_sitter import Node


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


FUNCTION_VALUES = _types(
    "arrow_function function_expression generator_function lambda func_literal"
)
_TRANSPARENT = _types("parenthesized_expression as_expression satisfies_expression expression_list")
_TAKES_FUNCTION = lazy.pattern(r"(?!set(?:Timeout|Interval)$)(?:React\.)?\w++$")
_NAME_FIELDS = ("name", "declarator", "left", "property", "key")
_NAME_HOLDERS = _types(
    "variable_declaration variable_declarator const_element property_element variable_name name "
    "identifier type_identifier"
)
_LISTS = _types(
    "pattern_list tuple_pattern list_pattern left_assignment_list array_pattern object_pattern "
    "rest_pattern list_splat_pattern variable_declaration const_declaration property_declaration "
    "structured_binding_declarator"
)
_WHOLE_NAMES = _types("destructor_name operator_name computed_property_name")
_NO_NAMES = _types("attribute subscript call element_reference subscript_expression comment")
_MODIFIERS = _types(
    "modifier modifiers type_qualifier storage_class_specifier static readonly static_modifier"
)
_EXPORTED = lazy.pattern(r"(?:module\.)?exports\b|(?:window|globalThis)\.|\w++\.prototype\.")
_ANONYMOUS = FUNCTION_VALUES | {"class"}
_SYMBOLIC = {"operator_declaration": "operator", "conversion_operator_declaration": "operator"}
_SYMBOLIC |= {"indexer_declaration": "this", "operator_cast": "operator"}
_LONGEST_NAME = 200


def text_of(node: "Node | None", most: int = _LONGEST_NAME) -> str:
    """Return the text of a node, or nothing if there is too much of it."""
    if node is None or node.end_byte - node.start_byte > most:
        return ""
    return (node.text or b"").decode(errors="replace")


def value_of(node: "Node") -> "Node | None":
    """Return what is assigned, from inside any casts and calls such as `useCallback(...)`."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    for _ in range(4):
        if value is None or not value.named_child_count:
            break
        if value.type in _TRANSPARENT:
            value = value.named_child(0)
        elif value.type == "call_expression":
            arguments = value.child_by_field_name("arguments")
            is_plain = _TAKES_FUNCTION.match(text_of(value.child_by_field_name("function")))
            if not (is_plain and arguments and arguments.named_child_count):
                break
            value = arguments.named_child(0)
        else:
            break
    return value


def kind_of_value(node: "Node") -> DefinitionKind | None:
    value, name = value_of(node), node.child_by_field_name("name")
    if value is None or (name and name.type in _LISTS):
        return None
    return (
        "function" if value.type in FUNCTION_VALUES else "type" if value.type == "class" else None
    )


def kind_of_data(node: "Node", name: str, usual: DefinitionKind, is_member: bool) -> DefinitionKind:
    if not is_member or is_upper(name):
        return "constant"
    if node.type == "assignment":
        target = node.child_by_field_name("left")
        return "constant" if target and target.type == "constant" else "field"
    if usual == "constant":
        return usual
    words = {
        word for part in node.children if part.type in _MODIFIERS for word in text_of(part).split()
    }
    is_fixed = words & {"const", "constexpr", "final", "readonly"}
    # In C, `const` alone is about the member's type.
    is_shared = "static" in words or ("const" in words and not node.child_by_field_name("type"))
    return "constant" if is_fixed and is_shared else "field"


def defines(node: "Node", parent: "Node", is_data: bool, is_top: bool) -> bool:
    """Tell a definition from what has the same type of node, such as `struct a x;` or `mod a;`."""
    match node.type:
        case "property_identifier":
            return parent.type == "enum_body"
        case "pair":
            return not is_data or (is_top and _is_exported(parent))
        case "assignment_expression":
            target = text_of(node.child_by_field_name("left"))
            return not is_data or (target != "module.exports" and bool(_EXPORTED.match(target)))
        case "variable_declarator":
            value = node.child_by_field_name("value")
            return not value or text_of(value.child_by_field_name("function")) != "require"
        case "function_call_expression":
            return text_of(node.child_by_field_name("function")).lstrip("\\") == "define"
        case "declaration":
            is_set = any(part.type == "init_declarator" for part in node.named_children)
            return is_set or text_of(node.child(0)) != "extern"
        case type_ if type_.endswith("_specifier") or type_ == "mod_item":
            return node.child_by_field_name("body") is not None
        case type_ if type_ in _ANONYMOUS:
            name = node.child_by_field_name("name")
            is_ruby = name is not None and name.type in ("constant", "scope_resolution")
            return is_ruby or parent.type == "export_statement"
    return True


def counts_from_its_group(node: "Node") -> bool:
    """Tell whether a Go constant has its value from the lines above it, as with `iota`."""
    if node.type != "const_spec":
        return False
    value = node.child_by_field_name("value")
    return value is None or "iota" in text_of(value)


def names(node: "Node") -> Iterator[tuple[str, int]]:
    """Yield each name that a node defines, with the index of its line."""
    type_ = node.type
    if type_ in _ANONYMOUS and not node.child_by_field_name("name"):
        yield "default", node.start_point[0]
        return
    start: Node | None = node
    if type_ == "impl_item":
        start = node.child_by_field_name("type")
        while start and (inner := start.child_by_field_name("type")):
            start = inner
    elif type_ == "function_call_expression":
        start = _first_argument(node)
    is_declaration = type_ in ("declaration", "field_declaration")
    for named in _named(start, is_declaration, 0) if start else ():
        if name := _SYMBOLIC.get(named.type) or text_of(named).strip("'\""):
            yield name, (node if type_ == "type_definition" else named).start_point[0]


def _named(node: "Node", is_declaration: bool, steps: int) -> Iterator["Node"]:
    type_ = node.type
    if steps > MOST_DEPTH or type_ in _NO_NAMES or (is_declaration and _is_prototype(node)):
        return
    if type_ in _WHOLE_NAMES or type_ in _SYMBOLIC or type_.endswith("string"):
        yield node
    elif node.named_child_count:
        for part in _parts(node, steps):
            yield from _named(part, is_declaration, steps + 1)
    elif steps or type_ not in _LISTS:
        yield node


def _parts(node: "Node", steps: int) -> list["Node"]:
    type_ = node.type
    if type_ == "pair_pattern":
        return node.children_by_field_name("value")
    for field in _NAME_FIELDS:
        if found := node.children_by_field_name(field):
            return [part for part in found if part.is_named]
    children = node.named_children
    if type_ in _LISTS:
        is_plain = not type_.endswith("declaration")
        return [part for part in children if is_plain or part.type.endswith(("element", "tor"))]
    if type_.endswith("declarator") or type_ == "type":
        return children[-1:]
    if not steps and node.child_by_field_name("type"):  # Only its type is named.
        return []
    return [part for part in children if part.type in _NAME_HOLDERS][:1]


def _is_prototype(node: "Node") -> bool:
    inner = node.child_by_field_name("declarator") if node.type == "function_declarator" else None
    return inner is not None and inner.type != "parenthesized_declarator"


def _is_exported(literal: "Node") -> bool:
    holder = literal.parent
    if holder is None or holder.type == "export_statement":
        return holder is not None
    return text_of(holder.child_by_field_name("left")) == "module.exports"


def _first_argument(call: "Node") -> "Node | None":
    node = call.child_by_field_name("arguments")
    for _ in range(2):
        node = node.named_child(0) if node and node.named_child_count else None
    return node if node and node.type.endswith("string") else None
