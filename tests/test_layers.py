import ast
from importlib.util import resolve_name
from pathlib import Path

import subagent_reuse

ROOT = Path(subagent_reuse.__file__).parent
LAYERS = [
    *("base", "model", "code", "learn", "clients", "store", "retrieve", "service"),
    *("report", "install", "server", "hook", "cli"),
]


def imports():
    for path in [*ROOT.glob("*/**/*.py"), ROOT / "server.py", ROOT / "hook.py"]:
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
    inner = [(own, name) for own, name in imports() if name.split(".")[0] in LAYERS]
    assert len(inner) > 300
    assert [
        (own, name)
        for own, name in inner
        if LAYERS.index(name.split(".")[0]) > LAYERS.index(own[0])
    ] == []


def test_sql_stays_in_the_store():
    theirs = ("clients", "opencode", "database")  # It queries that client's own database.
    users = {own for own, name in imports() if name == "sqlite3"}
    assert {own[0] for own in users - {theirs}} == {"store", "install"}
    executing = [p for p in ROOT.rglob("*.py") if ".execute(" in p.read_text("utf-8")]
    modules = {path.relative_to(ROOT).with_suffix("").parts for path in executing}
    assert {own[0] for own in modules - {theirs}} == {"store"}


def test_only_installing_and_the_demo_know_a_client_by_name():
    own_folders = ("clients.claude", "clients.codex", "clients.opencode")
    users = {own for own, name in imports() if name.startswith(own_folders)}
    assert {own for own in users if own[0] not in ("clients", "install")} == {("cli", "demo")}
