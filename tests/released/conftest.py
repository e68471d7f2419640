import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURE = Path(__file__).with_name("format_1")


@pytest.fixture
def released(world):
    """Put the released data folder, its project and its transcripts into this test's world.

    Returns what the released program answered about them.
    """
    storage = world.session().path.parent
    shutil.rmtree(storage)
    places = {
        "/fixture/home/.claude/projects/-fixture-shop": storage,
        "/fixture/home": world.home,
        "/fixture/shop": world.project,
    }

    def moved(value):
        for old, new in places.items():
            if isinstance(value, str):
                value = value.replace(old, new.as_posix())
            elif isinstance(value, bytes):
                value = value.replace(old.encode(), new.as_posix().encode())
        return value

    for name, target in (("shop", world.project), ("data", world.data), ("transcripts", storage)):
        shutil.copytree(FIXTURE / name, target, dirs_exist_ok=True)
    for path in (*storage.rglob("*.jsonl"), *world.data.glob("*.json*")):
        path.write_bytes(moved(path.read_bytes()))
    with closing(sqlite3.connect(world.data / "index.db")) as index, index:
        index.create_function("moved", 1, moved)
        query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%'"
        for (table,) in index.execute(query).fetchall():
            for _, column, *_ in index.execute(f"PRAGMA table_info({table})").fetchall():
                index.execute(f"UPDATE {table} SET {column} = moved({column})")
    return json.loads((FIXTURE / "results.json").read_text())
