import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from msgspec import DecodeError, msgpack

HERE = Path(__file__).parent


def unpack(world, name):
    """Put a released data folder, its project and its transcripts into a test's world.

    Return what the released program answered about them.
    """
    fixture, storage = HERE / name, world.session().path.parent
    shutil.rmtree(storage)
    places = {
        "/fixture/home/.claude/projects/-fixture-shop": storage,
        "/fixture/home": world.home,
        "/fixture/shop": world.project,
    }

    def moved(value):
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        for old, new in places.items() if isinstance(value, str) else ():
            value = value.replace(old, new.as_posix())
        return value

    def moved_cell(value):
        if not (isinstance(value, bytes) and b"/fixture" in value):
            return moved(value)
        with suppress(DecodeError):
            return msgpack.encode(moved(msgpack.decode(value)))
        return moved(value.decode()).encode()

    for part, target in (("shop", world.project), ("data", world.data), ("transcripts", storage)):
        shutil.copytree(fixture / part, target, dirs_exist_ok=True)
    for path in (world.project, *world.project.rglob("*")):
        os.utime(path, (0, 1e9))  # before the agents, whenever this was checked out
    for path in (*storage.rglob("*.jsonl"), *world.data.glob("*.json*")):
        path.write_bytes(moved(path.read_bytes().decode()).encode())
    _change_cells(world.data / "index.db", moved_cell)
    return json.loads((fixture / "results.json").read_text())


def _change_cells(path, change):
    with closing(sqlite3.connect(path)) as index, index:
        index.create_function("changed", 1, change)
        query = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        full_text = " AND name NOT LIKE 'search%' AND name NOT LIKE '%terms%'"
        for (table,) in index.execute(query + full_text).fetchall():
            for _, column, *_ in index.execute(f"PRAGMA table_info({table})").fetchall():
                index.execute(f"UPDATE {table} SET {column} = changed({column})")


@pytest.fixture
def format_1(world):
    return unpack(world, "format_1")


@pytest.fixture(params=["in place", "copied"])
def format_2(world, request):
    """In a data folder that was copied, the whole journal is applied again."""
    results = unpack(world, "format_2")
    if request.param == "in place":
        journal = (world.data / "additions.jsonl").stat()
        position = json.dumps([journal.st_ino, journal.st_size]).encode()
        with closing(sqlite3.connect(world.data / "index.db")) as index, index:
            index.execute("UPDATE meta SET value = ? WHERE name = 'journal'", (position,))
    return results


def released_program(world, commit):
    """Return the command and the environment that run a released commit.

    The grammars of a0d2562 are not installed, so its agents and notes must rest on no source file.
    """
    old = world.folder / commit
    command = ["git", "-c", "safe.directory=*", "archive", "-o", f"{old}.tar", commit, "src"]
    if subprocess.run(command, cwd=HERE.parents[1], capture_output=True).returncode:
        pytest.skip("needs this repository's history")
    with tarfile.open(f"{old}.tar") as archive:
        archive.extractall(old, filter="data")
    program = [sys.executable, "-P", "-m", "subagent_reuse"]
    return program, os.environ | {"PYTHONPATH": str(old / "src")}
