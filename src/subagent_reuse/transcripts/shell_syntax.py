"""Flatten a shell command into pipelines of plain commands. Nothing is ever executed."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_EXPANDS = re.compile(r"(?<!\\)[*?\[{$`]|^~")
_MOST_STATEMENTS = 200


class Command(Struct):
    """A simple command. A word is None if its value is known only at run time, as with `$x`."""

    words: list[str | None]
    stdin: str | None = None
    heredoc: str | None = None
    redirected: bool = False  # its stdout is redirected
    overwrites: list[str] = []
    appends: list[str] = []


class Pipeline(Struct):
    """`certain` is false if the whole command can succeed without this pipeline, as with `||`."""

    commands: list[Command]
    certain: bool = True


def pipelines(source: str) -> list[Pipeline]:
    """Return the pipelines in order. A loop, subshell or the like is one unknown command."""
    root = Parser(_BASH).parse(source.encode()).root_node
    if root.has_error or any(child.type == "&" for child in root.children):
        return []
    try:
        found = [pipeline for node in root.named_children for pipeline in _statement(node)]
    except RecursionError:
        return []
    return found if len(found) <= _MOST_STATEMENTS else []


def _statement(node: Node) -> list[Pipeline]:
    if node.type == "comment":
        return []
    if node.type == "command":
        return [Pipeline([_command(node)])]
    if node.type == "list":
        found = [pipeline for child in node.named_children for pipeline in _statement(child)]
        if any(child.type == "||" for child in node.children):
            return [Pipeline(pipeline.commands, certain=False) for pipeline in found]
        return found
    if node.type == "pipeline":
        return _piped([_statement(child) for child in node.named_children])
    if node.type == "redirected_statement":
        body = node.child_by_field_name("body")
        found = _statement(body) if body else [Pipeline([Command([])])]
        # tree-sitter attaches a redirection to the whole list, but the shell applies it to the last
        # command only.
        for redirect in node.children_by_field_name("redirect"):
            found += _redirect(redirect, found[-1])
        return found
    moves = node.type != "subshell" and re.search(r"\b(?:cd|pushd|popd)\b", _text(node))
    return [Pipeline([Command(["cd", None] if moves else [None])])]


def _piped(stages: list[list[Pipeline]]) -> list[Pipeline]:
    found: list[Pipeline] = []
    for first, *rest in filter(None, stages):
        if found:
            found[-1].commands += first.commands
        else:
            found.append(first)
        found += rest
    return found


def _command(node: Node) -> Command:
    name = node.child_by_field_name("name")
    words = [*(name.children if name else ()), *node.children_by_field_name("argument")]
    command = Command([_literal(word) for word in words])
    for redirect in node.children_by_field_name("redirect"):
        _redirect(redirect, Pipeline([command]))
    return command


def _redirect(node: Node, pipeline: Pipeline) -> list[Pipeline]:
    """Apply a redirection to a pipeline's last command.

    Return any pipelines that follow a heredoc's start, as in `cat <<EOF && ls`. tree-sitter puts
    those inside the redirection's node.
    """
    command = pipeline.commands[-1]
    if node.type == "heredoc_redirect":
        return list(_heredoc(node, pipeline))
    words = [_literal(word) for word in node.children_by_field_name("destination")]
    target = words[0] if words else None
    command.words += words[1:]
    operator = next((child.type for child in node.children if not child.is_named), "")
    descriptor = node.child_by_field_name("descriptor")
    is_stdout = descriptor is None or _text(descriptor) == "1"
    if operator == "<":
        command.stdin = target
    elif ">" in operator:
        command.redirected |= is_stdout
        if target and not operator.endswith("&"):
            replaces = is_stdout and not operator.endswith(">>")
            (command.overwrites if replaces else command.appends).append(target)
    return []


def _heredoc(node: Node, pipeline: Pipeline) -> Iterator[Pipeline]:
    command = pipeline.commands[-1]
    parts = {child.type: child for child in node.children}
    for child in node.named_children:
        if child.type == "file_redirect":
            _redirect(child, pipeline)
        elif child.type == "pipeline":
            pipeline.commands += [c for found in _statement(child) for c in found.commands]
        elif not child.type.startswith("heredoc_"):
            yield from (Pipeline(found.commands, "||" not in parts) for found in _statement(child))
    if "<<" in parts and "heredoc_start" in parts and "heredoc_end" in parts:
        # The body's own node leaves out leading white space.
        start, end = parts["heredoc_start"], parts["heredoc_end"]
        span = (node.text or b"")[
            start.end_byte - node.start_byte : end.start_byte - node.start_byte
        ]
        body = span.decode(errors="replace").partition("\n")[2]
        if re.search(r"['\"\\]", _text(start)) or not re.search(r"[$`\\]", body):
            command.heredoc = body


def _literal(node: Node) -> str | None:
    text = _text(node)
    if node.type in ("word", "number"):
        return None if _EXPANDS.search(text) else re.sub(r"\\(.)", r"\1", text)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "string" and all(c.type == "string_content" for c in node.named_children):
        return re.sub(r'\\([\\"$`])', r"\1", text[1:-1])
    if node.type == "concatenation":
        parts = [_literal(child) for child in node.children]
        return None if None in parts else "".join(filter(None, parts))
    return None


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
