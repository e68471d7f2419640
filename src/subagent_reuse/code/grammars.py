"""For each language, its tree-sitter grammar and which of its nodes define something."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from .blocks import DefinitionKind

if TYPE_CHECKING:
    from tree_sitter import Language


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
    "function_declaration generator_function_declaration method_definition function_signature",
    "class_declaration abstract_class_declaration interface_declaration type_alias_declaration "
    "enum_declaration internal_module",
    "variable_declarator",
    "field_definition public_field_definition property_signature method_signature "
    "abstract_method_signature enum_assignment property_identifier",
    "export_statement lexical_declaration variable_declaration ambient_declaration class_body "
    "statement_block interface_body object_type enum_body expression_statement arrow_function "
    "function_expression call_expression arguments",
)
_C = Grammar(
    "c",
    "function_definition preproc_function_def",
    "struct_specifier enum_specifier union_specifier class_specifier type_definition "
    "alias_declaration",
    "declaration preproc_def",
    "field_declaration enumerator",
    "field_declaration_list enumerator_list preproc_ifdef preproc_if preproc_else "
    "namespace_definition declaration_list template_declaration linkage_specification",
)
_GRAMMARS = {
    "py pyi": Grammar(
        "python",
        "function_definition",
        "class_definition",
        "assignment",
        "",
        "block decorated_definition expression_statement if_statement else_clause try_statement",
    ),
    "js jsx mjs cjs": _SCRIPT,
    "ts mts cts": _SCRIPT._replace(module="typescript", entry="language_typescript"),
    "tsx": _SCRIPT._replace(module="typescript", entry="language_tsx"),
    "go": Grammar(
        "go",
        "function_declaration method_declaration",
        "type_spec type_alias",
        "const_spec var_spec",
        "field_declaration method_elem",
        "type_declaration const_declaration var_declaration var_spec_list struct_type "
        "interface_type field_declaration_list",
    ),
    "rs": Grammar(
        "rust",
        "function_item function_signature_item macro_definition",
        "struct_item enum_item union_item trait_item type_item impl_item mod_item",
        "const_item static_item",
        "field_declaration enum_variant",
        "declaration_list field_declaration_list enum_variant_list",
    ),
    "java": Grammar(
        "java",
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration",
        "constant_declaration",
        "field_declaration enum_constant",
        "class_body interface_body enum_body enum_body_declarations",
    ),
    "cs": Grammar(
        "c_sharp",
        "method_declaration constructor_declaration local_function_statement",
        "class_declaration interface_declaration struct_declaration enum_declaration "
        "record_declaration delegate_declaration",
        "",
        "field_declaration property_declaration enum_member_declaration",
        "namespace_declaration file_scoped_namespace_declaration declaration_list "
        "enum_member_declaration_list global_statement",
    ),
    "c": _C,
    "h cpp cc cxx hpp hh": _C._replace(module="cpp"),
    "rb": Grammar(
        "ruby", "method singleton_method", "class module", "assignment", "", "body_statement"
    ),
    "php": Grammar(
        "php",
        "function_definition method_declaration",
        "class_declaration interface_declaration trait_declaration enum_declaration",
        "const_declaration",
        "property_declaration enum_case",
        "namespace_definition compound_statement declaration_list enum_declaration_list",
        entry="language_php",
    ),
    "sql": Grammar(
        "sql",
        "create_function create_trigger",
        "create_table create_view create_materialized_view create_type create_index",
        "",
        "column_definition",
        "statement column_definitions transaction",
    ),
}
_BY_TYPE = {ending: grammar for names, grammar in _GRAMMARS.items() for ending in names.split()}


def grammar_for(file_type: str) -> Grammar | None:
    return _BY_TYPE.get(file_type)


@cache
def load(grammar: Grammar) -> tuple["Language", dict[str, DefinitionKind | None]]:
    """Return the language, and for each node type that matters what it defines, if anything."""
    from tree_sitter import Language

    language = Language(getattr(import_module(f"tree_sitter_{grammar.module}"), grammar.entry)())
    groups: dict[DefinitionKind | None, str] = {
        "function": grammar.functions,
        "type": grammar.types,
        "constant": grammar.constants,
        "field": grammar.fields,
        None: grammar.holders,
    }
    return language, {name: kind for kind, names in groups.items() for name in names.split()}
