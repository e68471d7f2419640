import ast
from importlib.util import resolve_name
from pathlib import Path

import subagent_reuse

ROOT = Path(subagent_reuse.__file__).parent
# The modules at the top and `text/` use one another, and count as one layer.
SHARED = ("config", "errors", "launch", "limits", "model", "private_files", "text")
LAYERS = ("project", "transcripts", "store", "search", "briefing", "team", "tools")
LAYERS += ("report", "install", "server", "hook", "cli", "__main__")
RANKS = dict.fromkeys(SHARED, 0) | {name: at for at, name in enumerate(LAYERS, 1)}


def imports():
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        parts = path.relative_to(ROOT).with_suffix("").parts
        package = ".".join(("subagent_reuse", *parts[:-1]))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    yield parts, f"{module}.{alias.name}".removeprefix("subagent_reuse.")


def test_each_layer_imports_only_those_above_it():
    inner = [(own, name) for own, name in imports() if name.split(".")[0] in RANKS]
    assert len(inner) > 300
    assert [(own, name) for own, name in inner if RANKS[name.split(".")[0]] > RANKS[own[0]]] == []


def test_the_index_is_queried_only_in_the_store():
    executing = [p for p in ROOT.rglob("*.py") if ".execute(" in p.read_text("utf-8")]
    modules = {path.relative_to(ROOT).with_suffix("").parts for path in executing}
    others = {own for own in modules if own[:2] != ("transcripts", "opencode")}
    assert {own[0] for own in others if not own[-1].startswith("postgres")} == {"store"}


def test_the_core_knows_no_client_by_name():
    own_folders = ("transcripts.claude", "transcripts.codex", "transcripts.opencode")
    users = {own[0] for own, name in imports() if name.startswith(own_folders)}
    assert users.isdisjoint({"project", "store", "search", "team", "tools", "server", "hook"})
