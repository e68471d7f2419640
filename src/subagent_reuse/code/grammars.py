"""For each language, its tree-sitter grammar and which of its nodes define something."""

import time
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from .blocks import DefinitionKind

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_CHUNK = 4096
# The scanners of some grammars overrun their stack of indents or open strings.
_DEEPEST_INDENT = 250


class Grammar(NamedTuple):
    """Node types are separated by spaces. `holders` are searched for the others."""

    module: str
    functions: str
    types: str
    constants: str
    fields: str
    holders: str
    entry: str = "language"


_SCRIPT = Grammar(
    "javascript",
    "function_declaration generator_function_declaration method_definition function_signature "
    "method_signature abstract_method_signature arrow_function function_expression",
    "class_declaration abstract_class_declaration interface_declaration type_alias_declaration "
    "enum_declaration internal_module module class",
    "variable_declarator assignment_expression pair",
    "field_definition public_field_definition property_signature enum_assignment "
    "property_identifier",
    "export_statement lexical_declaration variable_declaration ambient_declaration class_body "
    "statement_block interface_body object_type enum_body expression_statement call_expression "
    "arguments object parenthesized_expression as_expression satisfies_expression "
    "new_expression if_statement else_clause try_statement return_statement "
    "intersection_type unary_expression",
)
_C = Grammar(
    "c",
    "function_definition preproc_function_def",
    "struct_specifier enum_specifier union_specifier class_specifier type_definition "
    "alias_declaration concept_definition",
    "declaration preproc_def",
    "field_declaration enumerator",
    "field_declaration_list enumerator_list preproc_ifdef preproc_if preproc_else preproc_elif "
    "namespace_definition declaration_list template_declaration linkage_specification",
)
_GRAMMARS = {
    "py pyi": Grammar(
        "python",
        "function_definition",
        "class_definition type_alias_statement",
        "assignment",
        "",
        "block decorated_definition expression_statement if_statement else_clause try_statement "
        "elif_clause except_clause finally_clause with_statement",
    ),
    "js jsx mjs cjs": _SCRIPT,
    "ts mts cts": _SCRIPT._replace(module="typescript", entry="language_typescript"),
    "tsx": _SCRIPT._replace(module="typescript", entry="language_tsx"),
    "go": Grammar(
        "go",
        "function_declaration method_declaration method_elem",
        "type_spec type_alias",
        "const_spec var_spec",
        "field_declaration",
        "type_declaration const_declaration var_declaration var_spec_list struct_type "
        "interface_type field_declaration_list",
    ),
    "rs": Grammar(
        "rust",
        "function_item function_signature_item macro_definition",
        "struct_item enum_item union_item trait_item type_item impl_item mod_item associated_type",
        "const_item static_item",
        "field_declaration enum_variant",
        "declaration_list field_declaration_list enum_variant_list foreign_mod_item block "
        "macro_invocation",
    ),
    "java": Grammar(
        "java",
        "method_declaration constructor_declaration compact_constructor_declaration "
        "annotation_type_element_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration",
        "constant_declaration",
        "field_declaration enum_constant",
        "class_body interface_body enum_body enum_body_declarations annotation_type_body",
    ),
    "cs": Grammar(
        "c_sharp",
        "method_declaration constructor_declaration local_function_statement "
        "destructor_declaration operator_declaration conversion_operator_declaration "
        "indexer_declaration",
        "class_declaration interface_declaration struct_declaration enum_declaration "
        "record_declaration delegate_declaration",
        "",
        "field_declaration property_declaration enum_member_declaration event_field_declaration "
        "event_declaration",
        "namespace_declaration file_scoped_namespace_declaration declaration_list "
        "enum_member_declaration_list global_statement block preproc_if preproc_else preproc_elif",
    ),
    "c": _C,
    "h cpp cc cxx hpp hh": _C._replace(module="cpp"),
    "rb": Grammar(
        "ruby",
        "method singleton_method",
        "class module",
        "assignment operator_assignment",
        "",
        "body_statement singleton_class call argument_list do_block if unless then else begin",
    ),
    "php": Grammar(
        "php",
        "function_definition method_declaration",
        "class_declaration interface_declaration trait_declaration enum_declaration",
        "const_declaration function_call_expression",
        "property_declaration enum_case",
        "namespace_definition compound_statement declaration_list enum_declaration_list "
        "expression_statement if_statement else_clause binary_expression",
        entry="language_php",
    ),
}
_BY_TYPE = {ending: grammar for names, grammar in _GRAMMARS.items() for ending in names.split()}


def grammar_for(file_type: str) -> Grammar | None:
    return _BY_TYPE.get(file_type)


def parse(grammar: Grammar, lines: list[str], seconds: float) -> "Node | None":
    """Return the root of a syntax tree, or None if that is unsafe or takes too long."""
    from tree_sitter import Parser

    if grammar.module == "python" and any(
        len(line) > _DEEPEST_INDENT and line[:_DEEPEST_INDENT].isspace() for line in lines
    ):
        return None
    # Each item must stay one line, and C wants an end to the last.
    text = "".join(line.replace("\n", " ") + "\n" for line in lines).encode(errors="replace")
    parser = Parser(language(grammar.module, grammar.entry))
    deadline, is_late, is_done = time.thread_time() + seconds, False, False

    def read(start: int, _: object) -> bytes:
        nonlocal is_late
        if is_done:  # A node reads its text through here too.
            return text[start : start + 256]
        is_late = is_late or time.thread_time() > deadline
        return b"" if is_late else text[start : start + _CHUNK]

    tree = parser.parse(text if len(text) <= _CHUNK else read)
    is_done = True
    return None if is_late else tree.root_node


@cache
def kinds(grammar: Grammar) -> dict[str, DefinitionKind | None]:
    """Return, for each node type that matters, what it defines, if anything."""
    groups: dict[DefinitionKind | None, str] = {
        "function": grammar.functions,
        "type": grammar.types,
        "constant": grammar.constants,
        "field": grammar.fields,
        None: f"{grammar.holders} ERROR",
    }
    return {name: kind for kind, names in groups.items() for name in names.split()}


@cache
def language(module: str, entry: str = "language") -> "Language":
    from tree_sitter import Language

    return Language(getattr(_binding(f"tree_sitter_{module}"), entry)())


def _binding(package: str) -> ModuleType:
    """Load a grammar's compiled part alone: its package imports for longer than a parse takes."""
    outer = find_spec(package)
    folders = outer.submodule_search_locations if outer else None
    spec = PathFinder.find_spec(f"{package}._binding", folders) if folders else None
    if spec is None or spec.loader is None:
        return import_module(package)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
